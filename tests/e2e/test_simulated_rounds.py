"""Whole rounds on the simulated node, against its truth file."""

import json
from pathlib import Path

import pytest
from harness import LiveRound, codes, execute, message, on_node, read_report, wattlap
from simulated import record

AMD_SMI = ("--source", "amd-smi")


@pytest.mark.threaded
def test_the_truth_lies_inside_the_bounds_of_a_short_round_through_a_slow_amd_smi():
    node = ["wattlap-sim", "--cap", "700", "--truth", "truth.json", "--"]
    result = execute(*node, "wattlap", "run", *AMD_SMI, "--", "wattlap-sim", "load", "--duration", "3")
    assert result.returncode == 0
    report, truth = read_report(), json.loads(Path("truth.json").read_text())
    assert "must" in message(report, "edge_uncertainty")
    assert report["power_throttled_gpus"] == list(range(8))
    for gpu, card in report["per_gpu"].items():
        true = truth["per_gpu"][gpu]
        low, high = card["power_throttle_bounds"]
        # The window also holds the idle moments in which the load starts and reaps `wattlap mark`.
        limited_sec = true["power_throttle_fraction"] * truth["measured_sec"]
        assert low <= limited_sec / report["measured_sec"] <= high
        assert card["power_throttle_fraction"] is None
        assert 0 < card["ticks"]["power"] < card["ticks"]["total"]
        # Whether two samples fit into the window, and so pin the means down, is up to the machine.
        assert card["avg_power_w"] in (None, pytest.approx(true["avg_power_w"], rel=0.01))
        assert card["sclk_mean_mhz"] in (None, pytest.approx(true["sclk_mean_mhz"], rel=0.03))
        assert (card["energy_j"], card["limiter"]) == (None, "power")
    assert "energy_unread" in codes(report)
    statuses = [
        wattlap("check", "gpu_power.json", "--max-throttle-fraction", limit).returncode
        for limit in ("10%", "90%")
    ]
    assert statuses == [1, 3]


@pytest.mark.parametrize(
    ("cap", "shares", "clocks"), [(700, (0.998, 1), (920, 1020)), (1400, (0.14, 0.52), (2350, 2400))]
)
@pytest.mark.parametrize("seed", [1, 2])
def test_the_simulator_behaves_as_the_published_mi355x(cap, shares, clocks, seed):
    execute(
        *on_node(f"--cap {cap} --seed {seed} --truth truth.json"), "wattlap-sim", "load", "--duration", "1.5"
    )
    cards = json.loads(Path("truth.json").read_text())["per_gpu"].values()
    assert len(cards) == 8
    for card in cards:
        assert shares[0] <= card["power_throttle_fraction"] <= shares[1]
        assert clocks[0] <= card["sclk_mean_mhz"] <= clocks[1]


def test_the_load_is_slower_at_a_lower_cap():
    def tokens_per_second(cap):
        execute(*on_node(f"--cap {cap} --truth truth.json"), "wattlap-sim", "load", "--duration", "0.3")
        truth = json.loads(Path("truth.json").read_text())
        return truth["output_tokens"] / truth["measured_sec"]

    assert tokens_per_second(700) / tokens_per_second(1400) == pytest.approx(0.62, abs=0.02)


@pytest.mark.parametrize("rocm", ["6.0", "6.1", "6.2", "6.3", "6.4", "7.0", "7.1", "7.2"])
def test_every_rocm_generation_is_read(rocm):
    report = record(f"--rocm {rocm} --cap 700 --gpus 2", AMD_SMI)
    assert (report["serving_gpus"], report["avg_power_w"], report["total_power_w"]) == ([0, 1], 700, 1400)
    assert report["query_errors"] == 0
    for card in report["per_gpu"].values():
        assert (card["power_cap_w"], card["sclk_max_mhz"], card["peak_vram_fraction"]) == (700, 2400, 0.85)
        assert card["name"].endswith("(simulated)")
        assert 920 <= card["sclk_mean_mhz"] <= 1020
        assert card["energy_j"] == pytest.approx(700 * report["measured_sec"], rel=0.1)
        if rocm >= "6.3":
            assert card["ticks"]["power"] > 0.99 * card["ticks"]["total"]
        else:
            assert card["power_throttle_fraction"] is None
            assert "ROCm 6.3" in message(report, "counters_failed")


def test_the_bare_object_of_a_single_card_on_rocm_6_0():
    assert record("--rocm 6.0 --gpus 1 --cap 800", AMD_SMI)["avg_power_w"] == 800


