"""sysfs and NVML, on the simulated node."""

import csv
import json
import os
import re
import sys
from pathlib import Path

import pytest
from fake_amd_smi import FakeAmdSmi, counters_entry, quantity
from harness import BUILD_DIR, LiveRound, codes, execute, message, on_node, read_report, wait_until, wattlap
from simulated import await_measured_samples, loaded_round, measured_samples, record

pytestmark = pytest.mark.threaded

DIRECT = ["sysfs", "nvml"]
ROCM_SMI = Path(os.environ.get("WATTLAP_VENDOR_TOOLS", BUILD_DIR / "absent")) / "bin/rocm-smi"


@pytest.mark.parametrize("source", ["amd-smi", *DIRECT])
def test_the_samples_file_has_the_memorys_temperature(source):
    record("--state mem-temp=77", ("--source", source))
    with open("samples.csv") as samples:
        assert {row["mem_c"] for row in csv.DictReader(samples)} == {"77"}


def test_one_round_gives_the_same_report_through_all_three_sources():
    words = []
    for source in ("amd-smi", *DIRECT):
        words += ["wattlap", "run", "--source", source, "--interval", "20ms", "-o", f"{source}.json", "--"]
    script = "wattlap-sim set --fault ecc:1 --fault replay:0; wattlap-sim load --no-marks --duration 4"
    assert (
        execute(*on_node("--gpus 2 --cap 700 --truth truth.json"), *words, "sh", "-c", script).returncode == 0
    )
    truth = json.loads(Path("truth.json").read_text())["per_gpu"]
    for source in ("amd-smi", *DIRECT):
        report = read_report(f"{source}.json")
        assert (report["source"], report["serving_gpus"], report["power_throttled_gpus"]) == (
            source,
            [0, 1],
            [0, 1],
        )
        # Each round holds the ones inside it, and their idle start-up with them.
        idle_sec = report["measured_sec"] - 4
        for gpu, card in report["per_gpu"].items():
            assert (card["power_cap_w"], card["sclk_max_mhz"], card["limiter"]) == (700, 2400, "power")
            assert (card["bdf"], card["max_power_w"]) == (f"0000:{gpu}5:00.0", 700)
            low, high = card["power_throttle_bounds"]
            assert (
                low - 0.01
                <= truth[gpu]["power_throttle_fraction"] * 4 / report["measured_sec"]
                <= high + 0.01
            )
            # On a busy machine amd-smi's calls can be too slow to pin the energy down.
            if source != "amd-smi" or card["energy_j"] is not None:
                assert card["energy_j"] == pytest.approx(truth[gpu]["energy_j"] + 228 * idle_sec, rel=0.05)
            assert card["stats"]["sclk_mhz"]["max"] == pytest.approx(truth[gpu]["sclk_mean_mhz"], rel=0.03)
            assert card["active_region"]["time_sec"] == pytest.approx(4, rel=0.2)

            highest = {name: stat and stat["max"] for name, stat in card["stats"].items()}
            assert (highest["mclk_mhz"], highest["gpu_busy_fraction"], highest["mem_busy_fraction"]) == (
                2000,
                1,
                0.4,
            )
            assert (highest["hotspot_c"], highest["mem_c"]) == (
                pytest.approx(54, abs=2),
                pytest.approx(46, abs=2),
            )
            assert highest["pcie_bytes_per_sec"] == pytest.approx(4018e6 / 8)
            assert [process["peak_vram_bytes"] for process in card["processes"]] == [highest["vram_bytes"]]
            events = {
                "ecc_correctable": int(gpu == "1"),
                "ecc_uncorrectable": 0,
                "pcie_replays": int(gpu == "0"),
            }
            assert card["events"] == events | {"xids": [] if source == "nvml" else None}


