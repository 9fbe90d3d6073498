"""Putting cards back when a write fails for a while, or amd-smi misleads."""

import os
import signal
import time
from pathlib import Path

from harness import codes, read_report, wait_until, wattlap
from sim_node import Node


def wrapped_amd_smi(node, script):
    """The simulator's amd-smi, as $smi, behind a script."""
    path = Path("smi").resolve()
    path.write_text(f"#!/bin/sh\nsmi={node.env['WATTLAP_AMD_SMI']}\n{script}\n")
    path.chmod(0o755)
    return f"--amd-smi {path}"


def test_a_restore_that_fails_once_is_tried_again():
    node = Node("--cap 900", gpus=1)
    smi = wrapped_amd_smi(node, '[ "$1" = set ] && rm once 2>/dev/null && kill $$\nexec $smi "$@"')
    assert node.wattlap(f"run --source amd-smi {smi} --power-cap 700", "touch", "once").returncode == 0
    assert not Path("once").exists()
    assert (node.each("power_cap_w"), read_report()["applied"]["restored"]) == ([900], True)


def test_limits_come_from_the_driver_where_amd_smi_shows_the_hardwares_top():
    node = Node("--sclk-limit 2000", gpus=1)
    smi = wrapped_amd_smi(node, """$smi "$@" | sed -E 's/"value": (1000|2000),/"value": 2400,/'""")
    assert node.wattlap(f"run --source amd-smi {smi} --sclk-limit 1000", "true").returncode == 0
    assert (node.each("sclk_max_mhz"), node.each("level")) == ([2000], ["manual"])


def test_a_limit_that_is_in_force_already_is_granted():
    node = Node("--faces amd-smi", gpus=1)
    assert node.wattlap("run --sclk-limit 2400", "true").returncode == 0
    assert node.changed() == {}


def test_a_round_that_was_stopped_inside_a_window_is_not_used():
    live = Node(gpus=1).hold("--source sysfs --gpus 0", preexec_fn=os.setpgrp)
    os.kill(live.pid, signal.SIGTSTP)
    os.waitid(os.P_PID, live.pid, os.WSTOPPED)
    time.sleep(0.3)  # The pause itself.
    os.kill(live.pid, signal.SIGCONT)
    wait_until(lambda: ") T" not in Path(f"/proc/{live.command_pid}/stat").read_text())
    assert "suspended" in codes(live.finish())
    result = wattlap("check", "gpu_power.json", "--max-power-w", "9999")
    assert (result.returncode, "stopped inside a window" in result.stdout) == (3, True)
