"""The simulated node's settings, changed through each of its faces without wattlap."""

import json
import os
import struct
import sys
from pathlib import Path

import pytest
from harness import PATIENCE_SEC, SIM, execute, on_node, wait_until
from sim_node import FACTORY, PRELUDE, Node

CAP, LEVEL, OD = "hwmon/hwmon0/power1_cap", "power_dpm_force_performance_level", "pp_od_clk_voltage"


def test_the_cap_through_sysfs():
    node = Node()
    assert [node.read(f"{CAP}_{end}") for end in ("min", "max", "default")] == ["0", *["1400000000"] * 2]
    answers = node.put(CAP, "700999999\n", "0", "1401000000", "-1", "much")
    assert (answers, node.read(CAP)) == ([None, None, "EINVAL", "EINVAL", "EINVAL"], "700000000")
    assert node.put(f"{CAP}_max", "1") == ["open EACCES"]
    assert [(card["power_cap_w"], card["writes"]) for card in node.get()["cards"]] == [(700, 1), (1400, 0)]


@pytest.mark.parametrize(("kernel", "last_row"), [("6.16", "1500Mhz"), ("6.17", "2400Mhz")])
def test_clock_limits_are_staged_and_committed(kernel, last_row):
    node = Node(f"--kernel {kernel}")
    assert (node.put(OD, "s 1 1500"), node.put(LEVEL, "high", "manual")) == (["EINVAL"], ["EINVAL", None])
    assert node.put(OD, "s 1 2401", "s 0 499", "m 0 900", "s 1") == ["EINVAL"] * 4
    assert node.put(OD, "s 0 1500", "s 1 1500", "m 1 1150", "c") == [None, None, None, "EINVAL"]
    assert node.changed() == {"level": "manual"}
    assert node.put(OD, "s 0 600", "c") == [None, None]
    assert node.read(OD) == "OD_SCLK:\n0: 600Mhz\n1: 1500Mhz\nOD_MCLK:\n0: 900Mhz\n1: 1150Mhz"
    assert (node.read("pp_dpm_sclk").split()[-1], "1200Mhz *" in node.read("pp_dpm_mclk")) == (last_row, True)
    node.load()
    assert (node.clock(), node.clock("mem_0")) == ([600, 1500, 1500], [900, 1200, 1150])
    node.put(OD, "r", "c")
    assert node.changed() == {"level": "manual"}


@pytest.mark.parametrize("writer", ["echo $1 >", "/bin/echo $1 >", "echo $1 | tee"])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_can_write(shell, writer):
    node = Node()
    script = f"{writer} {CAP} && read value < {CAP} && test $value = $1"
    assert node.run(shell, "-c", script, shell, "800000000").returncode == 0
    assert node.run(shell, "-c", f"{writer} {CAP}", shell, "1500000000").returncode == 1
    assert node.read(CAP) == "800000000"


@pytest.mark.parametrize(
    "write",
    [
        f"put({CAP!r}, f'{{watts}}000000')",
        "call('SetPowerManagementLimit', watts * 1000)",
    ],
)
def test_a_writer_can_be_killed_at_any_moment(write):
    node = Node()
    script = f"{PRELUDE}\nprint(flush=True)\nwhile True:\n for watts in range(700, 800): {write}"
    for reads in range(1, 400, 40):
        with node.start(sys.executable, "-Sc", script) as writer:
            writer.stdout.readline()
            assert all(700e6 <= int(node.read(CAP)) <= 1400e6 for _ in range(reads))
            writer.kill()
        assert node.get()["cards"][0]["power_cap_w"] * 1e6 == int(node.read(CAP))
    assert node.evaluate(f"[put({CAP!r}, '900000000'), open({CAP!r}).read()]") == [None, "900000000\n"]


@pytest.mark.parametrize("rocm", ["6.3", "7.2"])
def test_amd_smi_sets_and_resets(rocm):
    node = Node(f"--rocm {rocm}")
    assert node.smi("set -g 0 --power-cap 700")["powercap"].startswith("Successfully")
    assert node.read(CAP) == "700000000"
    assert "already set" in node.smi("set -g 0 --power-cap 700")["powercap"]
    assert "must be between" in node.smi("set -g 0 --power-cap 1500")["powercap"]
    assert node.smi("set -g 0 --clk-limit sclk max 1500")["clk_limit"].startswith("Successfully")
    assert "Unable" in node.smi("set -g 0 --clk-limit sclk max 2500")["clk_limit"]
    assert node.smi("metric -g 0 --perf-level")["perf_level"] == "AMDSMI_DEV_PERF_LEVEL_MANUAL"
    node.smi("set -g 0 --perf-determinism 1900")
    expected = {"power_cap_w": 700, "level": "perf_determinism", "sclk_max_mhz": 1900}
    assert (node.changed(0), node.changed(1)) == (expected, {})
    node.smi("reset -g 0 --clocks")
    node.smi("reset -g 0 --power-cap")
    node.run("amd-smi", "set", "--perf-level", "MANUAL")
    assert node.changed(0) == node.changed(1) == {"level": "manual"}


