"""A planted secret is in no file or reply of any command."""

import json
from pathlib import Path

from daemon_harness import Daemon
from harness import read_report, wattlap
from reports import make_report, save
from sim_node import node_for

CORE = "Pl4ntedQ7xZ9kLm2VbN8"
ENVIRONMENT = {"SOME_API_TOKEN": f"k{CORE}"}
SPELLINGS = [
    ["--api-key", CORE],
    [f"--hf_token={CORE}"],
    [f"HF_TOKEN={CORE}"],
    ["-H", f"Authorization: Bearer {CORE}"],
    [f"--header=X-Api-Key:{CORE}"],
    [f"postgres://me:{CORE}@db/x"],
    [f"https://host/v1?n=1&access_token={CORE}"],
    ["-u", f"me:{CORE}"],
    ["--extra-body", json.dumps({"apiKey": CORE})],
    ["-c", f"export AWS_SECRET_ACCESS_KEY='{CORE}'; bench"],
    [f"sk-proj-{CORE}"],
    [f"k{CORE}"],
]
READABLE = ["--max-tokens", "512", "--tokenizer", "x"]
PLANTED = [*(word for spelling in SPELLINGS for word in spelling), *READABLE]
LOAD = "wattlap-sim load --no-marks --duration 0.3 >/dev/null"


def assert_nowhere(results, *folders):
    for result in results:
        assert CORE not in result.stdout + result.stderr, result.args
    files = [path for folder in (".", *folders) for path in Path(folder).rglob("*") if path.is_file()]
    assert [path for path in files if CORE.encode() in path.read_bytes()] == []


def test_rounds_sweeps_pages_and_bundles_hold_no_secret():
    node = node_for("sysfs")
    node.env |= ENVIRONMENT
    script = f'echo "run api_key=${{SOME_API_TOKEN#k}}" >>../$$.log; {LOAD}'
    command = ["sh", "-c", script, *PLANTED]
    naming = f"--label password={CORE} --tag api_key={CORE} --tag url=http://a:{CORE}@b"
    marker = r"--log ../[0-9]*.log --on measured=run.api_key=(?P<name>\w+)"
    results = [
        node.wattlap(f"run {naming} {marker} --on eval=token={CORE} --samples s.csv", *command),
        node.wattlap(f"sweep {naming} --power-cap 700,800 --output-dir caps", *command),
        node.wattlap("sweep --power-cap 700 --output-dir other --dry-run", *command),
        node.wattlap("run -o failed.json", f"sk-proj-{CORE}"),
        node.wattlap(f"run --api-key={CORE}", "true"),
        node.wattlap("doctor --bundle bundle"),
        node.wattlap("compare caps -o compared.html"),
        *(node.wattlap(f"show gpu_power.json -o page.{form}") for form in ("html", "md", "csv")),
    ]
    report = read_report()
    assert (report["command"][-4:], report["windows"][0]["name"]) == (READABLE, "***")
    assert len(list(Path("caps").glob("gpu_power*"))) == 2
    assert_nowhere(results, node.state_dir)


def test_the_daemon_serves_and_logs_no_secret_and_keeps_a_policys_command_to_itself():
    daemon = Daemon()
    results = [
        daemon.run(f"job start a --label secret={CORE} --tag HF_TOKEN={CORE}"),
        daemon.run(f"job mark a measured --name token={CORE}"),
        daemon.run("policy add hot --when temperature --above 99 --", "/bin/true", *PLANTED[:-5]),
    ]
    assert_nowhere(results, daemon.state / "jobs")
    results = [daemon.run(words) for words in ("policy list", "policy list --json", "job stop a --json")]
    assert_nowhere(results, daemon.state / "jobs")
    assert (daemon.state / "policies.json").stat().st_mode & 0o077 == 0


def test_resume_tells_a_changed_secret_from_the_same_one_even_in_a_folder_of_the_last_release():
    node = node_for("sysfs")

    def sweep(caps, key):
        words = f"sweep --resume --power-cap {caps} --output-dir caps"
        return node.wattlap(words, "sh", "-c", LOAD, "--api-key", key)

    sweep(700, CORE)
    assert "another command" in sweep("700,800", "other").stderr
    assert "800 W" in sweep("700,800", CORE).stderr
    record = json.loads(Path("caps/sweep.json").read_text())
    record["experiment"]["command"] = ["sh", "-c", LOAD, "--api-key", CORE]
    Path("caps/sweep.json").write_text(json.dumps(record))
    assert "another command" in sweep("700,800,900", "other").stderr
    assert_nowhere([sweep("700,800,900", CORE)])
    assert Path("caps/gpu_power.900W.1.json").exists()


def test_a_report_of_the_last_release_is_masked_when_it_is_shown_or_merged(isolated):
    def old(host, words):
        fields = {"host": host, "started_unix": 1.79e9, "command": words, "tags": {"token": CORE}}
        return save(make_report(**fields), f"{isolated}/{host}.json")

    words = ["bench", *PLANTED[:-5]]
    first, second, third = old("a", words), old("b", words), old("c", [*words[:2], "other", *words[3:]])
    results = [wattlap("show", first, "--format", form) for form in ("table", "json", "html", "markdown")]
    results += [
        wattlap("merge", first, second, "-o", "same.json"),
        wattlap("merge", first, third, "-o", "mixed.json"),
    ]
    assert [result.returncode for result in results] == [0] * 6
    assert_nowhere(results)
    commands = [json.loads(Path(name).read_text())["command"][:3] for name in ("same.json", "mixed.json")]
    assert commands == [["bench", "--api-key", "***"], []]
