"""Real launchers, each in a network of its own that has nothing but loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PATIENCE_SEC, execute, wait_until

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
HOST = "localhost"
# Slurm's address look-ups fail while 127.0.0.1 is the only address.
SET_UP_NETWORK = f"ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname {HOST}"
SLURM_CONF = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:4
PartitionName=main Nodes=n1 Default=YES State=UP
"""


def private_network(*needed):
    """The words that put a command in a new network. Skips the test where that or a program is lacking."""
    for name in ("unshare", "ip", "hostname", *needed):
        if not shutil.which(name, path=SYSTEM_PATH):
            pytest.skip(f"{name} is not installed")
    as_root = ["--map-root-user"] if os.geteuid() else []
    script = f'(PATH={SYSTEM_PATH}; {SET_UP_NETWORK}) && exec "$@"'
    words = ["unshare", *as_root, "--net", "--uts", "sh", "-c", script, "sh"]
    if execute(*words, "true").returncode != 0:
        pytest.skip("no private network namespace can be made")
    return words


@contextlib.contextmanager
def daemon(folder, *words):
    with open(folder / "daemons.log", "a") as log:
        process = subprocess.Popen(
            words, env={"PATH": SYSTEM_PATH}, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SEC)
        finally:
            process.kill()


@contextlib.contextmanager
def slurm_node(more_settings=""):
    """One node with four GPUs to allocate. Yields the words that put a client beside it."""
    if os.geteuid() != 0:
        pytest.skip("slurmd needs root")
    network = private_network("nsenter", "mungekey", "munged", "slurmctld", "slurmd", "sinfo", "srun")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wattlap-slurm-", dir="/tmp")))
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder) + more_settings)
        (folder / "gres.conf").write_text(f"NodeName=n1 Name=gpu File={folder}/gpu[0-3]\n")
        for gpu, device in enumerate(("null", "zero", "full", "urandom")):
            (folder / f"gpu{gpu}").symlink_to(f"/dev/{device}")
        made = execute("mungekey", "-c", "-k", folder / "munge.key", env={"PATH": SYSTEM_PATH})
        assert made.returncode == 0, made.stderr
        daemons = []

        def start(*words):
            daemons.append(stack.enter_context(daemon(folder, *words)))

        def alive():
            assert all(process.poll() is None for process in daemons), (folder / "daemons.log").read_text()
            return True

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start(*network, "munged", "-F", f"--socket={folder}/munge.sock", *files)
        wait_until(lambda: alive() and (folder / "munge.sock").exists())
        inside = ["nsenter", f"--target={daemons[0].pid}", "--net", "--uts"]
        inside += ["env", f"SLURM_CONF={folder}/slurm.conf"]
        start(*inside, "slurmctld", "-D", "-c")
        start(*inside, "slurmd", "-D", "-N", "n1")
        wait_until(lambda: alive() and execute(*inside, "sinfo", "-ho%T").stdout.strip() == "idle")
        yield inside