@pytest.mark.parametrize(
    "words", ["set -g 0 --clk-limit sclk max 1500", "set --power-cap 700", "set -g 9 -o 700", "set -g 0 -o"]
)
def test_an_old_amd_smi_rejects_a_command_line_with_status_0(words):
    node = Node("--rocm 6.2")
    result = node.run("amd-smi", *words.split())
    assert (result.returncode, "error" in json.loads(result.stdout), node.changed()) == (0, True, {})


def test_an_mi250x_has_one_cap_and_limits_for_each_die():
    node = Node("--model mi250x")
    assert "NOT_SUPPORTED" in node.smi("set -g 1 --power-cap 400")["powercap"]
    node.smi("set -g 1 --clk-limit sclk max 1000")
    node.load("--intensity", "0.5")
    assert (node.clock(gpu=0), node.clock(gpu=1)) == ([500, 1700, 1700], [500, 1000, 1000])
    card = node.get()["cards"][0]
    assert (card["power_cap_w"], card["level"], card["second_die"]["level"]) == (560, "auto", "manual")


def test_nvml_sets_and_resets():
    node = Node("--faces nvml --sclk-limit 2000 --nvidia-driver 570.86")
    assert node.changed() == {"sclk_max_mhz": 2000, "locked": True}
    assert node.evaluate("[ask('GetMaxClockInfo', 0), ask('GetCurrentClocksEventReasons') & 2]") == [2400, 2]
    bad = [("SetPowerManagementLimit", 199000), ("SetGpuLockedClocks", 900, 800), ("SetComputeMode", 1)]
    good = [("SetPowerManagementLimit", 200000), ("SetGpuLockedClocks", 900, 900), ("SetComputeMode", 3)]
    good += [("SetMemoryLockedClocks", 1200, 1200), ("SetEccMode", 0)]
    assert node.evaluate(f"[call(*each) for each in {good + bad}]") == [0] * 5 + [2] * 3
    assert node.evaluate("[ask('GetClockInfo', 2), ask('GetPowerManagementLimit')]") == [1200, 200000]
    assert node.changed()["sclk_min_mhz"] == 900
    node.evaluate("[call('ResetGpuLockedClocks'), call('ResetMemoryLockedClocks')]")
    assert node.changed() == {"power_cap_w": 200, "compute_mode": 3, "ecc_pending": False}
    arrays = "count, mhz = (ctypes.c_uint * 1)(), (ctypes.c_uint * 200)()"
    asked_twice = "[call('GetSupportedGraphicsClocks', 2000, count, mhz) for _ in range(2)]"
    assert node.evaluate(f"[{asked_twice}, mhz[:2], mhz[count[0] - 1]]", arrays) == [
        [7, 0],
        [2400, 2385],
        510,
    ]


@pytest.mark.parametrize(
    ("fault", "code", "nvml_code", "said"),
    [
        ("--fault refuse-set:0", "EINVAL", 999, "Unable"),
        ("--refuse-value 900", "EINVAL", 999, "Unable"),
        ("--fault ignore-set", None, 0, "Successfully"),
        ("--fault no-rights", "open EACCES", 4, "PermissionError"),
    ],
)
def test_a_fault_stops_a_change_on_every_face(fault, code, nvml_code, said):
    node = Node(fault)
    assert node.put(CAP, "900000000") == [code]
    assert node.evaluate("call('SetPowerManagementLimit', 900000)") == nvml_code
    result = node.run("amd-smi", "set", "-g", "0", "--power-cap", "900")
    assert (said in result.stdout + result.stderr, result.returncode) == (True, int(nvml_code == 4))
    assert "already set" in node.smi("set -g 0 --power-cap 1400")["powercap"]
    assert node.get()["cards"][0] == FACTORY | {"writes": 0, "mclk_mhz": 2000, "overdrive_percent": 0}
    node.put(CAP, "800000000")
    assert node.changed() == ({"power_cap_w": 800} if "value" in fault else {})


