"""The command line, the environment and configuration files."""

import os
from pathlib import Path

import pytest
from harness import SANITIZED, execute, install, read_report, wattlap
from reports import make_report, save

pytestmark = pytest.mark.usefixtures("smi")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "nowhere/r.json"], "folder does not exist"),
        (["-o", "smi"], "Is a directory"),
        (["-o", ""], "not the name of a file"),
        (["--samples", "nowhere/s.csv"], "nowhere/s.csv"),
        (["--samples", "./gpu_power.json"], "both name"),
        (["--gpus", "9"], "no card 9"),
        (["--gpus", "first"], "'first' is not a card"),
        (["--interval", "soon"], "--interval: 'soon'"),
        (["--interval", "0"], "between 1 ms"),
        (["--throttle-threshold", "10"], "0.05 or 5%"),
        (["--tag", "plain"], "KEY=VALUE"),
        (["--source", "ouija"], "'ouija'"),
        (["--duration", "1"], "take the place of a command"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--colour"], "unknown option '--colour'"),
    ],
)
def test_bad_options_are_refused_before_anything_happens(options, cause):
    Path("gpu_power.json").write_text("yesterday's round")
    result = wattlap("run", *options, "--", "touch", "ran")
    assert (result.returncode, len(result.stderr.splitlines())) == (125, 1)
    assert cause in result.stderr
    assert sorted(os.listdir()) == ["gpu_power.json", "smi"]
    assert Path("gpu_power.json").read_text() == "yesterday's round"


@pytest.mark.parametrize("words", [[], ["--"], ["--pid", "4194304"], ["--pid", "0"], ["--label"]])
def test_a_round_needs_something_to_record(words):
    assert wattlap("run", *words).returncode == 125


def test_an_unknown_command_is_exit_2():
    assert (wattlap("dance").returncode, wattlap().returncode) == (2, 2)


def test_every_command_has_help_with_an_example():
    overview = wattlap("--help").stdout
    commands = [line.split()[0] for line in overview.splitlines() if line.startswith("  ")]
    assert commands[:2] == ["run", "mark"]
    for command in commands:
        assert f"Examples:\n  wattlap {command}" in wattlap(command, "--help").stdout


def test_flag_beats_environment_beats_file(smi, monkeypatch):
    monkeypatch.delenv("WATTLAP_AMD_SMI")
    Path("w.toml").write_text('amd-smi = "./by-file"')
    for flag, env, winner in [
        ([], {}, "by-file"),
        ([], {"WATTLAP_AMD_SMI": "./by-env"}, "by-env"),
        (["--amd-smi=./by-flag"], {"WATTLAP_AMD_SMI": "./by-env"}, "by-flag"),
    ]:
        wattlap("run", "--config", "w.toml", *flag, "--", "true", env=env)
        assert winner in read_report()["last_error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configuration_file_as_people_save_it(encoding):
    text = """# Shared by the team
        label = "outer"
        throttle_threshold = "5%"
        [run]
        label = "café # 1"
        interval = 0.25
        gpus = [0]
        quiet = true
        tag = { model = "70b", tp = 8 }"""
    Path("w.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert wattlap("run", "--config", "w.toml", "--", "true").returncode == 0
    report = read_report()
    assert (report["label"], report["interval_sec"], report["throttle_threshold"]) == ("café # 1", 0.25, 0.05)
    assert report["tags"] == {"model": "70b", "tp": "8"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("intervall = 2", "no option 'intervall'"),
        ("[run]\nname = 'x'", "[run]: there is no option 'name'"),
        ("label = 'a'\ninterval = 2s", "line 2"),
        ("strict = 'maybe'", "neither true nor false"),
        ("a = " + "[" * 9999, "past the limit"),
    ],
    ids=range(5),
)
def test_a_bad_configuration_file_is_named(text, cause):
    Path("w.toml").write_text(text)
    result = wattlap("run", "--config", "w.toml", "--", "true")
    assert (result.returncode, len(result.stderr.splitlines())) == (125, 1)
    assert "w.toml" in result.stderr
    assert cause in result.stderr


@pytest.mark.skipif(SANITIZED, reason="only the ordinary build is installed")
def test_the_installed_programs_hold_a_cap_and_record_a_round():
    install("prefix")
    env = {"PATH": f"{Path('prefix/bin').resolve()}:/usr/bin:/bin"}
    words = "wattlap-sim --faces sysfs -- wattlap run --power-cap 700 -- wattlap-sim load --tokens 100"
    assert execute(*words.split(), env=env).returncode == 0
    assert read_report()["work"] == {"output_tokens": 100}
    assert read_report()["applied"]["restored"] is True
    assert Path("prefix/bin/wattlap-guardian").exists()
    assert Path("prefix/share/wattlap/gpu_power.schema.json").exists()
    assert all(
        os.access(f"prefix/share/wattlap/slurm/{name}", os.X_OK) for name in ("prolog", "epilog", "hook")
    )
    for name in ("lib/systemd/system/wattlap.service", "share/wattlap/collectd/wattlap.conf"):
        assert f'"{Path.cwd()}/prefix/bin/wattlap"' in Path("prefix", name).read_text()


def test_an_empty_value_does_not_swallow_the_next_option():
    wattlap("run", "--label=", "--require-marks", "--", "true")
    assert (read_report()["label"], read_report()["window_source"]) == ("", "marks")


@pytest.mark.parametrize(
    ("words", "start"),
    [("--json --format csv", "label,"), ("--format csv --json", "{"), ("--config w.toml", "{")],
)
def test_json_is_short_for_a_format_and_the_later_counts(words, start):
    Path("w.toml").write_text("json = true")
    assert wattlap("show", save(make_report()), *words.split()).stdout.startswith(start)


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_the_commands_own_words_are_passed_on_as_they_are(dashes):
    words = ["--label=", "--", "[a,b]", "-h", "++", "%%", "", "--json"]
    assert wattlap("run", "-q", *dashes, "printf", "%s|", *words).stdout == "|".join(words) + "|"
