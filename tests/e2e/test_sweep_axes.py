"""`wattlap sweep` over params, with hooks and a search."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_SEC, WATTLAP, execute, processes_marked, read_report, wait_until
from sim_node import node_for
from simulated import SAMPLED, UNTIL_SAMPLED

# Each hook notes its call, and stalls if the test has asked for that.
HOOK = """
echo "$*" >> calls
if [ "$1" = setup ]; then SERVER=$PWD setsid sleep 999 > /dev/null 2>&1 & fi
if [ -e "stall.$1" ]; then touch stalled; while [ -e "stall.$1" ]; do sleep 0.05; done; fi
if [ -e "fail.$1.$2" ]; then exit 7; fi
"""
HOOKS = ["--setup=sh hook setup {tp}", "--prepare=sh hook prepare {n}", "--cleanup=sh hook cleanup {tp}"]
ROUND = ["sh", "-c", f'sh hook round "$@" || exit; {UNTIL_SAMPLED}', "sh"]


@pytest.fixture
def node():
    Path("hook").write_text(HOOK)
    return node_for("sysfs")


def words_of(options, *arguments):
    return [WATTLAP, "sweep", *SAMPLED.split(), *options, "--", *ROUND, *arguments]


def sweep(node, options, *arguments, expect=0):
    result = execute(*words_of(options, *arguments), env=node.env)
    assert result.returncode == expect, result.stderr
    return result


def calls():
    lines = Path("calls").read_text().splitlines() if Path("calls").exists() else []
    Path("calls").unlink(missing_ok=True)
    return lines


def servers():
    return processes_marked(f"SERVER={Path.cwd()}\0")


def test_params_need_no_rights_and_go_into_words_as_they_are():
    Path("hook").write_text(HOOK)
    node = node_for("sysfs", "--fault no-rights")
    values = ["a b", "$(touch x);", "../%h"]
    sweep(
        node, ["--param", f"v={','.join(values)}", "--param", "n=1"], "<{v}>", "{{v}}", '{"n":{n}}', "${HOME}"
    )
    assert calls() == [f'round <{value}> {{v}} {{"n":1}} ${{HOME}}' for value in values]
    saved = [read_report(path)["params"] for path in Path("out").glob("gpu_power*")]
    assert sorted(each["v"] for each in saved) == sorted(values)
    assert not Path("x").exists()


@pytest.mark.threaded
def test_a_server_is_started_as_seldom_as_the_balanced_order_allows(node):
    result = sweep(node, ["--param", "n=1:2:1", "--param", "tp=4,8", "--repeat", "2", *HOOKS], "{tp}", "{n}")

    def served(tp, *loads):
        rounds = [line for n in loads for line in (f"prepare {n}", f"round {tp} {n}")]
        return [f"setup {tp}", *rounds, f"cleanup {tp}"]

    assert calls() == served(4, 1, 2) + served(8, 1, 2, 2, 1) + served(4, 2, 1)
    assert "round 8 of 8: n=1, tp=4, repeat 2; about" in result.stderr
    assert servers() == []


def test_cap_and_clock_are_swept_together(node):
    sweep(node, ["--power-cap", "700,900", "--sclk-limit", "1200,1800"])
    applied = read_report("out/gpu_power.900W.1200MHz.1.json")["applied"]
    assert (applied["power_cap_w"]["asked"], applied["sclk_limit_mhz"]["asked"]) == (900, 1200)
    assert len(json.loads(Path("out/recommendation.json").read_text())["frontier"]) == 4


def test_a_sweep_with_other_params_or_hooks_is_not_mixed_in(node):
    sweep(node, ["--param", "n=1", "--setup=true"])
    assert "another --setup" in sweep(node, ["--param", "n=1,2", "--resume"], expect=2).stderr
    assert "set of params" in sweep(node, ["--param", "m=1", "--setup=true", "--resume"], expect=2).stderr


def test_a_param_that_nothing_names_restarts_the_server_and_reaches_its_script(node):
    Path("start").write_text('sh hook start "$WATTLAP_PARAM_TP"')
    sweep(node, ["--param", "n=1,2", "--param", "tp=4,8", "--setup=sh start"], "{n}")
    assert calls() == ["start 4", "round 1", "round 2", "start 8", "round 1", "round 2"]


def test_a_sweep_does_not_resume_beside_the_command_that_a_killed_one_left(node):
    Path("stall.round").touch()
    process = subprocess.Popen(words_of(["--param", "n=1"]), env=os.environ | node.env)
    wait_until(Path("stalled").exists)
    process.kill()
    process.wait()
    assert "is still running the round" in sweep(node, ["--param", "n=1", "--resume"], expect=2).stderr


def test_a_setup_that_fails_costs_only_its_own_rounds(node):
    Path("fail.setup.4").touch()
    result = sweep(node, ["--param", "n=1,2", "--param", "tp=4,8", *HOOKS], expect=1)
    assert calls()[:3] == ["setup 4", "cleanup 4", "setup 8"]
    assert "--setup failed with status 7" in result.stderr
    assert (len(list(Path("out").glob("gpu_power*"))), servers()) == (2, [])


@pytest.mark.parametrize("moment", ["setup", "prepare", "round", "cleanup"])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_leaves_no_server_and_no_change_and_resumes(node, moment, how):
    options = ["--param", "n=1", "--param", "tp=4", "--power-cap", "700,900", *HOOKS]
    before = node.settings()
    Path(f"stall.{moment}").touch()
    process = subprocess.Popen(words_of(options), env=os.environ | node.env, start_new_session=True)
    wait_until(Path("stalled").exists)
    wait_until(servers)
    os.killpg(process.pid, how)
    if moment != "cleanup":
        wait_until(lambda: not servers())
    Path(f"stall.{moment}").unlink()
    process.wait(PATIENCE_SEC)
    wait_until(lambda: not servers() and node.settings() == before and not node.guardians())
    wait_until(lambda: not processes_marked(f"WATTLAP_SWEEP_REPORT={Path.cwd()}/"))
    assert calls()[-1] == "cleanup 4"
    sweep(node, [*options, "--resume"])
    assert calls().count("round") == (0 if moment == "cleanup" else 2)
    assert (Path("out/sweep.html").exists(), servers()) == (True, [])


@pytest.mark.parametrize(
    ("options", "argument", "cause"),
    [
        (["--param=n=1,2"], "{m}", "{m} is not a --param"),
        (["--param=n=1,2", "--cleanup=stop {m}"], "{n}", "{m} is not a --param"),
        (["--param=n=1,2"], "${n}", "the shell's variable"),
        (["--param=n=1,,2"], "{n}", "empty value"),
        (["--param=n=1,000"], "{n}", "thousands mark"),
        (["--param=n=1:9:0"], "{n}", "FIRST:LAST:STEP"),
        (["--param=n=1:99999:1"], "{n}", "limit of 1000"),
        (["--param=a b=1"], "x", "not a name"),
        (["--param=n=1", "--param=N=2"], "{n}", "given twice"),
        (["--param=api_key=a,b"], "x", "looks like a secret"),
        (["--param=n=1", "--setup=serve &"], "{n}", "no shell"),
        (["--param=n=1", "--setup=absent"], "{n}", "--setup cannot be run"),
        (["--param=n=1:99:1", "--param=m=1:99:1", "--search"], "{n}", "points to search"),
    ],
)
def test_a_bad_axis_or_hook_is_refused_before_any_round(node, options, argument, cause):
    assert cause in sweep(node, options, argument, expect=2).stderr
    assert calls() == []


def test_without_params_braces_are_text(node):
    sweep(node, ["--power-cap", "700"], "{print}")
    assert calls() == ["round {print}"]


def test_a_search_finds_the_highest_load_within_a_latency_and_resumes_to_the_same_end(node):
    # Each round's time is left to chance, so the counts differ by far more.
    script = f'echo "p99 itl $0, $(($0 * $0 * $0 * $0 * $0)) tokens"; sh hook "$0"; {UNTIL_SAMPLED}'
    options = ["--search", "--param", "n=512,1,2,4,8,16,32,64,128,256", "--max-latency", "p99_itl=100"]
    options += ["--latency", r"(p99) (itl) (\d+)", "--work", r"tokens=(\d+) tokens"]
    words = [WATTLAP, "sweep", *SAMPLED.split(), *options, "--resume", "--", "sh", "-c", script, "{n}"]
    for expected_rounds in (range(2, 6), [0]):
        result = execute(*words, env=node.env)
        assert result.returncode == 0, result.stderr
        assert "Run at n=64: " in result.stderr
        assert len(calls()) in expected_rounds
