"""Real users on one daemon."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from daemon_harness import EVERY_CARD, Daemon, request_line
from harness import WATTLAP, execute, wait_until

ALICE, BOB, CAROL, ADMINS = 61001, 61002, 61003, 61100
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a client as another user")


def identity(uid, groups=()):
    return {"user": uid, "group": uid, "extra_groups": groups, "cwd": "/"}


@pytest.fixture
def daemon():
    daemon = Daemon(options=f"--admin-group {ADMINS}", start=False)
    daemon.job_metrics = False
    daemon.start()
    return daemon


@pytest.fixture
def ask(daemon, isolated):
    program = shutil.copy(WATTLAP, isolated)
    env = {"WATTLAP_DAEMON_SOCKET": daemon.socket}
    return lambda uid, words, groups=(): execute(program, *words.split(), env=env, **identity(uid, groups))


def test_neither_user_reads_or_blocks_the_others_job(daemon, ask):
    for job in ("open", "done"):
        assert ask(ALICE, f"job start {job} --label hers").returncode == 0
    assert ask(ALICE, "job stop done").returncode == 0
    for job in ("open", "done", "absent"):
        for verb in ("show", "stop", "remove"):
            result = ask(BOB, f"job {verb} {job}")
            assert (result.returncode, result.stdout) == (2, "")
            assert f"there is no job '{job}'" in result.stderr
        assert "permission denied" in ask(BOB, f"job show {job} --owner {ALICE}").stderr
    assert json.loads(ask(BOB, "job list --json").stdout) == {"jobs": []}
    assert ask(BOB, "watch --count 1").returncode == 0
    assert daemon.metrics().matching("gpu_job_info") == []

    assert ask(BOB, "job start open --label his --replace").returncode == 0
    daemon.crash_and_restart()
    labels = [json.loads(ask(uid, "job show open --json").stdout)["label"] for uid in (ALICE, BOB)]
    assert labels == ["hers", "his"]
    assert len(json.loads(ask(CAROL, "job list --json", [ADMINS]).stdout)["jobs"]) == 3
    assert daemon.show_job("done")["label"] == "hers"
    assert "--owner" in daemon.refusal("job stop open")
    assert daemon.stop_job("open", f"--owner {BOB}")["label"] == "his"
    folder = (daemon.state / "jobs").stat()
    assert (folder.st_mode & 0o777, folder.st_gid) == (0o750, ADMINS)


def test_a_job_does_not_name_the_processes_of_another_user(daemon, ask):
    daemon.load()
    assert ask(BOB, "job start his").returncode == 0
    daemon.run("job start roots")

    def processes(report):
        return report["per_gpu"]["0"]["processes"]

    (seen,) = wait_until(lambda: processes(json.loads(ask(BOB, "job show his --json").stdout)))
    assert seen["name"] is None
    assert len(wait_until(lambda: processes(daemon.show_job("roots")))) == 1


HOG = """
import socket, sys
held = []
for _ in range(int(sys.argv[2])):
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    client.sendall(sys.argv[3].encode())
    held.append(client)
for client in held:
    client.recv(1)
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def hogs(daemon, users, count, request):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        for uid in users:
            words = [sys.executable, "-Sc", HOG, daemon.socket, str(count), request]
            hog = stack.enter_context(subprocess.Popen(words, **pipes, **identity(uid)))
            assert hog.stdout.readline() == b"\n"
        yield


def test_users_who_hold_every_connection_leave_room_for_another(daemon, ask):
    watching = request_line("readings", cards=EVERY_CARD, interval_sec=3600, since_sec=None, follow=True)
    with hogs(daemon, (ALICE, BOB), 384, watching.decode()):
        assert ask(CAROL, "job start hers").returncode == 0
