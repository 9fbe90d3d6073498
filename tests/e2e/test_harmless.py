"""A command's bytes and exit status are the same bare and wrapped, wherever its output goes."""

import contextlib
import os
import pty
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE_SEC, WATTLAP, LiveRound, codes, execute, on_node, read_report, wait_until

pytestmark = pytest.mark.threaded

WRAPPERS = {
    "no markers": [WATTLAP, "run", "-q", "--"],
    "markers": [WATTLAP, "run", "-q", "--on", "measured=^go$", "--work", r"n=(\d+)$", "--"],
    "a preset": [WATTLAP, "run", "-q", "--preset", "vllm", "--"],
}
# Each prints "go", waits at its gate, and goes on.
GATE = "touch waiting; read _ <gate"
PROGRAMS = {
    "checks its writes": f"set -e; trap '{GATE}' 0; echo go; trap - 0; {GATE}; seq 30000; exit 3",
    "ignores errors": f"trap '' PIPE; echo go; {GATE}; printf 'a\\0\\377\\033[1mb\\r'; echo c; exit 0",
    "dies of a signal": f"echo go; {GATE}; echo last; kill -TERM $$",
    "is outlived": f"echo go; {GATE}; (read _ <late; echo late) & exit 0",
}


def read_all(fd):
    received = b""
    # A terminal ends in an error.
    with contextlib.suppress(OSError):
        while chunk := os.read(fd, 65536):
            received += chunk
    return received