@pytest.mark.parametrize("rocm", ["6.4", "7.2"])
def test_a_guest_still_gives_power_clocks_and_integrated_energy(rocm):
    report = record(f"--guest --rocm {rocm} --cap 700 --gpus 1", AMD_SMI)
    card = report["per_gpu"]["0"]
    assert (card["avg_power_w"], card["energy_method"]) == (700, "integrated")
    assert card["energy_j"] == pytest.approx(700 * report["measured_sec"], rel=1e-4)
    assert card["name"] and card["sclk_mean_mhz"]
    assert (card["power_throttle_fraction"], card["power_cap_w"], report["query_errors"]) == (None, None, 0)
    assert "virtual machine" in report["throttle_last_error"]


@pytest.mark.parametrize("rocm", ["6.1", "7.2"])
def test_masks_are_stacked_and_mapped_to_amd_smis_order(rocm):
    masks = {"ROCR_VISIBLE_DEVICES": "3,0,1", "HIP_VISIBLE_DEVICES": "1"}
    report = record(f"--rocm {rocm} --gpus 4 --hip-order 2,0,3,1 --cap 700", env=masks)
    assert (list(report["per_gpu"]), report["total_power_w"]) == (["2"], pytest.approx(700, rel=0.05))


@pytest.mark.parametrize("rocm", ["6.3", "7.2"])
def test_partitions_fold_into_their_card(rocm):
    report = record(f"--rocm {rocm} --gpus 2 --partitions 4 --cap 700")
    assert (report["serving_gpus"], report["unread_gpus"], report["total_power_w"]) == (
        [0, 4],
        [],
        pytest.approx(1400, rel=0.05),
    )
    assert report["per_gpu"]["4"]["partitions"] == [4, 5, 6, 7]


def test_a_job_on_an_mi250s_second_die_is_measured_at_its_card():
    report = record("--model mi250x --gpus 2 --cap 400", env={"HIP_VISIBLE_DEVICES": "3"})
    assert (report["serving_gpus"], report["total_power_w"]) == ([2], 400)
    assert "shared_card" in codes(report)


def test_idle_cards_are_left_out_of_the_totals():
    report = record("--gpus 4 --cap 900", load=["--cards", "1,2"])
    assert (report["serving_gpus"], report["total_power_w"]) == ([1, 2], pytest.approx(1800, rel=0.05))
    idle = report["per_gpu"]["0"]
    assert idle["avg_power_w"] == pytest.approx(230, abs=5)
    assert (idle["sclk_mean_mhz"], idle["limiter"]) == (None, "none")


def test_heat_and_a_clock_limit_are_told_from_the_cap():
    report = record("--gpus 2 --hot 1 --sclk-limit 2000")
    assert [card["limiter"] for card in report["per_gpu"].values()] == ["clock", "thermal"]
    assert report["per_gpu"]["0"]["sclk_max_mhz"] == 2000
    assert report["power_throttled_gpus"] == []
    assert "card 1" in message(report, "thermal_throttled")


def test_a_banner_is_skipped_and_passed_on():
    report = record("--gpus 1 --cap 700 --fault banner", AMD_SMI)
    assert report["avg_power_w"] == 700
    assert "missing the following required groups" in message(report, "source_message")


@pytest.mark.parametrize("fault", ["reset:1", "lost:1", "unread:1"])
def test_a_fault_in_mid_window_costs_only_that_cards_share(fault):
    live = LiveRound(before=on_node("--gpus 2"))
    live.sim("set", "--fault", fault)
    live.sim("load", "--no-marks", "--duration", "10ms")
    cards = live.finish()["per_gpu"]
    assert (cards["0"]["windows_read"], cards["1"]["windows_read"]) == (1, 0)
    assert cards["1"]["power_throttle_fraction"] is None


def test_a_cap_is_unread_only_if_it_changed_while_measuring():
    live = LiveRound(before=on_node("--gpus 1"))
    live.sim("set", "--cap", "700")
    live.mark("measured")
    assert live.finish()["per_gpu"]["0"]["power_cap_w"] == 700

    live = LiveRound(before=on_node("--gpus 1"))
    live.sim("set", "--cap", "700")
    report = live.finish()
    assert report["per_gpu"]["0"]["power_cap_w"] is None
    assert "700 W and 1400 W" in message(report, "power_cap_changed")


def test_partitions_fold_through_the_driver_when_amd_smi_cannot_list_them():
    report = record(
        "--rocm 6.3 --faces amd-smi --gpus 2 --partitions 4 --cap 700 --fault fail:list --fault fail:static"
    )
    assert (report["serving_gpus"], report["total_power_w"]) == ([0, 4], pytest.approx(1400, rel=0.05))
