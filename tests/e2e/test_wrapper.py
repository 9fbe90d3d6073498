"""The command must not be able to tell that it is wrapped."""

import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    PATIENCE_SEC,
    WATTLAP,
    LiveRound,
    codes,
    execute,
    processes_marked,
    read_report,
    wait_until,
    wattlap,
)

pytestmark = [pytest.mark.threaded, pytest.mark.usefixtures("smi")]

# Prints each signal that it gets, and ends at SIGALRM. wattlap passes signals on in order, so by then
# a second copy of an earlier one would have shown.
COUNTER = """
import signal
watched = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print("ready", flush=True)
while (number := signal.sigwait(watched)) != signal.SIGALRM:
    print(number.name, flush=True)
"""


def counting_round(**popen):
    Path("counter.py").write_text(COUNTER)
    live = LiveRound(script=f"exec {sys.executable} counter.py", start_new_session=True, **popen)
    assert live.read_line() == "ready"
    return live


def test_streams_pass_through_untouched():
    data = bytes(range(256)) * 1000
    result = wattlap("run", "--quiet", "--", "sh", "-c", "cat; echo mine >&2", input=data, text=False)
    assert (result.returncode, result.stdout) == (0, data)
    assert result.stderr.startswith(b"mine\n")


def test_the_command_inherits_just_what_it_would_without_wattlap():
    probe = ["sh", "-c", "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)|Umask' /proc/self/status; env | sort"]
    launcher = ["bash", "-c", 'trap "" HUP CHLD; exec 7</dev/null 0<&-; exec "$@"', "launcher"]
    plain = execute(*launcher, *probe).stdout.splitlines()
    wrapped = execute(*launcher, WATTLAP, "run", "--", *probe).stdout.splitlines()
    assert [line for line in wrapped if not line.startswith("WATTLAP_SOCKET=")] == plain
    assert read_report()["exit_code"] == 0


def test_the_commands_own_options_are_left_alone():
    for dashes in (["--"], []):
        result = wattlap("run", "--label", "a", *dashes, "echo", "--label", "b", "--help", "--", "-o")
        assert (result.stdout, read_report()["label"]) == ("--label b --help -- -o\n", "a")


@pytest.mark.parametrize("status", [0, 1, 22, 125, 255])
def test_the_exit_status_is_the_commands(status):
    assert wattlap("run", "--", "sh", "-c", f"exit {status}").returncode == status
    assert (read_report()["exit_code"], read_report()["aborted"]) == (status, False)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE, signal.SIGSEGV])
def test_wattlap_dies_by_the_commands_signal(number):
    assert wattlap("run", "--", "sh", "-c", f"ulimit -c 0; kill -{number.value} $$").returncode == -number
    assert (read_report()["exit_code"], read_report()["aborted"]) == (128 + number, True)


def test_a_command_that_cannot_start_is_126_or_127():
    Path("plain").write_text("not a program")
    for command, status in [("./plain", 126), ("no-such-program", 127)]:
        result = wattlap("run", "--", command)
        assert (result.returncode, read_report()["exit_code"], codes(read_report())) == (
            status,
            status,
            {"not_started"},
        )
        assert command in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(number, send, isolated):
    live = counting_round()
    send(live.pid, number)
    assert live.read_line() == number.name
    os.kill(live.pid, signal.SIGALRM)
    report = live.wait()
    assert (live.stdout, live.status, report["aborted"]) == ("", 0, number != signal.SIGUSR1)
    assert (processes_marked(isolated), os.listdir(isolated)) == ([], [])


def test_a_signal_to_stop_ends_the_whole_job(isolated):
    live = LiveRound(script="sleep 600 & (trap '' TERM; echo ready; exec sleep 600) & wait")
    assert live.read_line() == "ready"
    os.kill(live.pid, signal.SIGTERM)
    report = live.wait()
    assert (live.status, report["aborted"], processes_marked(isolated)) == (-signal.SIGTERM, True, [])


