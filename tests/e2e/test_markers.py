"""--on, --log and --work, and the relay that the command's output passes through."""

import contextlib
import json
import os
import pty
import random
import re
import select
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from harness import (
    PATIENCE_SEC,
    SANITIZED,
    WATTLAP,
    LiveRound,
    codes,
    execute,
    message,
    on_node,
    read_report,
    wait_until,
    wattlap,
)

pytestmark = pytest.mark.threaded

MARKERS = ["--on", "measured=^go$", "--on", "finished=^stop$"]
RUN = [WATTLAP, "run", "-q", *MARKERS]


def run_script(script, *options):
    result = execute(*on_node("--gpus 1"), *RUN, "--source", "sysfs", *options, "--", "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    return read_report()


def live_round(*options, **rest):
    options = (*MARKERS, "--source", "sysfs", "--checkpoint-interval", "50ms", *options)
    return LiveRound(*options, before=on_node("--gpus 1"), **rest)


def await_checkpoint(condition):
    wait_until(lambda: condition(json.loads(Path("gpu_power.json").read_text())))


def test_markers_on_either_stream_open_and_close_windows():
    for stream in (1, 2):
        report = run_script(rf"printf 'go\ngo\nstop\n10%%\rgo\r\nnot stop\nstop' >&{stream}")
        assert (report["window_source"], report["windows_total"]) == ("markers", 2)
        assert "marker_unmatched" not in codes(report)


def test_a_python_client_that_never_flushes_is_seen_while_it_runs():
    live = live_round(script=f"{sys.executable} -c 'import os; print(\"go\"); os.read(0, 1)'")
    await_checkpoint(lambda report: report["windows_total"] == 1)
    live.finish()


def test_a_marker_that_never_matched_is_a_warning_and_leaves_no_figures():
    report = run_script("echo going", "--work", r"tokens=(\d+) tokens")
    assert "^go$" in message(report, "marker_unmatched")
    assert "tokens" in message(report, "work_unmatched")
    assert (report["energy_j"], report["avg_power_w"], report["windows_total"]) == (None, None, 0)


def test_work_is_added_up_and_what_is_no_count_is_not_guessed_at():
    script = "echo go; echo 1,200 tokens 1,5 images; echo 34 tokens 2 images; echo stop"
    report = run_script(script, "--work", r"tokens=(\S+) tokens", "--work", r"images=(\S+) images")
    assert report["work"] == {"tokens": 1234}
    assert "images" in message(report, "work_unmatched")


@pytest.mark.parametrize(
    "options",
    [
        "--on measured=(",
        "--on measured=a(?=b)",
        "--on measured=x*",
        "--on measured",
        "--on measuring=x",
        "--work tokens=[",
        "--latency (x)",
        "--duration-from x",
        "--preset absent",
        "--log server.log",
    ],
)
def test_a_bad_option_is_refused_before_the_command_starts(options):
    result = wattlap("run", *options.split(), "--", "touch", "started")
    assert result.returncode == 125
    assert options.split()[0] in result.stderr
    assert not Path("started").exists()


def test_output_is_relayed_byte_for_byte_and_markers_are_found_in_it():
    data = random.Random(1).randbytes(3_000_000) + b"\0\xff\rgo\r 50%\r\n\xfe\nstop\nno newline"
    Path("data").write_bytes(data)
    result = execute(*RUN, "--", "sh", "-c", "cat data; cat data >&2; exit 3", text=False)
    assert (result.returncode, result.stdout == data, result.stderr.startswith(data)) == (3, True, True)
    assert "marker_unmatched" not in codes(read_report())


def test_an_unfinished_line_is_relayed_at_once():
    live = live_round(script=r"printf '50%%'; read _; exit 0")
    assert live.process.stdout.read(3) == "50%"
    live.finish()


def test_streams_that_share_a_file_keep_their_order():
    script = "for i in $(seq 300); do echo a$i; echo b$i >&2; done"
    result = execute(*RUN, "--", "sh", "-c", script, stderr=subprocess.STDOUT)
    assert result.stdout.startswith("".join(f"a{i}\nb{i}\n" for i in range(1, 301)))


def test_a_terminal_stays_a_terminal_of_the_same_size():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (31, 97))
    script = "test -t 1 && test ! -t 2 && echo go && stty size <&1 && echo stop"
    assert execute(*RUN, "--", "sh", "-c", script, stdout=theirs).returncode == 0
    shown = b""
    while not shown.endswith(b"stop\r\n"):
        assert select.select([ours], [], [], PATIENCE_SEC)[0], shown
        shown += os.read(ours, 999)
    os.close(ours)
    os.close(theirs)
    assert shown == b"go\r\n31 97\r\nstop\r\n"
    assert "marker_unmatched" not in codes(read_report())


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own use of time and memory")
def test_a_gigabyte_with_no_newline_does_not_grow_memory():
    script = r"head -c 1G /dev/zero; printf '\ngo\nstop\n'; grep VmHWM /proc/$PPID/status > peak"
    assert execute(*RUN, "--", "sh", "-c", script, stdout=subprocess.DEVNULL).returncode == 0
    assert int(re.search(r"\d+", Path("peak").read_text())[0]) < 30_000
    assert "marker_unmatched" not in codes(read_report())


