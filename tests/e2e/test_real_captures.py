"""What amd-smi printed on real cards, replayed through the real binary."""

import csv
import json
import re
from pathlib import Path

import pytest
from harness import LiveRound, message, real_data, wait_until


def replay_series(smi, *options):
    folder = real_data("amd-smi")
    documents = re.split(
        r"^2026-.*\n", (folder / "mi300x-vf_26.2.2_metric-series.txt").read_text(), flags=re.M
    )[1:]
    smi.answer("list", (folder / "mi300x-vf_26.2.2_list.json").read_text())
    for number, document in enumerate(documents, 1):
        smi.answer(f"sample.{number}", document)
    smi.behave("sample", "exec sleep 999")
    smi.behave("counters", f"cat {folder / 'r9700_26.2.2_error-unknown-flag.txt'} >&2; exit 1")
    live = LiveRound(*options)
    wait_until(lambda: len(smi.calls("sample")) > len(documents))
    expected = json.loads((folder / "expected.json").read_text())["mi300x-vf_26.2.2_metric-series.txt"]
    return live.finish(), [sample["gpus"][0] for sample in expected["samples"]]


def test_the_mi300x_series_when_its_card_is_named(smi):
    report, samples = replay_series(smi, "--gpus", "0", "--samples", "s.csv")
    card = report["per_gpu"]["0"]
    assert (report["serving_gpus"], report["samples"], report["query_errors"]) == ([0], 10, 0)
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
    assert [float(row["power_w"]) for row in rows] == [s["socket_power_w"] for s in samples]
    clocks = [s["gfx_clk_mean_mhz"] for s in samples]
    assert [float(row["sclk_mhz"]) for row in rows] == pytest.approx(clocks, abs=0.06)
    assert (card["max_power_w"], card["sclk_max_mhz"], card["bdf"]) == (750, 2100, "0000:ff:00.0")
    assert (card["peak_vram_fraction"], card["power_throttle_fraction"], card["limiter"]) == (
        None,
        None,
        None,
    )
    # Ten samples from 468 to 750 W do not pin the energy down.
    assert card["energy_j"] is None


def test_the_mi300x_series_cannot_show_that_its_card_served(smi):
    report, _ = replay_series(smi)
    assert (report["serving_gpus"], report["unread_gpus"], report["avg_power_w"]) == ([], [0], None)
    assert report["per_gpu"]["0"]["max_power_w"] == 750
    assert "neither VRAM nor activity" in message(report, "card_unread")


def test_a_partitioned_mi300x_at_idle(smi):
    capture = (real_data("amd-smi") / "mi300x-dpx_rocm7_metric-all.json").read_text()
    smi.answer("list", [{"gpu": n, "bdf": f"0000:05:00.{n}", "partition_id": n} for n in (0, 1)])
    smi.answer("sample", capture)
    smi.answer("counters", capture)
    live = LiveRound("--gpus", "1")
    smi.await_samples()
    report = live.finish()
    card = report["per_gpu"]["0"]
    assert (report["total_power_w"], card["partitions"], card["sclk_max_mhz"]) == (139, [0, 1], 2100)
    assert (card["sclk_mean_mhz"], card["power_throttle_fraction"]) == (None, None)


def test_a_mask_on_a_machine_whose_two_orders_differ(smi):
    folder = real_data("amd-smi")
    smi.answer("list", (folder / "v620x2-r9700_26.2.2_list.json").read_text())
    smi.answer("static", (folder / "r9700_26.2.2_static-asic-bus-limit.json").read_text())
    smi.answer("sample", (folder / "r9700_26.2.2_metric-all_load.json").read_text())
    smi.answer("counters", (folder / "r9700_26.2.2_metric-all_load.json").read_text())
    live = LiveRound(env={"HIP_VISIBLE_DEVICES": "1"})
    smi.await_samples(3)
    report = live.finish()
    card = report["per_gpu"]["2"]
    assert (report["serving_gpus"], report["avg_power_w"], card["power_cap_w"]) == ([2], 398, 300)
    assert (card["sclk_mean_mhz"], card["sclk_max_mhz"], card["energy_method"]) == (3348, None, "integrated")