@pytest.mark.parametrize("table", ["1.3", "1.4", "1.5", "1.6", "1.7", "1.8", "1.9", "none"])
def test_every_version_of_the_table_is_read(table):
    report = record(f"--faces sysfs --table {table} --gpus 1 --cap 700")
    card = report["per_gpu"]["0"]
    assert (report["source"], report["query_errors"]) == ("sysfs", 0)
    assert report["avg_power_w"] == pytest.approx(700, rel=0.02)
    assert 920 <= card["sclk_mean_mhz"] <= 1020
    assert card["energy_j"] == pytest.approx(700 * report["measured_sec"], rel=0.1)
    if "1.6" <= table <= "1.9":
        assert card["power_throttle_fraction"] > 0.99
    else:
        assert card["power_throttle_fraction"] is None


@pytest.mark.parametrize("table", ["1.3", "1.4", "1.5", "1.6", "1.7", "1.8"])
def test_amds_own_rocm_smi_prints_what_wattlap_reads(table):
    if not ROCM_SMI.exists() or execute("unshare", "-Urm", "true").returncode != 0:
        pytest.skip("needs rocm-smi, and user namespaces")
    # A copy holds still, so that both read the very same bytes.
    live = loaded_round(f"--table {table} --gpus 1 --cap 700")
    assert execute("cp", "-a", Path(live.env["WATTLAP_SIM_NODE"]) / "sys", "sys").returncode == 0
    live.finish()
    enter = 'mount --bind sys /sys && mount -t tmpfs none /dev/shm && exec "$@"'
    printed = execute(
        "unshare", "-Urm", "sh", "-c", enter, "sh", sys.executable, ROCM_SMI, "--showmetrics", "--json"
    )
    theirs = {key.split(" (")[0]: value for key, value in json.loads(printed.stdout)["card0"].items()}

    def number(*names):
        return int(next(theirs[name] for name in names if theirs[name] != "N/A"))

    # The counters are set to telling values, at the place where rocm-smi found them.
    table_path = next(Path("sys").glob("devices/*/*/gpu_metrics"))
    data = table_path.read_bytes()
    counters = [
        ("energy_accumulator", 8, 65536 * 3_000_000),
        ("accumulation_counter", 4, 1_000_000),
        ("ppt_residency_acc", 4, 250_000),
    ]
    for name, width, value in counters if table >= "1.6" else counters[:1]:
        data = data.replace(number(name).to_bytes(width, "little"), value.to_bytes(width, "little"), 1)
    table_path.write_bytes(data)
    smi = FakeAmdSmi(Path("smi").resolve())
    smi.answer("list", [{"gpu": 0, "bdf": table_path.parent.name}])
    energy = {"energy": {"total_energy_consumption": quantity(3_000_000, "J")}}
    smi.answer(
        "counters", [(counters_entry(0, 1_000_000, 250_000) if table >= "1.6" else {"gpu": 0}) | energy]
    )
    findings = json.loads(wattlap("doctor", "--json", "--amd-smi", smi.path, "--sysfs-root", "sys").stdout)
    (check,) = findings["cross_checks"]
    assert check["values_compared"] >= (6 if table >= "1.6" else 4)
    assert not re.search("tick|energy", str(check))

    live = LiveRound("--source", "sysfs", "--sysfs-root", "sys", "--samples", "samples.csv")
    wait_until(lambda: measured_samples() > 0)
    card = live.finish()["per_gpu"]["0"]
    ours = {name: stat and stat["max"] for name, stat in card["stats"].items()}
    # A table that stands still has no mean power or clock, so those come from its one sample.
    sample = next(csv.DictReader(Path("samples.csv").read_text().splitlines()))
    ours |= {name: float(sample[name]) for name in ("power_w", "sclk_mhz")}

    assert ours["power_w"] == number("current_socket_power", "average_socket_power") == 700
    assert (ours["hotspot_c"], ours["mem_c"]) == (number("temperature_hotspot"), number("temperature_mem"))
    assert ours["gpu_busy_fraction"] * 100 == number("average_gfx_activity")
    assert ours["mem_busy_fraction"] * 100 == number("average_umc_activity")
    assert ours["mclk_mhz"] == number("current_uclk")
    clocks = [
        int(mhz) for mhz in re.findall(r"\d+", theirs["current_gfxclk" + ("" if table == "1.3" else "s")])
    ]
    assert ours["sclk_mhz"] == pytest.approx(sum(clocks) / len(clocks), abs=0.06)
    if table != "1.3":
        assert ours["pcie_bytes_per_sec"] == number("pcie_bandwidth_inst") * 125_000


