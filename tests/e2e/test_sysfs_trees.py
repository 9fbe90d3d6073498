"""sysfs trees that hold still: real captures, and small ones built here."""

import os
import shutil
from pathlib import Path

import pytest
from harness import LiveRound, codes, message, read_report, real_data, wattlap
from reports import as_json
from simulated import await_measured_samples

SYSFS = ["--source", "sysfs", "--sysfs-root", "sys"]
NODES = Path("sys/class/kfd/kfd/topology/nodes")


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"{text}\n")


def add_card(index, address, watts=300):
    device = Path(f"sys/class/drm/card{index}/device")
    put(device / "vendor", "0x1002")
    put(device / "uevent", f"PCI_SLOT_NAME={address}")
    put(device / "hwmon/hwmon7/power1_input", watts * 10**6)
    put(device / "gpu_busy_percent", 90)
    return device


def record_tree(*options, env=None):
    live = LiveRound(*SYSFS, "--samples", "samples.csv", *options, env=env)
    await_measured_samples(3)
    return live.finish()


# Read off each tree's files: power, cap, mean clock (None when asleep), clock limit, activity, address.
REAL_TREES = {
    "rx5700xt": (29, 220, None, 1900, 0, "28"),
    "rx6900xt": (36, 289, 500, 2499, 0.03, "0c"),
    "rx7600s": (1, 95, 1200, 1841, 0, "03"),
    "rx7800xt": (32, 236, 2011, 2660, 0.24, "03"),
    "rx7900xtx": (68, 290, None, 2735, 0.03, "03"),
    "rx9070": (49, 200, 900, None, 0.25, "03"),
    "phoenix": (3.14, None, 800, 2700, 0, "64"),
    "strixpoint": (9.09, None, 848, 2900, 0.03, "c1"),
    "vangogh": (4.06, 15, 200, 1600, 0, "04"),
}


@pytest.mark.parametrize("name", REAL_TREES)
def test_a_real_cards_tree(name):
    folder = real_data("amdgpu") / "sysfs"
    assert set(os.listdir(folder)) == set(REAL_TREES)
    Path("sys/class/kfd").mkdir(parents=True)
    os.symlink(folder.resolve() / name, "sys/class/drm")
    os.symlink(folder.resolve() / name / "kfd", "sys/class/kfd/kfd")
    report = record_tree("--gpus", "0")
    card = report["per_gpu"]["0"]
    figures = [card[field] for field in ("avg_power_w", "power_cap_w", "sclk_mean_mhz", "sclk_max_mhz")]
    assert (*figures, card["stats"]["gpu_busy_fraction"]["mean"], card["bdf"][5:7]) == REAL_TREES[name]
    assert (card["energy_method"], card["power_throttle_fraction"], report["query_errors"]) == (
        "integrated",
        None,
        0,
    )


@pytest.mark.parametrize(
    ("name", "partitions", "first_in_hip_order"),
    [
        ("mi210-x8", [1] * 8, "0000:63"),
        ("mi308x-partitioned", [4] * 8, "0000:0a"),
        ("mi300x-cpx", [7] + [8] * 7, "0000:05"),
    ],
)
def test_a_real_nodes_topology(name, partitions, first_in_hip_order):
    nodes = real_data("amdgpu") / "kfd" / name / "nodes"
    NODES.parent.mkdir(parents=True)
    os.symlink(nodes.resolve(), NODES)
    properties = [
        dict(line.split() for line in path.read_text().splitlines()) for path in nodes.glob("*/properties")
    ]
    slots = {
        f"{int(p['domain']):04x}:{int(p['location_id']) >> 8:02x}:00.0"
        for p in properties
        if p["simd_count"] != "0"
    }
    for index, address in enumerate(sorted(slots, reverse=True)):
        add_card(index, address)
    report = record_tree()
    cards = list(report["per_gpu"].values())
    assert [card["bdf"] for card in cards] == sorted(slots)
    assert (sorted(len(card["partitions"]) for card in cards), report["total_power_w"]) == (partitions, 2400)
    (chosen,) = record_tree(env={"HIP_VISIBLE_DEVICES": "0"})["per_gpu"].values()
    assert chosen["bdf"].startswith(first_in_hip_order)


