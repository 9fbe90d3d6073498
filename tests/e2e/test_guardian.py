"""The guardian's locks, and what happens when it or its owner is killed."""

import os
import signal

import pytest
from harness import BUILD_DIR, codes, execute, message, read_report, wait_until
from sim_node import Node, node_for, on_every_source

HELD = "--power-cap 700 --sclk-limit 1500"


def replace_guardian(node):
    """Kills it, and waits until the next one has the locks."""
    (first,) = node.guardians()
    for lock in (locks := list(node.state_dir.glob("*.lock"))):
        lock.write_text("")
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: all(lock.read_text() for lock in locks))


@pytest.mark.threaded
def test_a_second_writer_is_refused_with_the_holders_pid_while_readers_go_on():
    node = Node("--cap 1100")
    live = node.hold("--source sysfs --gpus 1 --power-cap 700")
    for source in ("sysfs", "amd-smi"):
        assert f"card 1 is held by process {live.pid}" in node.refusal(
            f"run --source {source} --power-cap 800"
        )
    assert node.wattlap("run --source sysfs -o reader.json", "true").returncode == 0
    assert read_report("reader.json")["per_gpu"]["1"]["power_cap_w"] == 700
    assert node.wattlap("run --source sysfs --gpus 0 --power-cap 800 -o other.json", "true").returncode == 0
    restore = node.wattlap("restore")
    assert (restore.returncode, node.each("power_cap_w")) == (1, [1100, 700])
    assert f"process {live.pid}" in restore.stderr
    assert "setting_not_held" not in codes(live.finish())


@on_every_source
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["wattlap", "group"])
def test_the_guardian_restores_when_its_owner_is_killed(source, kill):
    node = node_for(source)
    before = node.settings()
    live = node.hold(HELD, start_new_session=True)
    kill(live.pid, signal.SIGKILL)
    # The guardian has the same stderr, so this waits for it too.
    live.finish(expect=-signal.SIGKILL, path=None)
    assert (node.settings(), node.journals()) == (before, [])


@pytest.mark.threaded
@on_every_source
def test_a_killed_guardian_is_replaced_and_the_round_goes_on(source):
    node = node_for(source)
    before = node.settings()
    live = node.hold(HELD)
    held = node.get()
    replace_guardian(node)
    assert node.get() == held
    report = live.finish()
    assert codes(report) & {"guardian_replaced", "setting_not_held"} == {"guardian_replaced"}
    assert (node.settings(), node.journals(), report["applied"]["restored"]) == (before, [], True)


def test_the_replacement_restores_when_wattlap_is_killed_next():
    node = node_for("nvml")
    before = node.settings()
    live = node.hold(HELD)
    replace_guardian(node)
    os.kill(live.pid, signal.SIGKILL)
    live.finish(expect=-signal.SIGKILL, path=None)
    assert (node.settings(), node.journals()) == (before, [])


@pytest.mark.threaded
@on_every_source
def test_a_guardian_that_is_told_to_stop_restores_at_once(source):
    node = node_for(source)
    before = node.settings()
    live = node.hold(HELD)
    os.kill(node.guardians()[0], signal.SIGTERM)
    wait_until(lambda: not node.guardians())
    assert (node.settings(), node.journals()) == (before, [])
    assert "told to stop" in message(live.finish(), "setting_not_held")
    assert node.settings() == before


def test_the_guardian_takes_no_arguments():
    result = execute(BUILD_DIR / "bin/wattlap-guardian", "sh")
    assert (result.returncode, result.stdout, "takes no arguments" in result.stderr) == (2, "", True)


@pytest.mark.parametrize(("mount", "warns"), [("-t tmpfs -o mode=755 none", True), ("--bind host", False)])
def test_a_container_is_warned_of_unless_the_state_folder_outlives_it(mount, warns):
    script = f'mkdir -p -m 755 host state && mount {mount} state && exec "$@"'
    container = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if execute(*container, "true").returncode != 0:
        pytest.skip("no private mount namespace can be made")
    node = node_for("sysfs")
    node.env["container"] = "podman"
    live = node.hold("--power-cap 700 --state-dir state", before=container)
    live.finish()
    assert ("goes with this container" in live.stderr) == warns