def test_a_32_bit_wrap_is_bridged_only_where_the_width_is_known():
    nested = ["wattlap", "run", "--source", "amd-smi", "-o", "amd-smi.json", "--"]
    node = on_node("--gpus 1 --cap 700 --wrap-after 2500")
    execute(
        *node,
        "wattlap",
        "run",
        "--source",
        "sysfs",
        "--",
        *nested,
        "wattlap-sim",
        "load",
        "--no-marks",
        "--duration",
        "2.6",
    )
    assert read_report()["per_gpu"]["0"]["power_throttle_fraction"] > 0.5
    assert read_report("amd-smi.json")["per_gpu"]["0"]["power_throttle_fraction"] is None


@pytest.mark.parametrize("source", DIRECT)
@pytest.mark.parametrize("fault", ["reset", "lost"])
def test_a_card_that_resets_or_vanishes_costs_only_its_own_figures(source, fault):
    live = loaded_round(f"--faces {source} --gpus 2 --cap 700")
    await_measured_samples(1)
    live.sim("set", "--fault", f"{fault}:1")
    await_measured_samples(3)
    report = live.finish()
    assert [card["windows_read"] for card in report["per_gpu"].values()] == [1, 0]
    assert (report["query_errors"] > 0) == (fault == "lost")


def test_a_bad_table_costs_that_sample_and_is_counted():
    live = loaded_round("--faces sysfs --gpus 2 --cap 700")
    live.sim("set", "--fault", "bad-table:1")
    await_measured_samples(2)
    live.sim("set", "--fault", "clear")
    await_measured_samples(2)
    report = live.finish()
    cards = report["per_gpu"]
    assert cards["0"]["samples"] > cards["1"]["samples"]
    assert (report["total_power_w"], report["throttle_query_errors"]) == (pytest.approx(1400, rel=0.05), 0)
    assert report["last_error"] == "card 1: its gpu_metrics table states a size that does not fit its version"


def test_a_frozen_table_is_not_sampled_again_and_again():
    live = loaded_round("--faces sysfs --gpus 2 --cap 700")
    live.sim("set", "--fault", "stall:1")
    await_measured_samples(230)
    report = live.finish()
    assert report["per_gpu"]["1"]["samples"] < 50
    assert (report["unread_gpus"], report["per_gpu"]["1"]["power_throttle_fraction"]) == ([1], None)
    assert "stopped updating" in report["last_error"]


def test_a_frozen_energy_counter_gives_way_to_the_samples():
    card = record("--faces sysfs --gpus 1 --cap 700 --fault frozen-energy")["per_gpu"]["0"]
    assert (card["energy_method"], card["energy_counter_j"]) == ("integrated", None)


@pytest.mark.parametrize(("fault", "share_is_read"), [("frozen-energy", True), ("stall", False)])
def test_counters_that_stand_still_between_the_edges_are_found_out(fault, share_is_read):
    script = f"wattlap-sim set --fault {fault}:0@0.7-1.3; wattlap-sim load --duration 3"
    report, _ = one_round("--gpus 1 --cap 700", "sysfs", script)
    card = report["per_gpu"]["0"]
    assert (card["energy_method"], card["energy_counter_j"]) == (
        "integrated" if share_is_read else None,
        None,
    )
    assert (card["power_throttle_fraction"] is not None) == share_is_read


