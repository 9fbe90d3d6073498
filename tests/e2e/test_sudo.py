"""`--sudo`, through the real sudo.

The sudoers file, /run and the system's amd-smi are the test's own, mounted in a private namespace, so nothing
on the machine changes. wattlap runs there as the user `nobody`.
"""

import os
import pty
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import SYSTEM_PATH
from harness import BUILD_DIR, PATIENCE_SEC, SIM, execute, on_node, read_report, wait_until
from sim_node import Node
from simulated import SAMPLED, UNTIL_SAMPLED

# The build may lie where only root can go.
PROGRAMS = "/run/programs"
SIMULATOR = "/run/simulator"
# The rule is the one in docs/settings.md. With !env_reset, what the caller sets reaches the guardian.
SUDOERS = f"""\
Defaults !fqdn, !syslog, !env_reset, use_pty, logfile=/run/sudo.log, loglinelen=0
nobody ALL=(root) NOPASSWD: {PROGRAMS}/wattlap-guardian ""
"""
SET_UP = f"""
set -e
hostname localhost
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o mode=755 none /usr/local/sbin
mkdir {PROGRAMS} {SIMULATOR}
mount --bind "$1" {PROGRAMS}
mount --bind "$2" {SIMULATOR}
mount --bind sudoers /etc/sudoers
shift 2
exec "$@"
"""
AMD_SMI = """#!/bin/sh
echo "$(id -u) $1 ${{CALLERS_MARK:-clean}}" >> {log}
WATTLAP_SIM_NODE={node} exec {node}/bin/amd-smi "$@"
"""


