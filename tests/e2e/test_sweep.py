"""`wattlap sweep`. The command is a script that notes each round, and what was on the cards in it."""

import json
import signal
from pathlib import Path

import pytest
from harness import read_report, wattlap
from sim_node import node_for, on_every_source
from simulated import SAMPLED, UNTIL_SAMPLED

SCRIPT = f"""
echo "$WATTLAP_ROUND" >> rounds
echo "out $WATTLAP_ROUND"
wattlap-sim get > "cards.$WATTLAP_ROUND"
ls out > "seen.$WATTLAP_ROUND"
if [ -e "at.$WATTLAP_ROUND" ]; then . "./at.$WATTLAP_ROUND"; fi
{UNTIL_SAMPLED}
"""


def sweep(node, options, expect=0):
    result = node.wattlap(f"sweep {SAMPLED} {options}", "sh", "-c", SCRIPT)
    assert result.returncode == expect, result.stderr
    assert (node.each("power_cap_w"), node.each("sclk_max_mhz")) == ([1100] * 2, [2400] * 2)
    assert node.journals() == []
    return result


def rounds():
    """Those that ran since the last call."""
    path = Path("rounds")
    names = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return names


def on_cards(name, key):
    return [card[key] for card in json.loads(Path(f"cards.{name}").read_text())["cards"]]


def recommendation():
    return json.loads(Path("out/recommendation.json").read_text())


@pytest.mark.threaded
@on_every_source
def test_repeats_are_interleaved_and_each_report_is_saved_as_its_round_ends(source):
    result = sweep(node_for(source), "--power-cap 700,900 --repeat 2 --settle 1ms")
    order = ["700W.1", "900W.1", "900W.2", "700W.2"]
    assert rounds() == order
    assert result.stdout == "".join(f"out {name}\n" for name in order)
    for index, name in enumerate(order):
        cap = int(name[:3])
        applied = read_report(f"out/gpu_power.{name}.json")["applied"]
        assert on_cards(name, "power_cap_w") == [cap, cap]
        assert (applied["power_cap_w"]["asked"], applied["power_cap_w"]["before"]["0"]) == (cap, 1100)
        assert {f"gpu_power.{each}.json" for each in order[:index]} <= set(
            Path(f"seen.{name}").read_text().split()
        )
    assert "round 4 of 4: 700 W, repeat 2; about" in result.stderr


def test_it_ends_with_the_page_and_what_recommend_would_say():
    result = sweep(node_for("sysfs"), "--power-cap 700,1400 --label mine -o r.json")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "gpu_power.r.1400W.1.json",
        "gpu_power.r.700W.1.json",
        "recommendation.json",
        "s.1400W.1.csv",
        "s.700W.1.csv",
        "sweep.html",
        "sweep.json",
    ]
    assert read_report("out/gpu_power.r.700W.1.json")["label"] == "mine"
    found = recommendation()
    assert (found["status"], found["setting"], found["baseline"]) == ("found", "power_cap_w", 1400)
    assert found == json.loads(
        wattlap("recommend", "out/gpu_power.r.700W.1.json", "out/gpu_power.r.1400W.1.json", "--json").stdout
    )
    assert all("1400 W" in text for text in (result.stderr, Path("out/sweep.html").read_text()))


@on_every_source
def test_a_clock_sweep_holds_a_single_cap_throughout(source):
    sweep(node_for(source), "--sclk-limit 1200:1800:600 --power-cap 900")
    assert rounds() == ["1200MHz.1", "1800MHz.1"]
    for mhz in (1200, 1800):
        name = f"{mhz}MHz.1"
        assert (on_cards(name, "sclk_max_mhz"), on_cards(name, "power_cap_w")) == ([mhz] * 2, [900] * 2)
        assert read_report(f"out/gpu_power.{name}.json")["per_gpu"]["0"]["sclk_max_mhz"] == mhz
    assert (recommendation()["status"], recommendation()["baseline"]) == ("found", 1800)


@pytest.mark.threaded
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_an_interrupted_sweep_resumes(number):
    node = node_for("sysfs")
    Path("at.800W.1").write_text(
        f"kill -{number.value} $PPID; " + ("exec sleep 999" if number == signal.SIGTERM else "exit")
    )
    result = sweep(node, "--power-cap 700:900:100", expect=-number)
    assert (rounds(), "--resume" in result.stderr) == (["700W.1", "800W.1"], number == signal.SIGTERM)
    Path("at.800W.1").unlink()
    first = Path("out/gpu_power.700W.1.json").read_bytes()
    sweep(node, "--power-cap 700:900:100 --resume")
    assert (rounds(), Path("out/gpu_power.700W.1.json").read_bytes()) == (["800W.1", "900W.1"], first)
    assert recommendation()["baseline"] == 900


def test_earlier_reports_are_never_replaced_and_resume_only_the_same_sweep():
    node = node_for("sysfs")
    sweep(node, "--power-cap 700,900")
    files, writes = {path: path.read_bytes() for path in Path("out").iterdir()}, node.each("writes")
    rounds()
    assert "add --resume" in sweep(node, "--power-cap 700,900", expect=2).stderr
    assert "another command" in node.refusal("sweep --output-dir out --power-cap 700,900 --resume", 2)
    assert "another label" in sweep(node, "--power-cap 700,900 --resume --label x", expect=2).stderr
    assert "another setting" in sweep(node, "--power-cap 700,900 --resume --sclk-limit 1500", expect=2).stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == files
    sweep(node, "--power-cap 700,900 --resume")
    assert (rounds(), node.each("writes")) == ([], writes)
    sweep(node, "--power-cap 700,900,1000 --resume")
    assert rounds() == ["1000W.1"]