@pytest.mark.parametrize("source", ["amd-smi", "sysfs"])
def test_a_limit_on_the_whole_node_is_the_limiter(source):
    report = record("--gpus 2 --node-limit 1800", run=["--source", source])
    assert report["node"] == {"avg_power_w": 1800, "limit_w": 1800, "limited_fraction": 1}
    assert [(card["limiter"], card["power_throttle_fraction"]) for card in report["per_gpu"].values()] == [
        ("node_power", 0)
    ] * 2
    assert "1800 W" in message(report, "node_power_limited")


def test_sysfs_numbers_partitions_and_dies_as_amd_smi_does():
    masks = {"HIP_VISIBLE_DEVICES": "1"}
    report = record("--faces sysfs --gpus 2 --partitions 4 --hip-order 1,0 --cap 700", env=masks)
    assert {gpu: card["partitions"] for gpu, card in report["per_gpu"].items()} == {"4": [4, 5, 6, 7]}
    report = record("--faces sysfs --model mi250x --gpus 2 --cap 400")
    assert (report["serving_gpus"], report["total_power_w"]) == ([0, 2], pytest.approx(800, rel=0.05))


@pytest.mark.parametrize(
    ("masks", "cards"),
    [
        ({"CUDA_VISIBLE_DEVICES": "2,0", "ROCR_VISIBLE_DEVICES": "1"}, ["0", "2"]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-2"}, ["1"]),
        ({"CUDA_VISIBLE_DEVICES": "0,2,-1,1"}, ["0", "2"]),
    ],
)
def test_cudas_mask(masks, cards):
    assert list(record("--faces nvml --gpus 3", env=masks)["per_gpu"]) == cards


@pytest.mark.parametrize("mask", ["MIG-22000000-51d0-0000-0000-000000000000", "MIG-GPU-20000000-51d0/1/0"])
def test_a_mig_instance_is_measured_at_its_board(mask):
    report = record("--faces nvml --gpus 2 --mig 2 --cap 700", env={"CUDA_VISIBLE_DEVICES": mask}, samples=20)
    stats = report["per_gpu"]["1"]["stats"]
    assert (report["serving_gpus"], report["total_power_w"]) == ([1], pytest.approx(700, rel=0.05))
    assert (stats["gpu_busy_fraction"]["mean"], stats["sm_activity_fraction"]["mean"]) == (1, 0.8)
    assert "MIG" in message(report, "shared_card")


@pytest.mark.parametrize(("driver", "share"), [("570.86", "absent"), ("580.65", 0), ("580.82", 0)])
def test_the_renumbered_fields_are_never_misread(driver, share):
    card = record(f"--faces nvml --gpus 1 --cap 700 --nvidia-driver {driver}")["per_gpu"]["0"]
    assert (card["throttle"].get("hw_thermal", "absent"), card["thermal_throttle_fraction"]) == (share, 0)


def test_an_xid_and_an_uncorrectable_error_are_warned_of():
    live = LiveRound(before=on_node("--faces nvml --gpus 2"))
    live.sim("set", "--fault", "uncorrectable:1")
    report = live.finish()
    assert [card["events"]["xids"] for card in report["per_gpu"].values()] == [[], [48]]
    assert message(report, "hardware_errors").startswith(
        "card 1: it reported 1 uncorrectable ECC error and XID 48"
    )


def test_an_nvml_call_that_never_returns_holds_nothing_up():
    run = ["wattlap", "run", "--source", "nvml", "--query-timeout", "500ms", "--", "sh", "-c", "exit 7"]
    assert execute(*on_node("--faces nvml --fault hang"), *run).returncode == 7
    report = read_report()
    assert (report["source"], report["avg_power_w"], codes(report)) == ("nvml", None, {"source_failed"})


def test_sampling_goes_on_when_a_blocked_read_returns():
    live = loaded_round("--faces nvml --gpus 1 --cap 700", run=["--query-timeout", "1s"])
    live.sim("set", "--fault", "hang:sample@0-1.5")
    await_measured_samples(30)
    report = live.finish()
    assert (report["query_errors"], "timed out after 1 s" in report["last_error"]) == (1, True)


@pytest.mark.parametrize(
    ("node", "source", "warned"),
    [
        ("", "sysfs", False),
        ("--faces amd-smi", "amd-smi", False),
        ("--faces nvml,sysfs", "nvml", False),
        ("--faces amd-smi,sysfs --fault fail", "sysfs", False),
    ],
)
def test_auto_takes_the_first_source_that_shows_a_card(node, source, warned):
    execute(*on_node(node), "wattlap", "run", "--", "true")
    report = read_report()
    assert (report["source"], "source_fallback" in codes(report)) == (source, warned)
    assert report["interval_sec"] == (2 if source == "amd-smi" else 0.1)


@pytest.mark.parametrize(("source", "cause"), [("sysfs", "no AMD card"), ("nvml", "cannot be loaded")])
def test_a_missing_source_leaves_the_command_alone(source, cause):
    result = wattlap("run", "--source", source, "--", "sh", "-c", "exit 7")
    assert (result.returncode, len(result.stderr.splitlines()), read_report()["source"]) == (7, 1, source)
    assert cause in result.stderr
    assert wattlap("run", "--source", source, "--strict", "--", "true").returncode == 125


def one_round(node, source, script, *options):
    words = ["wattlap", "run", "--source", source, *options, "--", "sh", "-c", script]
    assert execute(*on_node(f"{node} --truth truth.json"), *words).returncode == 0
    return read_report(), json.loads(Path("truth.json").read_text())["per_gpu"]


def test_windows_shorter_than_the_interval_keep_their_counter():
    report, truth = one_round(
        "--gpus 1 --cap 700", "sysfs", "wattlap-sim load --duration 0.25 --windows 4", "--interval", "10s"
    )
    assert "energy_counter_rejected" not in codes(report)
    assert report["energy_j"] > 0.9 * truth["0"]["energy_j"]


def test_a_card_that_wakes_is_read_from_then_on():
    script = "wattlap-sim load --no-marks --duration 0.7"
    report, _ = one_round("--gpus 2 --fault suspend:0@0-0.2", "sysfs", script, "--interval", "20ms")
    assert report["serving_gpus"] == [0, 1]


def test_counters_that_stall_before_the_close_are_not_a_whole_window():
    live = loaded_round("--gpus 1 --cap 700", ["--source", "sysfs", "--checkpoint-interval", "50ms"])
    await_measured_samples(3)
    live.sim("set", "--fault", "stall:0")
    wait_until(lambda: read_report()["query_errors"] > 0)
    live.mark("finished")
    report = live.finish()
    card = report["per_gpu"]["0"]
    assert (card["energy_counter_j"], card["power_throttle_fraction"]) == (None, None)
    assert "stopped updating" in report["throttle_last_error"]


@pytest.mark.parametrize("source", DIRECT)
def test_a_short_job_has_its_memory_in_the_statistics(source):
    report, _ = one_round("--gpus 1", source, "wattlap-sim load --no-marks --duration 0.7")
    assert report["per_gpu"]["0"]["stats"]["vram_bytes"]["max"] > 200e9


@pytest.mark.parametrize(("source", "fault"), [("sysfs", "bad-table"), ("nvml", "lost")])
def test_a_bad_card_out_of_scope_costs_the_round_nothing(source, fault):
    report, _ = one_round(
        f"--gpus 2 --fault {fault}:1", source, "wattlap-sim load --duration 0.3", "--gpus", "0"
    )
    assert (report["query_errors"], report["throttle_query_errors"], report["serving_gpus"]) == (0, 0, [0])