def outcome(wrapper, script, sink, kill):
    """The bytes that arrived, and the command's own status as the shell above it saw it."""
    for name in ("waiting", "status", "gate", "late"):
        Path(name).unlink(missing_ok=True)
    os.mkfifo("gate")
    os.mkfifo("late")
    if sink == "a terminal":
        reader, writer = pty.openpty()
    elif sink in ("a file", "/dev/full"):
        reader, writer = (
            None,
            os.open("out" if sink == "a file" else sink, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
        )
    else:
        reader, writer = os.pipe()
    # It ends when the command and all that it started have.
    family, held = os.pipe()
    command = ["bash", "-c", 'bash -c "$0"; s=$?; echo $s >status; exit $s', script]
    process = subprocess.Popen(
        [*wrapper, *command], stdout=writer, stderr=subprocess.DEVNULL, pass_fds=[held]
    )
    os.close(writer)
    os.close(held)
    wait_until(Path("waiting").exists)
    received = b""
    if sink == "a reader that leaves":
        received = os.read(reader, 3)
        os.close(reader)
        reader = None
        wait_until(lambda: not relays())
    if kill and wrapper:
        process.kill()
        process.wait()
    Path("gate").write_text("\n")
    if "late" in script:
        process.wait(PATIENCE_SEC)
        Path("late").write_text("\n")
    if reader is not None:
        received = read_all(reader)
        os.close(reader)
    read_all(family)
    os.close(family)
    status = int(Path("status").read_text())
    assert process.wait(PATIENCE_SEC) == (-signal.SIGKILL if kill and wrapper else status)
    if sink == "a file":
        wait_until(lambda: not relays())
        received = Path("out").read_bytes()
    return received, status


def relays():
    """Those of this test that still carry a stdout."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            ours = os.environ["TMPDIR"].encode() in (folder / "environ").read_bytes()
            if ours and b"--be-output-relay" in (folder / "cmdline").read_bytes():
                found += [folder] if os.readlink(folder / "fd/1") != "/dev/null" else []
    return found


@pytest.mark.parametrize("sink", ["a file", "a pipe", "a terminal", "/dev/full", "a reader that leaves"])
@pytest.mark.parametrize("kill", [False, True], ids=["whole", "wattlap killed"])
def test_the_bytes_and_the_status_are_the_same_bare_and_wrapped(sink, kill):
    for name, script in PROGRAMS.items():
        bare = outcome([], script, sink, kill)
        for how, wrapper in WRAPPERS.items():
            assert outcome(wrapper, script, sink, kill) == bare, (name, how)


def test_a_flood_loses_no_byte_when_wattlap_is_killed_in_the_middle_of_it():
    process = subprocess.Popen([*WRAPPERS["markers"], "seq", "1500000"], stdout=subprocess.PIPE)
    start = process.stdout.read(3_000_000)
    process.kill()
    assert start + process.stdout.read() == execute("seq", "1500000", text=False).stdout


def test_a_write_that_fails_costs_only_its_bytes_and_is_reported():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with open("out", "w") as out:
        script = "echo go; yes x | head -c 3000000; echo 7"
        result = execute(*WRAPPERS["markers"], "sh", "-ec", script, stdout=out, preexec_fn=limit_files)
    report = read_report()
    assert (result.returncode, Path("out").stat().st_size, report["work"]) == (0, 100_000, {"n": 7})
    assert "output_lost" in codes(report)


def test_a_stream_that_cannot_be_watched_gives_no_figure():
    with open("/dev/full", "w") as full:
        script = "echo go >&2; wattlap-sim load --no-marks --duration 0.1 >/dev/null; echo 7 >&2"
        execute(*on_node("--gpus 1"), *WRAPPERS["markers"], "sh", "-c", script, stdout=full)
    report = read_report()
    assert (report["energy_j"], "output_unread" in codes(report)) == (None, True)


def test_a_stopped_wattlap_does_not_stall_the_command():
    live = LiveRound("--work", r"n=(\d+)$", script="read _; seq 500000; echo end; read _; exit 0")
    os.kill(live.pid, signal.SIGSTOP)
    live.process.stdin.write("\n")
    live.process.stdin.flush()
    while live.read_line() != "end":
        pass
    os.kill(live.pid, signal.SIGCONT)
    assert "output_unread" in codes(live.finish())


def test_twenty_rounds_at_once_leave_twenty_whole_reports():
    os.mkfifo("gate")
    gate = os.open("gate", os.O_RDWR)
    words = [WATTLAP, "run", "-q", "--label"]
    command = ["--", "sh", "-c", "exec 3<gate; echo; read _ <&3; exit 0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    rounds = [subprocess.Popen([*words, str(number), *command], **pipes) for number in range(20)]
    for each in rounds:
        assert each.stdout.readline() == "\n"
    os.close(gate)
    said = [each.communicate(timeout=PATIENCE_SEC)[1] for each in rounds]
    labels = {path.name: int(read_report(path)["label"]) for path in Path().glob("gpu_power*")}
    assert sorted(labels.values()) == list(range(20))
    for name, label in labels.items():
        assert (f"wrote {name}, because another round" in said[label]) == (name != "gpu_power.json")
    assert not list(Path().glob(".*"))
    assert execute(*words, "again", "--", "true").returncode == 0
    assert read_report()["label"] == "again"


@pytest.mark.parametrize("option", [("-o", "gpu_power.json"), ("-o", "link.json"), ("--samples", "s.csv")])
def test_a_typed_name_that_another_round_is_writing_is_refused_before_the_command_starts(option):
    live = LiveRound("--label", "first", "--samples", "s.csv")
    os.symlink("gpu_power.json", "link.json")
    result = execute(WATTLAP, "run", *option, "--", "touch", "started")
    assert (result.returncode, Path("started").exists()) == (125, False)
    assert "another round is writing" in result.stderr
    assert live.finish()["label"] == "first"
    assert [path.name for path in Path().glob("gpu_power*")] == ["gpu_power.json"]


def test_the_name_of_a_killed_round_is_free_again():
    live = LiveRound()
    live.process.kill()
    live.finish(expect=-signal.SIGKILL, path=None)
    assert execute(WATTLAP, "run", "--label", "next", "-o", "gpu_power.json", "--", "true").returncode == 0
    assert (read_report()["label"], list(Path().glob(".*"))) == ("next", [])


def test_a_flood_of_marks_is_held_back_and_fails_nothing():
    """Its source hangs, so each mark would wait in memory for its counters."""
    live = LiveRound("--source", "amd-smi", "--query-timeout", "1h", before=on_node("--gpus 1"))
    live.sim("set", "--fault", "hang:counters")

    def answer():
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(live.socket)
            client.sendall(b'{"phase": "measured", "wait": false}\n')
            return client.recv(100)

    answers = [answer() for _ in range(2100)]
    assert (answers[0], answers[-1].startswith(b"error")) == (b"ok\n", True)
    assert execute(WATTLAP, "mark", "measured", env=live.env).returncode == 0


def test_a_round_keeps_its_name_when_its_command_empties_the_folder():
    live = LiveRound()
    Path(".gpu_power.json.lock").unlink()
    assert execute(WATTLAP, "run", "-o", "gpu_power.json", "--", "true").returncode == 125
    live.finish()


@pytest.mark.parametrize("keyboard", ["0", "os.open(os.ttyname(2), os.O_RDONLY)"], ids=["curses", "a pager"])
def test_a_program_that_takes_over_the_terminal_gets_its_keys(keyboard):
    program = f"import os, tty; fd = {keyboard}; tty.setcbreak(1); print('?'); exit(os.read(fd, 1)[0])"
    ours, theirs = pty.openpty()
    words = [*WRAPPERS["markers"], sys.executable, "-c", program]
    process = subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs)
    while b"?" not in os.read(ours, 4096):
        pass
    os.write(ours, b"q")
    assert process.wait(PATIENCE_SEC) == ord("q")


@pytest.mark.parametrize(
    ("output", "count"),
    [
        (r"\r10 images\r   \rlog\n\r10 images\r20 images\r   \rlog\n\r20 images\r30 images\n5 images\n", 35),
        (r"\0337 10 images\0338 20 images\0338 30 images\n", 30),
        (r"1 281 167 images\n", None),
        (r"step 100 128 images\n", 128),
        (r"images: 1.3 million\n", None),
    ],
)
def test_a_count_is_what_stays_on_the_screen(output, count):
    pattern = r"images=images: ([\d.]+)" if ":" in output else r"images=(\d+) images"
    execute(WATTLAP, "run", "--work", pattern, "--", "printf", output)
    assert read_report()["work"].get("images") == count


@pytest.mark.parametrize(
    "words", ["--work failed_requests=90 -- true", "-- wattlap mark measured --work failed_requests=90"]
)
def test_failed_requests_are_no_work_however_they_are_told(words):
    execute(WATTLAP, "run", *words.split())
    assert (read_report()["work"], read_report()["failed_requests"]) == ({}, 90)