def test_what_a_script_leaves_running_on_purpose_is_spared(isolated):
    result = wattlap("run", "--", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
    assert processes_marked(isolated) == [int(result.stdout)]


def test_a_hangup_is_no_abort_under_nohup():
    live = LiveRound(before=["nohup"])
    os.kill(live.pid, signal.SIGHUP)
    assert live.finish()["aborted"] is False


def test_a_signal_before_the_command_starts(smi, isolated):
    smi.behave("list", "exec sleep 999")
    process = subprocess.Popen([WATTLAP, "run", "--query-timeout", "1h", "--", "touch", "ran"])
    wait_until(lambda: smi.calls("list"))
    process.terminate()
    assert process.wait(PATIENCE_SEC) == -signal.SIGTERM
    assert (Path("ran").exists(), read_report()["aborted"], processes_marked(isolated)) == (False, True, [])


def test_killing_wattlap_spares_the_command_and_leaves_nothing_else(smi, isolated):
    smi.behave("sample", "exec sleep 999")
    live = LiveRound()
    wait_until(lambda: smi.calls("sample"))
    os.kill(live.pid, signal.SIGKILL)
    wait_until(lambda: processes_marked(isolated) == [live.command_pid])
    assert live.finish(expect=-signal.SIGKILL)["aborted"] is True
    wattlap("run", "--", "true")
    assert os.listdir(isolated) == []


class Terminal:
    """An interactive shell on a terminal of its own."""

    def __init__(self):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], os.environ | {"PS1": "prompt>"})
        self.unread = ""
        self.expect("prompt>")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns what came before `text`."""
        while text not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE_SEC)[0], self.unread
            self.unread += os.read(self.fd, 4096).decode()
        before, self.unread = self.unread.split(text, 1)
        return before


def test_the_terminal_and_job_control_work_as_without_wattlap():
    Path("script").write_text(
        '[ -t 0 ] && [ -t 1 ] && echo on-a-terminal; read -r word; echo "got-$word"; exit 9'
    )
    terminal = Terminal()
    terminal.type("wattlap run -- sh script\n")
    terminal.expect("on-a-terminal")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.expect("prompt>")
    terminal.type("fg\n")
    terminal.expect("sh script")
    terminal.type("hello\n")
    terminal.expect("got-hello")
    terminal.expect("prompt>")
    terminal.type("echo status-$?\n")
    terminal.expect("status-9")


def test_ctrl_c_reaches_the_command_once():
    Path("counter.py").write_text(COUNTER)
    terminal = Terminal()
    terminal.type(f"wattlap run -- {sys.executable} counter.py\n")
    terminal.expect("ready")
    terminal.type("\x03")
    terminal.expect("SIGINT")
    os.kill(os.tcgetpgrp(terminal.fd), signal.SIGALRM)
    assert "SIGINT\r" not in terminal.expect("prompt>")
    assert (read_report()["aborted"], read_report()["query_errors"]) == (True, 0)


def test_a_closed_stderr_does_not_change_the_status():
    reader, writer = os.pipe()
    os.close(reader)
    assert wattlap("run", "--", "sh", "-c", "exit 4", stderr=writer).returncode == 4


def test_attaching_for_a_time():
    assert wattlap("run", "--duration", "200ms", "--interval", "10ms").returncode == 0
    report = read_report()
    assert report["measured_sec"] >= 0.2
    assert (report["command"], report["exit_code"], report["aborted"]) == ([], None, False)


def test_attaching_to_a_process_follows_its_masks_and_its_end(smi):
    smi.answer("list", [{"gpu": n, "node_id": 9 - n} for n in (0, 1)])
    watched = subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=os.environ | {"HIP_VISIBLE_DEVICES": "1"})
    recorder = subprocess.Popen([WATTLAP, "run", "--pid", str(watched.pid), "--interval", "20ms"])
    smi.await_samples()
    watched.communicate()
    assert recorder.wait(PATIENCE_SEC) == 0
    assert (list(read_report()["per_gpu"]), read_report()["avg_power_w"]) == (["0"], 700)


def test_stopping_an_attached_round_leaves_the_process_alone(smi):
    watched = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    recorder = subprocess.Popen([WATTLAP, "run", "--pid", str(watched.pid), "--interval", "20ms"])
    smi.await_samples()
    recorder.terminate()
    assert (recorder.wait(PATIENCE_SEC), watched.poll(), read_report()["aborted"]) == (
        -signal.SIGTERM,
        None,
        True,
    )


def test_a_signal_spares_the_children_that_wattlap_inherited():
    launcher = ["bash", "-c", 'exec > >(cat); exec "$@"', "launcher"]
    live = LiveRound(before=launcher, script="trap 'echo results; exit 0' TERM; echo ready; read _")
    assert live.read_line() == "ready"
    os.kill(live.pid, signal.SIGTERM)
    live.wait()
    assert (live.status, live.stdout) == (0, "results\n")


def test_a_signal_to_stop_reaches_a_nested_timeout(isolated):
    live = LiveRound(script="timeout 600 sh -c 'echo ready; exec sleep 600'; echo never")
    assert live.read_line() == "ready"
    os.kill(live.pid, signal.SIGTERM)
    live.wait()
    assert processes_marked(isolated) == []


def test_being_killed_while_the_cards_are_listed_leaves_no_earlier_report(smi):
    Path("gpu_power.json").write_text("an earlier round")
    smi.behave("list", "exec sleep 999")
    process = subprocess.Popen([WATTLAP, "run", "--", "true"])
    wait_until(lambda: smi.calls("list"))
    process.kill()
    process.wait()
    assert read_report()["aborted"] is True
