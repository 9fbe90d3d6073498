"""What real, sound cards showed raises no alarm."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import real_data
from reports import as_json
from sim_node import node_for


def assert_no_alarm(*options):
    health = as_json("health", "--window", "10ms", *options)
    assert health["incidents"] == []
    return {each["check"] for each in health["passed"]}


def test_every_real_sysfs_tree():
    trees = sorted((real_data("amdgpu") / "sysfs").resolve().iterdir())
    assert trees
    for tree in trees:
        Path(tree.name, "class").mkdir(parents=True)
        os.symlink(tree, f"{tree.name}/class/drm")
        assert "presence" in assert_no_alarm("--source", "sysfs", "--sysfs-root", tree.name), tree.name


def test_every_real_table_even_of_a_cold_card_with_its_hotspot_bit_set():
    tables = sorted((real_data("amdgpu") / "gpu_metrics").iterdir())
    assert "v1_3-rx7600s.bin" in [table.name for table in tables]
    for table in tables:
        device = Path(table.stem, "class/drm/card0/device")
        (device / "hwmon/hwmon0").mkdir(parents=True)
        (device / "hwmon/hwmon0/power1_input").write_text("30000000\n")
        (device / "vendor").write_text("0x1002\n")
        (device / "uevent").write_text("PCI_SLOT_NAME=0000:03:00.0\n")
        shutil.copy(table, device / "gpu_metrics")
        assert "presence" in assert_no_alarm("--source", "sysfs", "--sysfs-root", table.stem), table.name


@pytest.mark.parametrize(
    ("metric", "static"),
    [
        ("mi300x-dpx_rocm7_metric-all", "mi300x-x8_26.2.2_static_root"),
        ("rx6600_rocm6.1-era_metric-all", "rx6600_rocm6.1-era_static-all"),
        ("mi300x-vf_26.2.2_metric-power-clock-temp_at-cap", None),
    ],
)
def test_what_amd_smi_printed(make_smi, metric, static):
    replay(make_smi, metric, static)
    assert "presence" in assert_no_alarm("--source", "amd-smi")


def test_a_guest_that_reports_nothing_is_unknown(make_smi):
    replay(make_smi, "v710-vf_27.0.0_metric-all", None)
    assert as_json("health", "--window", "10ms", expect=3)["incidents"] == []


def test_a_loaded_radeon_over_its_cap_is_warned_only_of_its_gen5_link_running_at_gen4(make_smi):
    replay(make_smi, "r9700_26.2.2_metric-all_load", "r9700_26.2.2_static-asic-bus-limit")
    (incident,) = as_json("health", "--window", "10ms")["incidents"]
    assert (incident["severity"], "16 GT/s, of the 32" in incident["message"]) == ("warn", True)


def replay(make_smi, metric, static):
    folder = real_data("amd-smi")
    text = (folder / f"{metric}.json").read_text()
    smi = make_smi([int(re.search(r'"gpu": (\d+)', text)[1])])
    for kind in ("sample", "counters", "errors"):
        smi.answer(kind, text)
    smi.answer("static", (folder / f"{static}.json").read_text() if static else [])


def states_of(card):
    """The simulator's states for one card of `nvidia-smi -q`. What it did not report is left out."""

    def at(*keys):
        value = card
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        number = re.match(r"\d+", {"Yes": "1", "No": "0", "None": "0"}.get(value, value or ""))
        return int(number[0]) if number else None

    link = ("pci", "pci_gpu_link_info")
    lanes = [at(*link, "link_widths", f"{which}_link_width") for which in ("current", "max")]
    states = {
        "pcie-replays": at("pci", "replay_counter"),
        # The simulated card's best link has 16 lanes.
        "pcie-lanes": 16 * lanes[0] // lanes[1],
        "pcie-gen": at(*link, "pcie_gen", "current_link_gen"),
        "uncorrectable": at("ecc_errors", "volatile", "dram_uncorrectable"),
        "retired-pages": at("retired_pages", "double_bit_retirement", "retired_count"),
        "remapped-rows": at("remapped_rows", "remapped_row_unc"),
        "pending-pages": at("remapped_rows", "remapped_row_pending"),
        "failed-pages": at("remapped_rows", "remapped_row_failure"),
        "recovery": at("gpu_recovery_action"),
        "hotspot": at("temperature", "gpu_temp"),
        "mem-temp": at("temperature", "memory_temp"),
        "power": at("gpu_power_readings", "instant_power_draw"),
    }
    return {name: value for name, value in states.items() if value is not None}


@pytest.mark.parametrize("name", ["a100", "b200", "h100", "l40s", "t4"])
def test_the_values_of_an_idle_nvidia_node(name):
    cards = [states_of(card) for card in json.loads((real_data("nvml") / f"{name}.json").read_text())["gpus"]]
    assert name != "h100" or 174 in [card["pcie-replays"] for card in cards]
    states = [f"--state {key}={value}:{gpu}" for gpu, card in enumerate(cards) for key, value in card.items()]
    node = node_for("nvml", " ".join(states), gpus=len(cards))
    health = json.loads(node.wattlap("health --source nvml --window 10ms --json").stdout)
    assert (health["status"], health["incidents"]) == ("pass", [])
    assert [each["check"] for each in health["passed"]].count("pcie_replays") == len(cards)
