"""Phases and windows, through `wattlap mark`."""

import csv
import os
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from fake_amd_smi import counters_entry, sample_entry
from harness import WATTLAP, LiveRound, codes, message, wait_until, wattlap

pytestmark = pytest.mark.threaded


def test_a_card_unread_in_one_window_has_no_share(make_smi):
    smi = make_smi(gpus=(4, 5))
    live = LiveRound()
    for phase, card_4, card_5 in [
        ("measured", (10, 0), (10, 0)),
        ("finished", (100_010, 90_000), (100_010, 90_000)),
        ("measured", ("N/A", "N/A"), (200_000, 150_000)),
        ("finished", ("N/A", "N/A"), (900_000, 160_000)),
    ]:
        smi.answer("counters", [counters_entry(4, *card_4), counters_entry(5, *card_5)])
        live.mark(phase)
        smi.await_samples()
    report = live.finish()
    cards = report["per_gpu"]
    assert (cards["4"]["power_throttle_bounds"], cards["4"]["ticks"], cards["4"]["windows_read"]) == (
        None,
        None,
        1,
    )
    assert (cards["5"]["ticks"], cards["5"]["windows_read"]) == ({"total": 800_000, "power": 100_000}, 2)
    assert (4 in report["power_throttled_gpus"], report["serving_gpus"], report["windows_total"]) == (
        False,
        [4, 5],
        2,
    )
    assert (report["throttle_query_errors"], report["window_source"]) == (0, "marks")


def test_amd_smi_is_called_as_documented(smi):
    live = LiveRound()
    smi.await_samples()
    report = live.finish()
    assert set(smi.calls("sample")) == {"metric --power --clock --mem-usage --usage --temperature --json"}
    assert smi.calls("counters") == ["metric --throttle --energy --json"] * 2
    assert (report["window_source"], report["windows_total"], list(report["phases"])) == (
        "command",
        1,
        ["measured"],
    )


def test_an_amd_smi_that_knows_only_violation(smi):
    entry = '[{"gpu": 0, "throttle": {"accumulation_counter": %s, "ppt_accumulated": %s}}]'
    script = (
        """case "$*" in *--throttle*) echo '{"error": "Parameter is invalid."}' ;; *) echo '%s' ;; esac"""
    )
    smi.behave("counters", script % (entry % (0, 0)))
    live = LiveRound()
    smi.behave("counters", script % (entry % (100_000, 25_000)))
    smi.await_samples(3)
    report = live.finish()
    assert (report["per_gpu"]["0"]["ticks"], report["throttle_query_errors"]) == (
        {"total": 100_000, "power": 25_000},
        0,
    )


def power_by_phase(smi, live, steps):
    """Gives each phase a power of its own. A read that straddles a mark finds no power, however slow."""
    for phase, watts in steps:
        smi.await_samples()
        smi.answer("sample", [sample_entry(0, watts=None)])
        smi.await_samples()
        live.mark(phase)
        smi.await_samples(0)
        smi.answer("sample", [sample_entry(0, watts=watts)])
    smi.await_samples()
    report = live.finish()
    return report, {name: phase["total_power_w"] for name, phase in report["phases"].items()}


def test_time_before_a_first_warmup_mark_was_boot_in_the_report_and_the_samples(smi):
    smi.answer("sample", [sample_entry(0, watts=100)])
    os.mkdir("out")
    live = LiveRound("--samples", "out/timeline.csv")
    wait_until(lambda: ",measured," in Path("out/timeline.csv").read_text())
    report, powers = power_by_phase(smi, live, [("warmup", 200), ("measured", 700), ("eval", 300)])
    assert powers == {"boot": 100, "warmup": 200, "measured": 700, "eval": 300}
    assert (report["avg_power_w"], report["max_power_w"], report["windows_total"]) == (700, 700, 1)

    text = Path(report["samples_file"]).read_text()
    assert text.startswith("time_sec,phase,gpu,power_w,sclk_mhz,")
    rows = list(csv.DictReader(text.splitlines()))
    assert {(row["phase"], float(row["power_w"])) for row in rows if row["power_w"]} == set(powers.items())
    assert sum(row["phase"] == "measured" for row in rows) == report["samples"]
    times = [float(row["time_sec"]) for row in rows]
    assert times == sorted(times)


def test_time_before_a_first_finished_mark_was_measured(smi):
    report, powers = power_by_phase(smi, LiveRound(), [("finished", 230)])
    assert (powers, report["windows_total"]) == ({"measured": 700, "finished": 230}, 1)


def test_marking_measured_again_opens_a_named_window_with_one_read(smi):
    live = LiveRound("--require-marks")
    for name, ticks, limited in [("first", 0, 0), ('<b>"2nd"', 100_000, 100_000)]:
        smi.answer("counters", [counters_entry(0, ticks, limited)])
        live.mark("measured", "--name", name)
        smi.await_samples()
    smi.answer("counters", [counters_entry(0, 400_000, 100_000)])
    report = live.finish()
    windows = report["windows"]
    assert [window["name"] for window in windows] == ["first", '<b>"2nd"']
    assert windows[1]["power_throttle_fraction"] == 0
    assert windows[0]["start_sec"] + windows[0]["time_sec"] <= windows[1]["start_sec"]
    assert (report["per_gpu"]["0"]["ticks"], len(smi.calls("counters"))) == (
        {"total": 400_000, "power": 100_000},
        3,
    )