class SudoNode(Node):
    """Has two amd-smi programs, the system's and the caller's, each of which logs who ran it."""

    def __init__(self):
        needed = ("sudo", "unshare", "nsenter", "setpriv", "setsid", "hostname")
        if missing := [name for name in needed if not shutil.which(name, path=SYSTEM_PATH)]:
            pytest.skip(f"{missing[0]} is not installed")
        if os.geteuid() != 0:
            pytest.skip("only root can give sudo another sudoers file")
        Path("sudoers").write_text(SUDOERS)
        Path("sudoers").chmod(0o440)
        folders = BUILD_DIR / "bin", Path(SIM).parent
        private = ["unshare", "--mount", "--uts", "--net", "sh", "-c", SET_UP, "sh", *folders]
        nobody = pwd.getpwnam("nobody")
        self.uid = nobody.pw_uid
        as_nobody = ["setpriv", f"--reuid={self.uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        probe = execute(*private, *as_nobody, "sudo", "-n", "-l")
        if probe.returncode != 0:
            pytest.skip(f"sudo cannot be run in a private namespace: {probe.stderr.strip()}")

        options = on_node("--gpus 2 --faces amd-smi --cap 1100")[1:]
        self.boot([*private, *as_nobody, f"{SIMULATOR}/wattlap-sim", *options])
        root = Path(f"/proc/{self.host.pid}/root")
        self.state_dir, self.sudo_log = root / "run/wattlap", root / "run/sudo.log"
        for name, path in (("system", root / "usr/local/sbin/amd-smi"), ("caller", Path("amd-smi"))):
            log = Path(f"{name}.log").resolve()
            log.touch()
            log.chmod(0o666)
            path.write_text(AMD_SMI.format(log=log, node=self.env["WATTLAP_SIM_NODE"]))
            path.chmod(0o755)
        self.env |= {"WATTLAP_AMD_SMI": f"{Path.cwd()}/amd-smi", "CALLERS_MARK": "callers"}
        self.env["PATH"] = f"{Path.cwd()}:{PROGRAMS}:{SIMULATOR}:/usr/bin:/bin"
        enter = ["nsenter", f"--target={self.host.pid}", "--mount", "--uts", "--net", "--wd"]
        self.program = [*enter, *as_nobody, f"{PROGRAMS}/wattlap"]

    def wattlap(self, words, *command):
        return execute(*self.program, *words.split(), *(("--", *command) if command else ()), env=self.env)

    def hold(self, options, terminal=False):
        """The round lasts until wattlap is killed."""
        script = "touch began; exec sleep 999"
        words = [*self.program, "run", *options.split(), "--", "sh", "-c", script]
        # The test keeps both ends of the terminal open, or it would hang up.
        stream = pty.openpty()[1] if terminal else subprocess.DEVNULL
        session = ["setsid", "--ctty"] if terminal else ["setsid"]
        process = subprocess.Popen(
            [*session, *words], env=self.env, stdin=stream, stdout=stream, stderr=stream
        )
        wait_until(lambda: Path("began").exists() or process.poll() is not None)
        assert self.each("power_cap_w") == [700, 700]
        return process


@pytest.fixture
def node(isolated, monkeypatch):
    monkeypatch.chdir(isolated)
    # `nobody` cannot reach the usual log, so a sanitizer's finding shows in the exit status.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        monkeypatch.delenv(name)
    return SudoNode()


def calls(name):
    return {tuple(line.split()) for line in Path(f"{name}.log").read_text().splitlines()}


def test_a_sweep_runs_sudo_once_and_never_its_benchmark_as_root(node):
    result = node.wattlap(
        f"sweep --sudo --power-cap 700,900 {SAMPLED}", "sh", "-c", f"id -u; {UNTIL_SAMPLED}"
    )
    assert (result.returncode, result.stdout) == (0, f"{node.uid}\n" * 2), result.stderr
    assert node.sudo_log.read_text().count("COMMAND=") == 1
    assert read_report("out/gpu_power.900W.1.json")["per_gpu"]["0"]["power_cap_w"] == 900
    assert {path.stat().st_uid for path in Path("out").iterdir()} == {node.uid}
    assert (node.each("power_cap_w"), node.journals()) == ([1100, 1100], [])


def test_the_guardian_takes_no_path_program_or_variable_from_its_caller(node):
    result = node.wattlap(f"run --sudo --power-cap 700 --state-dir {Path.cwd()}/mine", "ls", "/run/wattlap")
    assert (result.returncode, result.stdout.count(".journal")) == (0, 2), result.stderr
    assert ("its journal is in /run/wattlap" in result.stderr, Path("mine").exists()) == (True, False)
    assert {uid for uid, _, _ in calls("caller")} == {str(node.uid)}
    assert "set" not in {command for _, command, _ in calls("caller")}
    assert {(uid, mark) for uid, _, mark in calls("system")} == {("0", "clean")}


def test_without_sudo_the_remedy_is_named(node):
    assert "add --sudo" in node.refusal("run --power-cap 700 --state-dir /run/wattlap")


def test_a_user_whom_sudo_refuses_is_told_what_it_must_allow(node):
    Path("sudoers").write_text(
        SUDOERS.replace("wattlap-guardian", "other").replace("!fqdn", "!fqdn, !authenticate")
    )
    assert f"it must allow {PROGRAMS}/wattlap-guardian" in node.refusal("run --sudo --power-cap 700")


@pytest.mark.parametrize("terminal", [False, True], ids=["batch", "terminal"])
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["wattlap", "group"])
def test_the_guardian_outlives_its_owner(node, kill, terminal):
    process = node.hold("--sudo --power-cap 700", terminal)
    kill(process.pid, signal.SIGKILL)
    process.wait(PATIENCE_SEC)
    wait_until(lambda: not node.journals())
    assert node.each("power_cap_w") == [1100, 1100]


def test_restore_takes_sudo_too(node):
    process = node.hold("--sudo --power-cap 700")
    os.kill(process.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    (guardian,) = node.guardians()
    os.kill(guardian, signal.SIGKILL)
    process.kill()
    process.wait(PATIENCE_SEC)
    refused = node.wattlap("restore --state-dir /run/wattlap")
    assert ("add --sudo" in refused.stderr, node.each("power_cap_w")) == (True, [700, 700])
    result = node.wattlap("restore --sudo")
    assert (result.returncode, node.each("power_cap_w")) == (0, [1100, 1100]), result.stderr
    assert {uid for uid, _, _ in calls("caller")} == {str(node.uid)}
