"""What a killed writer leaves in the state folder, and which of it is believed."""

import json
import os
from pathlib import Path

import pytest
from harness import WATTLAP, read_report, wait_until, wattlap
from sim_node import node_for, on_every_source

# As the first release wrote it. Later ones must go on restoring from this, so never bring it up to date.
FORMAT_1 = """{"boot_id":"BOOT","card":{"dies":["ADDRESS"],"number":0,"uuid":null},"format":1,
"saved":{"clock_level":"manual","power_cap_w":900.0,"sclk":{"least_mhz":600.0,"most_mhz":1800.0}},
"source":{"amd_smi":null,"nvml_library":"libnvidia-ml.so.1","source":"sysfs","sysfs_root":"ROOT"}}
"""
THIS_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
RESTORED = {"power_cap_w": 900, "level": "manual", "sclk_min_mhz": 600, "sclk_max_mhz": 1800}


def leave_journal(node, boot=THIS_BOOT):
    address = node.folder.resolve().name
    path = node.state_dir / f"{address}.journal"
    text = FORMAT_1.replace("BOOT", boot).replace("ADDRESS", address)
    path.write_text(text.replace("ROOT", node.env["WATTLAP_SYSFS_ROOT"]))
    path.chmod(0o644)
    return path


@on_every_source
def test_restore_puts_back_what_two_kills_left(source):
    node = node_for(source)
    before = node.settings()
    node.kill_both(node.hold("--power-cap 700 --sclk-limit 1500"))
    assert (node.each("power_cap_w"), len(node.journals())) == ([700, 700], 2)
    result = node.wattlap("restore")
    assert (result.returncode, result.stdout.count("put back a cap of 1100 W")) == (0, 2), result.stderr
    assert (node.settings(), node.journals()) == (before, [])
    assert node.wattlap("restore").stdout == "There is nothing to restore.\n"


@on_every_source
def test_the_next_writer_restores_what_was_there_before_the_killed_one(source):
    node = node_for(source)
    before = node.settings()
    node.kill_both(node.hold("--power-cap 700 --sclk-limit 1500"))
    live = node.hold("--power-cap 800")
    assert (node.each("power_cap_w"), node.each("sclk_max_mhz")) == ([800, 800], [2400, 2400])
    assert live.finish()["applied"]["power_cap_w"]["before"] == {"0": 1100, "1": 1100}
    assert "a run that was killed" in live.stderr
    assert (node.settings(), node.journals()) == (before, [])


def test_the_journal_is_written_before_the_card():
    node = node_for("sysfs", "--fault hang:set")
    words = [WATTLAP, "run", "--power-cap", "700", "-o", Path("gpu_power.json").resolve(), "--", "true"]
    with node.start(*words) as process:
        wait_until(lambda: len(node.journals()) == 2)
        saved = [json.loads(path.read_text())["saved"] for path in node.journals()]
        writes = node.each("writes")
        node.set("--fault", "clear")
    assert (saved, writes, process.returncode) == ([{"power_cap_w": 1100}] * 2, [0, 0], 0)


def test_a_journal_of_format_1_restores():
    node = node_for("sysfs")
    leave_journal(node)
    result = node.wattlap("restore --json")
    assert [entry["done"] for entry in json.loads(result.stdout)["journals"]] == [True]
    assert (node.changed(0), node.changed(1), node.journals()) == (RESTORED, {"power_cap_w": 1100}, [])


def test_a_journal_from_before_a_reboot_is_dropped():
    node = node_for("sysfs")
    leave_journal(node, boot="another")
    result = node.wattlap("restore")
    assert (result.returncode, "before a reboot" in result.stdout) == (0, True)
    assert (node.each("writes"), node.journals()) == ([0, 0], [])
    leave_journal(node, boot="another")
    assert node.wattlap("run --power-cap 700", "true").returncode == 0
    assert read_report()["applied"]["power_cap_w"]["before"]["0"] == 1100
    assert (node.changed(), node.journals()) == ({"power_cap_w": 1100}, [])


def give_away(path):
    try:
        os.chown(path, 65534 if os.geteuid() == 0 else 0, -1)
    except OSError:
        pytest.skip("only root can give a file to another user")


def rewrite(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


SPOILED = {
    "world-writable": (lambda path: path.chmod(0o646), "another user could have written"),
    "group-writable": (lambda path: path.chmod(0o664), "another user could have written"),
    "other-owner": (give_away, "another user could have written"),
    "symlink": (lambda path: path.symlink_to(path.rename(path.with_name("real"))), "another user"),
    "hard-link": (lambda path: os.link(path, path.with_name("second")), "another user"),
    "cut-short": (lambda path: os.truncate(path, 100), "is damaged"),
    "wrong-type": (rewrite("900.0", '"900"'), "is damaged"),
    "another-cards": (rewrite('["0000:', '["0001:'), "is damaged"),
    "later-format": (rewrite('"format":1', '"format":2'), "needs a later wattlap"),
    "open-folder": (lambda path: path.parent.chmod(0o777), "chmod go-w"),
    "others-folder": (lambda path: give_away(path.parent), "belongs to another user"),
}


@pytest.mark.parametrize("how", SPOILED)
def test_a_journal_that_cannot_be_believed_is_refused_and_kept(how):
    spoil, cause = SPOILED[how]
    node = node_for("sysfs")
    spoil(path := leave_journal(node))
    result = node.wattlap("restore")
    # A folder that cannot be used is bad input, since no journal in it is even looked at.
    assert (result.returncode, cause in result.stderr) == (2 if "folder" in how else 1, True), result.stderr
    assert cause in node.refusal("run --power-cap 700")
    assert (node.each("writes"), node.journals()) == ([0, 0], [path])


def test_one_bad_journal_does_not_keep_the_others_from_restoring():
    node = node_for("sysfs")
    node.kill_both(node.hold("--power-cap 700"))
    node.journals()[0].write_text("{")
    assert (node.wattlap("restore").returncode, sorted(node.each("power_cap_w"))) == (1, [700, 1100])


def test_with_nothing_to_restore_no_folder_is_made():
    result = wattlap("restore", "--state-dir", "state")
    assert (result.returncode, Path("state").exists()) == (0, False)


def test_doctor_reports_a_journal():
    node = node_for("sysfs")
    assert "wattlap restore" not in node.wattlap("doctor").stdout
    leave_journal(node)
    assert "wattlap restore" in node.wattlap("doctor").stdout