def test_a_dry_run_checks_and_prints_the_plan_without_rights():
    node = node_for("sysfs", "--fault no-rights")
    plan = sweep(node, "--power-cap 700,900 --repeat 2 --dry-run").stdout
    assert plan.startswith("4 rounds on cards 0-1, through sysfs")
    assert [word for word in plan.split() if word.endswith(".json")] == [
        f"out/gpu_power.{name}.json" for name in ("700W.1", "900W.1", "900W.2", "700W.2")
    ]
    assert "to 1400 W" in sweep(node, "--power-cap 700,1500 --dry-run", expect=2).stderr
    assert (rounds(), Path("out").exists(), list(node.state_dir.iterdir())) == ([], False, [])


@on_every_source
def test_a_refused_setting_is_reported_and_the_rest_go_on(source):
    node = node_for(source, "--fault refuse-set:1 --refuse-value 800")
    result = sweep(node, "--power-cap 700:900:100", expect=1)
    assert (rounds(), on_cards("900W.1", "power_cap_w")) == (["700W.1", "900W.1"], [900, 900])
    assert "800 W: card 1" in result.stderr
    assert (recommendation()["status"], Path("out/sweep.html").exists()) == ("found", True)


def test_a_failed_round_is_reported_and_is_run_again_on_resuming():
    node = node_for("sysfs")
    Path("at.700W.1").write_text("exit 3")
    assert (
        "700 W: its command failed with status 3" in sweep(node, "--power-cap 700:900:100", expect=1).stderr
    )
    assert (rounds(), recommendation()["best"] in (800, 900)) == (["700W.1", "800W.1", "900W.1"], True)
    Path("at.700W.1").unlink()
    sweep(node, "--power-cap 700:900:100 --resume")
    assert rounds() == ["700W.1"]


@pytest.mark.parametrize(
    ("node", "options", "status", "cause"),
    [
        ("", "--output-dir out --power-cap 700,1500", 2, "to 1400 W"),
        ("--fault no-rights", "--output-dir out --power-cap 700,900", 2, "--sudo"),
        ("", "--output-dir out --power-cap 700,900 --source nvml", 3, "no card to set"),
        ("", "--output-dir out --power-cap 700,900 --sclk-limit 900,9000", 2, "2400 MHz"),
        ("", "--output-dir out --power-cap 700:900", 2, "FIRST:LAST:STEP"),
        ("", "--output-dir out --power-cap 700,900 -o a/b.json", 2, "inside --output-dir"),
        ("", "--output-dir out", 2, "--power-cap or --sclk-limit"),
        ("", "--power-cap 700,900", 2, "--output-dir"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_before_any_write(node, options, status, cause):
    node = node_for("sysfs", node)
    assert cause in node.refusal(f"sweep {options}", status)
    assert node.each("writes") == [0, 0]


@pytest.mark.parametrize(
    ("other", "what"),
    [
        ("--power-cap 700,900 --work tokens=(1)", "set of markers"),
        ("--power-cap 700,900 --sclk-limit 1500", "setting"),
        ("--sclk-limit 1000,1500", "setting"),
    ],
)
def test_a_folder_holds_one_experiment(other, what):
    node = node_for("sysfs")
    sweep(node, "--power-cap 700")
    assert f"recorded with another {what}" in sweep(node, f"{other} --resume", expect=2).stderr
    assert rounds() == ["700W.1"]


def test_the_results_name_a_highest_setting_that_was_refused():
    sweep(node_for("sysfs", "--refuse-value 1400"), "--power-cap 700,900,1400", expect=1)
    assert "baseline_left_out" in {warning["code"] for warning in recommendation()["warnings"]}


def test_the_advice_has_every_option_that_the_best_round_ran_under():
    result = sweep(node_for("sysfs"), "--power-cap 700,900 --govern --phi 0.25 --efficient-clock 1000")
    assert "00 --govern --phi 0.25 --efficient-clock 1000 -- ..." in result.stderr


def test_no_setting_within_the_limits_is_a_failure():
    result = sweep(node_for("sysfs"), "--power-cap 700,900 --max-latency ttft=1", expect=1)
    assert "no setting meets the limits" in result.stderr


def test_a_mistyped_command_leaves_nothing_in_the_way_of_the_right_one():
    node = node_for("sysfs")
    assert node.wattlap(f"sweep {SAMPLED} --power-cap 700", "./absent").returncode == 2
    sweep(node, "--power-cap 700")


def test_a_thousands_mark_in_a_list_is_refused():
    assert "thousands mark" in node_for("sysfs").refusal("sweep --output-dir out --power-cap 700,1,400", 2)


def test_a_sweep_takes_presets_and_runs_table_of_a_file():
    Path("mine.toml").write_text("[run]\nwork = { requests = 'out ([0-9]+)W' }")
    Path("w.toml").write_text(
        "[run]\ntag = { from = 'run' }\nrequire-marks = true\n[sweep]\nrequire-marks = false"
    )
    sweep(node_for("sysfs"), "--power-cap 700 --preset mine.toml --config w.toml")
    report = read_report("out/gpu_power.700W.1.json")
    assert (report["work"], report["tags"]) == ({"requests": 700}, {"from": "run"})