def test_a_card_can_disobey_its_limit():
    node = Node("--sclk-limit 1000 --fault disobey-clock:0")
    node.load("--intensity", "0.5")
    assert (node.clock(gpu=0), node.clock(gpu=1)) == ([500, 2400, 1000], [500, 1000, 1000])


def test_a_write_hangs_until_the_fault_ends():
    node = Node("--fault hang:set")
    with node.start("sh", "-c", f"exec 3> {CAP}; echo; echo 700000000 >&3") as writer:
        writer.stdout.readline()
        assert (node.run("cat", CAP).stdout, node.changed(), writer.poll()) == ("1400000000\n", {}, None)
        node.run(SIM, "set", "--fault", "clear")
        assert (writer.wait(PATIENCE_SEC), node.read(CAP)) == (0, "700000000")


def test_a_reset_drops_the_settings_once_and_the_truth_has_them():
    node = Node("--cap 700 --sclk-limit 2000 --truth truth.json")
    node.run(SIM, "set", "--fault", "reset:0")
    assert (node.changed(), node.read(LEVEL), node.changed(1)["power_cap_w"]) == ({}, "auto", 700)
    node.put(CAP, "800000000")
    assert node.get()["highest_cap_sum_w"] == 2100
    node.run(SIM, "set")
    settings = node.get()
    node.host.communicate(timeout=PATIENCE_SEC)
    assert (settings["highest_cap_sum_w"], json.loads(Path("truth.json").read_text())["settings"]) == (
        1500,
        settings,
    )


def test_the_state_folder_is_the_nodes_unless_one_is_given(monkeypatch):
    assert os.stat(Node().env["WATTLAP_STATE_DIR"]).st_mode & 0o777 == 0o755
    monkeypatch.setenv("WATTLAP_STATE_DIR", "mine")
    assert Node().env["WATTLAP_STATE_DIR"] == "mine"


@pytest.mark.parametrize(("table", "offset"), [("1.6", 312), ("1.8", 344)])
def test_each_xcd_shows_the_activity(table, offset):
    node = Node(f"--table {table}")
    node.load("--activity", "0.3")
    node.run(SIM, "set")
    busy = struct.unpack_from("<8I", (node.folder / "gpu_metrics").read_bytes(), offset)
    assert (sum(busy) / 8, max(busy) - min(busy), node.read("gpu_busy_percent")) == (30, 8, "30")


def test_nvml_tells_activity_from_utilization():
    node = Node()
    node.load("--activity", "0.3")
    sample = """
import struct
ring = [ctypes.c_void_p() for _ in range(6)]
for each in ring:
    nvml("GpmSampleAlloc", ctypes.byref(each))
    nvml("GpmSampleGet", ctypes.c_void_p(1), each)
    time.sleep(0.02)  # NVML wants 100 ms between the two that it compares.
query = ctypes.create_string_buffer(struct.pack("IIPPI", 1, 1, ring[0].value, ring[5].value, 2), 13344)
assert nvml("GpmMetricsGet", query) == 0
"""
    both = "[struct.unpack_from('d', query, 32)[0], ask('GetUtilizationRates') % 2**32]"
    assert node.evaluate(both, sample) == [30, 100]
    support = "[nvml('GpmQueryDeviceSupport', ctypes.c_void_p(1), answer), answer[1]]"
    assert Node("--no-gpm").evaluate(support, "answer = (ctypes.c_uint * 2)(1, 1)") == [0, 0]


def test_a_mix_alternates():
    node = Node()
    node.load("--mix")
    for percent in ("20", "100", "20"):
        wait_until(lambda percent=percent: node.read("gpu_busy_percent") == percent)


def test_a_flicker_takes_many_values():
    node = Node()
    node.load("--flicker")
    node.set()
    seen = set()
    wait_until(lambda: seen.add(int(node.read("gpu_busy_percent"))) or len(seen) > 10)
    assert 20 <= min(seen) < max(seen) <= 100


def test_a_load_that_waits_loses_little_speed_and_much_power_at_a_low_clock():
    def speed_and_power(mhz):
        node = on_node(f"--gpus 1 --sclk-limit {mhz} --truth truth.json")
        execute(*node, SIM, "load", "--activity", "0.2", "--duration", "0.2")
        truth = json.loads(Path("truth.json").read_text())
        return truth["output_tokens"] / truth["measured_sec"], truth["per_gpu"]["0"]["avg_power_w"]

    slow, fast = speed_and_power(1200), speed_and_power(2400)
    assert (slow[0] / fast[0], slow[1] / fast[1]) == pytest.approx((0.92, 0.62), abs=0.02)
