"""Rounds whose events are late, lost, doubled or someone else's: each figure is right, or null."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import SOURCE_DIR, LiveRound, codes, execute, message, on_node, read_report, wait_until, wattlap
from simulated import await_measured_samples, loaded_round

pytestmark = pytest.mark.threaded

LOAD = "wattlap-sim load --no-marks --duration"
IMAGES = ("--on", "measured=^START", "--on", "finished=^END", "--work", r"images=(\d+) images")


def run(script, *options, node="--gpus 2 --cap 700"):
    result = execute(*on_node(node), "wattlap", "run", *options, "--", "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    return read_report()


def energy_of_load(seconds, report):
    """Of the serving cards, at their cap for `seconds` and idle while the load starts and ends."""
    joules = 700 * seconds + 228 * (report["measured_sec"] - seconds)
    return pytest.approx(len(report["serving_gpus"]) * joules, rel=0.05)


def is_withheld(report):
    figures = [
        report["energy_j"],
        report["measured_sec"],
        *report["joules_per"].values(),
        *report["per_second"].values(),
    ]
    return (
        set(figures) == {None} and wattlap("check", "gpu_power.json", "--max-energy-j", "1e9").returncode == 3
    )


def test_markers_that_a_program_held_back_give_no_figures():
    report = run(
        f"{{ echo START; {LOAD} 0.5; seq 2000; {LOAD} 0.5; echo END 1000 images; }} | sed s/x/x/", *IMAGES
    )
    assert (is_withheld(report), "marker_late" in codes(report)) == (True, True)


def test_a_reader_that_lags_does_not_move_the_window():
    script = f"head -c 100000 /dev/zero; echo; sleep 0.3; echo START; {LOAD} 2 >&2; echo END 1000 images"
    words = [
        *on_node("--gpus 1 --cap 700"),
        "wattlap",
        "run",
        *IMAGES,
        "--",
        "sh",
        "-c",
        f"{script}; touch done",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        wait_until(Path("done").exists)
        assert process.communicate()[0].endswith(b"END 1000 images\n")
    report = read_report()
    assert report["measured_sec"] > 1.9
    assert report["joules_per"]["images"] * 1000 == energy_of_load(2, report)


@pytest.mark.parametrize("whom", ["command", "child", "all"])
def test_a_pause_is_not_counted_as_work(whom):
    live = LiveRound(
        "--gpus", "all", before=on_node("--gpus 1"), script="sleep 999 & echo $!; read _; kill $!"
    )
    child = int(live.read_line())
    pids = {"command": [live.command_pid], "child": [child], "all": [live.pid, live.command_pid]}[whom]
    live.mark("measured")
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for pid in pids:
            os.kill(pid, number)
        time.sleep(0.7)  # The pause itself, and the work after it.
    live.mark("finished", "--work", "steps=10")
    report = live.finish()
    assert (is_withheld(report), "suspended" in codes(report)) == (True, True)


@pytest.mark.parametrize(
    "mark",
    ["wattlap mark finished", f"{sys.executable} -c 'import wattlap; wattlap.mark(\"finished\")'"],
    ids=["cli", "python"],
)
def test_marks_arrive_after_the_socket_is_deleted(mark):
    mark = f"PYTHONPATH={SOURCE_DIR}/tools/python {mark}"
    report = run(f'wattlap mark measured; {LOAD} 0.5; rm -r "${{WATTLAP_SOCKET%/*}}"; {mark}; {LOAD} 0.5')
    assert report["measured_sec"] > 0.5
    assert report["phases"]["finished"]["time_sec"] > 0.45


def test_marks_that_cannot_arrive_leave_no_figures():
    report = run(f'wattlap mark measured; rm -r "${{WATTLAP_SOCKET%/*}}"; {LOAD} 0.5')
    assert (is_withheld(report), "marks_lost" in codes(report)) == (True, True)


def test_a_burst_through_both_the_output_and_a_log_counts_once():
    report = run(
        "seq -f 'request %g ok' 20000 | tee bench.log",
        "--log",
        "bench.log",
        "--work",
        r"requests=^request \d+ ok",
    )
    assert report["work"] == {"requests": 20000}


def beside_a_server(cards, command):
    """A round that starts once a load which is not the command's holds `cards`."""
    server = f"wattlap-sim load --no-marks --duration 999 --cards {cards} & s=$!"
    wait = "until amd-smi process --json | grep -q $s; do sleep 0.01; done"
    script = f"{server}; {wait}; wattlap run -- {command}; kill $s"
    assert (
        execute(
            *on_node("--gpus 4 --cap 700"), "sh", "-c", script.replace("amd-smi", "$WATTLAP_AMD_SMI")
        ).returncode
        == 0
    )
    return read_report()