def test_a_container_keeps_only_the_cards_whose_node_it_can_read():
    for index, bus in enumerate((0x21, 0x11, 0x31)):
        add_card(8 * index, f"0000:{bus:02x}:00.0", watts=bus)
    put("sys/class/drm/card0-DP-1/device/vendor", "0x1002")
    put("sys/class/drm/card30/device/vendor", "0x10de")
    assert [card["avg_power_w"] for card in record_tree()["per_gpu"].values()] == [0x11, 0x21, 0x31]

    put(NODES / "3/properties", f"simd_count 1024\nlocation_id {0x31 << 8}\ndomain 0")
    (NODES / "2/properties").mkdir(parents=True)  # Reading it fails, as it does when the cgroup denies it.
    assert {gpu: card["avg_power_w"] for gpu, card in record_tree()["per_gpu"].items()} == {"0": 0x31}


def test_a_suspended_card_is_never_read_and_blocks_nothing():
    add_card(0, "0000:03:00.0")
    asleep = add_card(1, "0000:04:00.0")
    put(asleep / "power/runtime_status", "suspended")
    # Opening any of these would block for good.
    for name in ("gpu_metrics", "pp_dpm_sclk", "hwmon/hwmon7/power1_cap", "pcie_replay_count"):
        os.mkfifo(asleep / name)
    report = record_tree("--query-timeout", "1h")
    assert (report["serving_gpus"], report["unread_gpus"], report["total_power_w"]) == ([0], [], 300)
    assert as_json("doctor", *SYSFS, "--query-timeout", "1h", "--bundle", "bundle")["source"] == "sysfs"


@pytest.mark.threaded
def test_a_read_that_blocks_is_bounded_by_the_timeout():
    os.mkfifo(add_card(0, "0000:03:00.0") / "gpu_metrics")
    result = wattlap("run", *SYSFS, "--query-timeout", "300ms", "--", "sh", "-c", "exit 7")
    assert (result.returncode, codes(read_report())) == (7, {"source_failed"})
    assert "blocked in the driver" in result.stderr


def test_a_card_whose_files_vanish_is_counted_as_failing():
    add_card(0, "0000:03:00.0")
    device = add_card(1, "0000:04:00.0")
    live = LiveRound(*SYSFS, "--samples", "samples.csv")
    shutil.rmtree(device)
    await_measured_samples(3)
    assert live.finish()["last_error"].startswith("card 1:")


def test_a_node_limit_of_0_is_a_failed_read():
    board = add_card(0, "0000:03:00.0") / "board"
    put(board / "node_power", 9000)
    put(board / "cur_node_power_limit", 0)
    put(board / "npm_status", "disabled")
    assert (record_tree()["node"], read_report()["node_query_errors"]) == (None, 0)
    put(board / "npm_status", "enabled")
    report = record_tree()
    assert (report["node"], report["node_query_errors"] >= 3, report["query_errors"]) == (None, True, 0)
    assert "may have held the cards back" in message(report, "node_unread")


def test_errors_are_changes_summed_over_blocks_and_a_reset_is_unread():
    device = add_card(0, "0000:03:00.0")

    def set_counts(umc, gfx, replays):
        for name in ("umc_err_count", "aca_umc"):
            put(device / "ras" / name, f"ue: 0\nce: {umc}\nde: 0")
        put(device / "ras/aca_gfx", f"ue: 0\nce: {gfx}")
        put(device / "pcie_replay_count", replays)

    set_counts(10, 20, 500)
    live = LiveRound(*SYSFS)
    set_counts(13, 24, 2)
    report = live.finish()
    assert report["per_gpu"]["0"]["events"] == {
        "ecc_correctable": 7,
        "ecc_uncorrectable": 0,
        "pcie_replays": None,
        "xids": None,
    }
    assert "events_unread" in codes(report)