def test_a_closed_stdout_is_closed_for_the_command_too():
    script = "echo go >&2; test ! -e /proc/$$/fd/1"
    assert execute("sh", "-c", 'exec "$@" >&-', "sh", *RUN, "--", "sh", "-c", script).returncode == 0
    assert read_report()["exit_code"] == 0


def test_when_the_reader_goes_the_command_gets_sigpipe_and_the_report_is_written():
    result = execute("sh", "-c", '"$@" | head -n 1', "sh", *RUN, "--", "yes")
    assert result.stdout == "y\n"
    assert read_report()["exit_code"] == 128 + signal.SIGPIPE


def test_a_signal_ends_a_round_whose_reader_never_reads():
    live = live_round(script="head -c 500000 /dev/zero; touch written")
    wait_until(Path("written").exists)

    def stopped():
        with contextlib.suppress(ProcessLookupError):
            os.kill(live.pid, signal.SIGTERM)
        return live.process.poll() is not None

    wait_until(stopped)
    live.finish(expect=None)


def test_a_grandchild_that_never_stops_writing_does_not_hold_up_the_round():
    assert (
        execute(
            *RUN, "--", "sh", "-c", "yes & echo go", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ).returncode
        == 0
    )


class Logs:
    """A round that follows logs. Each write ends in a failed request, whose count shows when it was read."""

    def __init__(self, glob):
        self.live = live_round("--log", glob, "--work", "failed_requests=^written")
        self.writes = 0

    def counted(self, report):
        return "failed_requests" in codes(report) and re.search(
            rf"\b{self.writes}\b", message(report, "failed_requests")
        )

    def write(self, path, *lines, mode="a"):
        self.writes += 1
        Path(path).parent.mkdir(exist_ok=True)
        with open(path, mode) as file:
            file.write("\n".join([*lines, f"written {self.writes}\n"]))
        await_checkpoint(self.counted)

    def finish(self):
        report = self.live.finish()
        assert self.counted(report)
        return report


def test_old_content_of_a_log_never_matches():
    Path("server.log").write_text("go\nwritten\n")
    Path("kept").write_text("go\nwritten\n")
    os.utime("kept", (0, 0))
    logs = Logs("*.log")
    os.rename("kept", "moved.log")
    logs.write("server.log", "loading")
    report = logs.finish()
    assert (report["windows_total"], report["energy_j"]) == (0, None)


def test_each_log_that_appears_is_a_boot_and_gives_a_window():
    logs = Logs("replica*/server.log")
    for replica in range(3):
        logs.write(f"replica{replica}/server.log", "loading")
        logs.write(f"replica{replica}/server.log", "go")
    assert logs.finish()["windows_total"] == 3


@pytest.mark.parametrize("path", ["new.log", "old299.log"])
@pytest.mark.parametrize("mode", ["a", "w"])
def test_the_logs_of_many_earlier_runs_do_not_crowd_out_this_one(path, mode):
    for run in range(300):
        Path(f"old{run:03}.log").write_text("go\nstop\nwritten long ago\n")
    logs = Logs("*.log")
    logs.write(path, "go", "stop", mode=mode)
    assert logs.finish()["windows_total"] == 1


@pytest.mark.parametrize("first_line", ["", "longer than all that the log held before " * 9])
def test_a_truncated_log_is_read_from_its_start(first_line):
    Path("server.log").write_text("an earlier run\n" * 9)
    logs = Logs("server.log")
    logs.write("server.log", "go", first_line, "stop", mode="w")
    assert logs.finish()["windows_total"] == 1


@pytest.mark.parametrize("glob", ["server.log", "server.log*"])
def test_a_rotated_log_is_read_once_and_a_new_boot_in_it_spoils_the_window(glob):
    logs = Logs(glob)
    logs.write("server.log", "go")
    os.rename("server.log", "server.log.1")
    logs.write("server.log.1", "last words")
    logs.write("server.log", "go", "stop")
    report = logs.finish()
    assert (report["windows_total"], report["measured_sec"]) == (1, None)
    assert "log_restarted" in codes(report)


def test_a_line_that_comes_through_both_the_output_and_a_log_counts_once():
    script = r"printf 'go\n5 tokens\n5 tokens\nstop\n' | tee client.log"
    report = run_script(script, "--log", "client.log", "--work", r"tokens=(\d+) tokens")
    assert (report["windows_total"], report["work"]) == (1, {"tokens": 10})