def test_a_neighbours_cards_are_left_out_and_named():
    report = beside_a_server("2,3", "wattlap-sim load --cards 0,1 --duration 2")
    assert (report["serving_gpus"], report["energy_j"]) == ([0, 1], energy_of_load(2, report))
    assert "card_left_out" in codes(report)


def test_a_client_counts_its_servers_cards():
    assert beside_a_server("2,3", "sleep 1")["serving_gpus"] == [2, 3]


@pytest.mark.parametrize("source", ["sysfs", "nvml"])
def test_an_impossible_power_does_not_overrule_the_counter(source):
    live = loaded_round("--gpus 1 --cap 700", ["--source", source, "--checkpoint-interval", "20ms"])
    await_measured_samples(40)
    live.sim("set", "--state", "power=60000")
    wait_until(lambda: "power_rejected" in codes(read_report()))
    live.sim("set", "--state", "power=0")
    await_measured_samples(40)
    live.mark("finished")
    report = live.finish()
    assert report["energy_j"] == pytest.approx(700 * report["measured_sec"], rel=0.03)
    assert (report["per_gpu"]["0"]["energy_method"], report["max_power_w"] < 800) == ("counter", True)


def test_only_a_windows_own_work_and_its_summary_count():
    script = f"echo 1 images; echo WARM; echo 500 images; echo START; {LOAD} 0.5; echo END; "
    script += "echo 30 images; echo EVAL; echo 7 images"
    report = run(script, *IMAGES, "--on", "warmup=^WARM", "--on", "eval=^EVAL")
    assert report["work"] == report["windows"][0]["work"] == {"images": 30}


def test_each_kind_of_work_costs_the_energy_of_its_own_windows():
    script = f"echo prompt run 1/5; {LOAD} 1.5; echo generation run 1/5; {LOAD} 3"
    markers = ("--on", "measured:prefill=prompt run 1/", "--on", "measured:decode=generation run 1/")
    report = run(
        script, *markers, "--work", "prefill:input_tokens=2560", "--work", "decode:output_tokens=640"
    )
    prefill, decode = report["windows"]
    assert (prefill["name"], prefill["work"], decode["limiter"]) == (
        "prefill",
        {"input_tokens": 2560},
        "power",
    )
    expected = {"input_tokens": prefill["energy_j"] / 2560, "output_tokens": decode["energy_j"] / 640}
    assert (
        report["joules_per"]
        == pytest.approx(expected, rel=1e-3)
        == prefill["joules_per"] | decode["joules_per"]
    )
    assert report["per_second"]["output_tokens"] == pytest.approx(640 / decode["time_sec"], rel=1e-3)
    table = wattlap("show", "gpu_power.json").stdout
    assert "prefill" in table and "decode" in table


def test_a_stated_amount_is_the_whole_rounds():
    report = run(f"{LOAD} 2", "--work", "output_tokens=1280")
    assert report["joules_per"] == {"output_tokens": pytest.approx(report["energy_j"] / 1280, rel=1e-3)}


def test_an_opening_marker_that_comes_after_the_closing_one_gives_no_figures():
    report = run(f"echo END 1000 images; {LOAD} 0.3; echo START; {LOAD} 0.3", *IMAGES)
    assert (is_withheld(report), "marker_late" in codes(report)) == (True, True)


def test_a_long_table_after_a_flushed_marker_is_no_sign_of_buffering():
    Path("results").write_text("END 1000 images\n" + "row\n" * 1500)
    report = run(f"echo START; {LOAD} 2; cat results", *IMAGES)
    assert report["joules_per"]["images"] * 1000 == energy_of_load(2, report)


def test_a_named_window_that_never_opens_leaves_no_cost_for_each_unit():
    markers = ("--on", "measured:prefill=^P", "--on", "measured:decode=^D", "--work", "prefill:tokens=100")
    report = run(f"echo P; {LOAD} 0.3; echo decode; {LOAD} 0.3", *markers)
    assert report["joules_per"] == {"tokens": None}
    assert "window decode" in message(report, "marker_unmatched")


@pytest.mark.parametrize(
    "marks",
    [
        ("measured --work t=1", "measured --work t=2", "finished"),
        ("measured", "measured --work t=1", "finished --work t=2"),
    ],
    ids=["before", "after"],
)
def test_windows_back_to_back_each_get_their_count(marks):
    report = run("; ".join(f"wattlap mark {mark}" for mark in marks))
    assert [window["work"] for window in report["windows"]] == [{"t": 1}, {"t": 2}]