def test_lost_marks_give_an_empty_report_when_marks_are_required(smi):
    live = LiveRound("--require-marks")
    smi.await_samples()
    report = live.finish()
    assert (report["avg_power_w"], report["windows_total"], codes(report)) == (None, 0, {"no_window"})
    assert "never entered the measured phase" in live.stderr


@pytest.mark.parametrize("variable", ["LOCAL_RANK", "SLURM_LOCALID", "OMPI_COMM_WORLD_LOCAL_RANK"])
def test_only_local_rank_0_moves_the_phase_and_all_work_adds_up(smi, variable):
    live = LiveRound()
    for words in (["measured"], ["finished", "--work", "tokens=1000", "--work", "requests=2"]):
        for rank in "120":
            live.mark(*words, env={variable: rank})
        smi.await_samples(3)
    report = live.finish()
    assert (report["windows_total"], report["work"]) == (1, {"tokens": 3000, "requests": 6})
    assert report["joules_per"]["tokens"] == pytest.approx(report["energy_j"] / 3000)
    assert report["per_second"]["requests"] == pytest.approx(6 / report["measured_sec"])


def test_a_round_started_by_another_rank_follows_that_rank(smi):
    live = LiveRound("--require-marks", env={"SLURM_LOCALID": "3"})
    live.mark("measured", env={"SLURM_LOCALID": "3", "LOCAL_RANK": "1"})
    live.mark("measured", env={"SLURM_LOCALID": "3"})
    assert live.finish()["windows_total"] == 1


def test_mark_waits_for_the_counters_and_no_wait_does_not(smi):
    os.mkfifo("gate")
    smi.behave("counters", f"cat {Path('gate').resolve()}")
    live = LiveRound("--require-marks", "--query-timeout", "1h")
    live.mark("measured", "--no-wait")
    smi.await_samples()
    Path("gate").write_text('[{"gpu": 0, "throttle": {"accumulation_counter": 0, "ppt_accumulated": 0}}]')
    smi.await_samples(3)

    waiting = subprocess.Popen([WATTLAP, "mark", "finished"], env=os.environ | live.env)
    wait_until(lambda: len(smi.calls("counters")) == 2)
    smi.await_samples()
    assert waiting.poll() is None
    Path("gate").write_text('[{"gpu": 0, "throttle": {"accumulation_counter": 90000, "ppt_accumulated": 5}}]')
    assert waiting.wait() == 0
    report = live.finish()
    assert (report["throttle_query_errors"], report["avg_power_w"]) == (0, 700)
    assert report["edge_uncertainty_sec"] > 0, "both reads were used"


def test_a_hung_source_holds_only_one_mark(smi):
    live = LiveRound("--query-timeout", "2s")
    smi.behave("counters", "exec sleep 999")
    for phase in ["measured", "finished"] * 10:
        live.mark(phase)
    report = live.finish()
    # Marks that each waited out a read would have made twenty of them.
    assert len(smi.calls("counters")) < 10
    assert (report["windows_total"], report["per_gpu"]["0"]["power_throttle_fraction"]) == (10, None)
    assert report["query_errors"] == 0


def test_outside_a_round_mark_does_nothing():
    result = wattlap("mark", "measured", "--work", "tokens=1")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    lost = wattlap("mark", "measured", env={"WATTLAP_SOCKET": "gone"})
    assert (lost.returncode, lost.stdout) == (0, "")
    assert "did not reach" in lost.stderr


@pytest.mark.parametrize(
    "words", [["lunch"], [], ["boot", "eval"], ["eval", "--work", "tokens"], ["eval", "--work", "tokens=-1"]]
)
def test_a_bad_mark_is_exit_2(words):
    result = wattlap("mark", *words)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_only_the_rounds_user_can_reach_its_socket(smi):
    live = LiveRound()
    path = Path(live.socket)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]
    live.finish()
    assert not path.parent.exists()


def test_silent_and_senseless_clients_disturb_nothing(smi):
    live = LiveRound()
    clients = [socket.socket(socket.AF_UNIX) for _ in range(300)]
    for client in clients:
        client.connect(live.socket)
    clients[-1].sendall(b'{"phase": 7}\n')
    assert clients[-1].recv(999).startswith(b"error ")
    clients[-2].sendall(b"[" * 60_000 + b"\n")
    assert clients[-2].recv(999).startswith(b"error ")
    live.mark("measured")
    report = live.finish()
    assert report["window_source"] == "marks"
    assert "not a mark" in message(report, "mark_refused")


def test_work_is_not_divided_into_a_window_that_never_reported_its_own(smi):
    live = LiveRound(script="read _; exit 1")
    live.mark("measured")
    live.mark("measured", "--work", "tokens=100")
    smi.await_samples(3)
    report = live.finish(expect=1)
    assert (report["joules_per"], report["per_second"]) == ({"tokens": None}, {"tokens": None})
    assert "failed inside a window" in message(report, "no_work")


def test_marks_from_other_ranks_alone_are_pointed_out(smi):
    live = LiveRound()
    live.mark("measured", env={"LOCAL_RANK": "1"})
    assert "marks_ignored" in codes(live.finish())
