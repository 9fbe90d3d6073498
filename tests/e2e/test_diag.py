import os
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from diag_rig import Diagnosis, Rig
from harness import PATIENCE_SEC, SIM, execute, processes_marked, wait_until, wattlap
from sim_node import on_every_source

# It ends only once the node has ticked, and with that taken up any new fault.
# Light, so that it draws little more than an idle card; and long enough for a starved sampler to see.
BRIEF_LOAD = "wattlap-sim load --duration 1.5 --intensity 0.02"


def make_files(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def occupy(rig, card):
    rig.start(SIM, "load", "--duration", "999", "--cards", str(card))
    wait_until(lambda: "in use by" in rig.diag().says("processes", card))


@on_every_source
def test_level_1_passes_only_what_it_checked(source):
    seen = Rig(source, gpus=2).diag()
    assert (seen.json["status"], seen.json["level"]) == ("pass", 1)
    assert seen.each("driver") == seen.each("processes") == ["pass", "pass"]
    assert seen.each("opencl") == seen.each("device_nodes") == ["skip", "skip"]
    assert "there is no OpenCL" in seen.says("opencl")
    assert "level 1" in seen.stderr


def test_nothing_tested_is_no_pass():
    no_card = Diagnosis(wattlap("diag", "--json", "--junit", "none.xml"))
    assert (no_card.exit, no_card.tests) == (3, {})
    assert ElementTree.parse("none.xml").getroot().get("errors") == "1"
    result = Rig().wattlap("diag --level 3 --quiet")
    assert (result.returncode, result.stderr) == (3, "")
    assert "every test of level 3 was skipped" in result.stdout


@pytest.mark.parametrize(
    "words",
    [
        ["--level", "4"],
        ["--memory", "1K"],
        ["--memory", "lots"],
        ["--matrix-size", "100"],
        ["--stress-command", "true"],
        ["--level", "3", "--stress-command", "sh -c 'open"],
        ["--junit", "absent/diag.xml"],
    ],
)
def test_bad_usage(words):
    result = wattlap("diag", *words)
    assert (result.returncode, result.stdout) == (2, "")


def test_device_nodes():
    rig = Rig(gpus=2)
    make_files("dev/kfd", "dev/dri/renderD128")
    seen = rig.diag("--dev-root dev")
    assert seen.each("device_nodes") == ["pass", "fail"]
    assert "is missing" in seen.says("device_nodes", 1)
    Path("dev/kfd").chmod(0)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and (not shutil.which("setpriv") or execute(*as_user, "cat", "dev/kfd", "-").returncode):
        pytest.skip("root cannot give up its rights here")
    seen = Diagnosis(execute(*as_user, *rig.words("--dev-root dev"), env=rig.env))
    assert "closed to this user" in seen.says("device_nodes")


def test_nvidia_nodes_go_by_minor_number():
    information = Path("proc/driver/nvidia/gpus/0000:05:00.0/information")
    make_files("dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia3", information)
    information.write_text("Model: \t H100\nDevice Minor: \t 3\n")
    assert Rig("nvml", gpus=2).diag("--dev-root dev").each("device_nodes") == ["pass", "skip"]


def test_conflicting_variables():
    rig = Rig()
    assert rig.diag(HIP_LAUNCH_BLOCKING="0", CUDA_LAUNCH_BLOCKING="1").each("environment") == ["pass"]
    seen = rig.diag(HSA_TOOLS_LIB="librocprofiler.so")
    assert (seen.json["status"], seen.each("environment")) == ("warn", ["warn"])


def test_retired_pages():
    rig = Rig()
    (rig.folder / "ras/gpu_vram_bad_pages").unlink()
    assert rig.diag().each("retired_pages") == ["skip"]
    for states, status in [("R" * 62, "pass"), ("R" * 63, "fail"), ("RP", "warn"), ("PF", "fail")]:
        lines = [f"0x{page:08x} : 0x00001000 : {state}\n" for page, state in enumerate(states)]
        (rig.folder / "ras/gpu_vram_bad_pages").write_text("".join(lines))
        assert rig.diag().each("retired_pages") == [status]


def test_sound_cards_pass_and_a_slow_one_stands_out():
    rig = Rig("nvml", gpus=3, kernels=True)
    seen = rig.diag("--level 3 --junit diag.xml", SHIM_KERNEL_US="100,100,200")
    for name in ("opencl", "memory", "host_copy", "peer_copy", "matrix", "memory_bandwidth", "ecc", "xids"):
        assert seen.each(name) == ["pass"] * 3, seen.says(name)
    assert seen.having("fail") == {("siblings", 2)}
    assert seen.figures("siblings", 2) == {"matrix_ratio": 0.5, "memory_bandwidth_ratio": 0.5}
    assert seen.figures("memory")["tested_bytes"] == 2**20
    assert seen.figures("matrix")["flop_per_sec"] == pytest.approx(2 * 64**3 / 100e-6)
    assert seen.figures("memory_bandwidth")["bytes_per_sec"] == pytest.approx(2**20 / 100e-6)
    assert [seen.figures("peer_copy", gpu)["peer_gpu"] for gpu in range(3)] == [1, 2, 0]
    suite = ElementTree.parse("diag.xml").getroot()
    assert [case.get("name") for case in suite.iterfind(".//testcase[failure]")] == ["siblings, card 2"]
    assert len(suite.findall(".//skipped")) == len(seen.having("skip"))


@pytest.mark.parametrize(
    ("flip", "level", "name", "words"),
    [
        ("fill:3", 2, "memory", "pattern 00, first at byte 0x1000"),
        ("fill:7", 2, "memory", "address-in-address"),
        ("write:9", 2, "host_copy", "to the card"),
        ("read:9", 2, "host_copy", "from the card"),
        ("multiply:1", 3, "matrix", "row 16 of the first product"),
        ("multiply:2", 3, "matrix", "row 16, column 0"),
        ("stream:1", 3, "memory_bandwidth", "within the card"),
    ],
)
def test_a_wrong_bit_fails(flip, level, name, words):
    seen = Rig(kernels=True).diag(f"--level {level}", SHIM_FLIP=flip)
    assert (seen.exit, seen.each(name)) == (1, ["fail"])
    assert words in seen.says(name)


def test_a_wrong_bit_is_laid_to_the_card_at_that_address():
    seen = Rig(gpus=2, kernels=True).diag("--level 2", SHIM_BUSES="21,5", SHIM_FLIP="copy:9", SHIM_ON="0")
    assert seen.having("fail") == {("peer_copy", 0)}
    assert seen.says("peer_copy").startswith("to card 1: wrong data")


@pytest.mark.parametrize("query", ["khr", "amd", "nvidia"])
def test_devices_are_matched_by_address(query):
    seen = Rig(gpus=2, kernels=True).diag(SHIM_QUERY=query, SHIM_BUSES="99,0,21")
    assert seen.each("opencl") == ["skip", "pass"]
    assert "device 2" in seen.says("opencl", 1)


def test_a_named_device_proves_nothing_about_the_card():
    rig = Rig("nvml", kernels=True)
    plain = "--level 3 --opencl-library libOpenCL.so.1"
    assert rig.diag(plain).exit == 3
    seen = rig.diag(f"{plain} --opencl-device 0")
    assert (seen.exit, seen.each("matrix")) == (0, ["pass"])
    assert "not provably on this card" in seen.says("matrix")
    for name in ("power", "thermal", "ecc", "xids", "siblings", "copy_replays", "load_replays"):
        assert seen.each(name) == ["skip"]
    assert "not known to be this card" in rig.diag("--level 2 --opencl-device 1").says("memory")
    assert rig.wattlap("diag --opencl-device 3").returncode == 2


def test_a_card_in_use_gets_no_load_unless_forced():
    rig = Rig(gpus=2, kernels=True)
    occupy(rig, 1)
    seen = rig.diag("--level 2")
    assert (seen.each("processes"), seen.each("memory")) == (["pass", "warn"], ["pass", "skip"])
    assert seen.each("peer_copy") == ["skip", "skip"]
    assert rig.diag("--level 2 --gpus 1 --force").each("memory") == ["pass"]


def test_a_busy_card_with_no_listed_process_gets_no_load():
    rig = Rig("nvml")
    rig.start(SIM, "load", "--duration", "999", "--vram", "0")
    wait_until(lambda: "cannot be listed" in rig.diag().says("processes"))
    assert rig.stress("touch started").exit == 3
    assert not Path("started").exists()


def test_a_load_that_hangs_or_crashes_fails():
    rig = Rig(kernels=True)
    seen = rig.diag("--level 3 --load-timeout 100ms", SHIM_HANG="hung")
    assert seen.having("fail") == {("memory", 0)}
    assert "was killed" in seen.says("memory")
    assert "earlier load hung" in seen.says("matrix")
    assert "died of SIGABRT" in rig.diag("--level 2", SHIM_CRASH="1").says("memory")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("ours", [True, False])
def test_no_load_outlives_wattlap(number, ours, isolated):
    rig = Rig(kernels=ours)
    mark = f"{isolated}/load"
    command = "" if ours else """--stress-command "sh -c 'sleep 999 & touch hung; wait'" """
    process = subprocess.Popen(
        rig.words(f"--level 3 --junit diag.xml {command}"),
        env=rig.env | {"SHIM_HANG": "hung", "MARK": mark},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(Path("hung").exists)
    process.send_signal(number)
    assert process.communicate(timeout=PATIENCE_SEC)[0] == b""
    assert process.returncode == -number
    wait_until(lambda: not processes_marked(mark))
    assert "did not finish" in Path("diag.xml").read_text()


@on_every_source
def test_a_stress_command_gets_the_cards_in_its_mask(source):
    rig = Rig(source, "--hip-order 1,0", gpus=2)
    rig.env["HIP_VISIBLE_DEVICES"] = "0"
    seen = rig.stress(f"wattlap diag --json > inner.json; {BRIEF_LOAD}", "--gpus 1 --interval 20ms")
    assert seen.each("stress") == ["pass"]
    inner = subprocess.CompletedProcess([], 0, Path("inner.json").read_text(), "")
    assert {gpu for _, gpu in Diagnosis(inner).tests} == {None, 1}


def test_a_stress_command_is_judged_by_its_exit_status():
    rig = Rig()
    seen = rig.stress("echo it broke; exit 7")
    assert (seen.exit, seen.each("power")) == (1, ["skip"])
    assert seen.says("stress").endswith("status 7: it broke")
    assert rig.diag("--level 3 --stress-command absent").exit == 3
    assert rig.diag("--level 3 --stress-command 'true > made'").each("stress") == ["skip"]
    assert not Path("made").exists()


def test_errors_under_load_fail_their_card():
    seen = Rig("nvml", gpus=2).stress(
        f"wattlap-sim set --fault uncorrectable:1 --fault replay:0; {BRIEF_LOAD}"
    )
    assert seen.each("ecc") == seen.each("xids") == ["pass", "fail"]
    assert (seen.each("load_replays"), seen.figures("load_replays")) == (["pass"] * 2, {"pcie_replays": 1})


def test_replays_fail_above_the_limit():
    rig = Rig("sysfs", "--table none")
    count = rig.folder / "pcie_replay_count"
    for replays, status in [(80, "pass"), (81, "fail")]:
        count.write_text("174\n")
        assert rig.stress(f"echo {174 + replays} > {count}; {BRIEF_LOAD}").each("load_replays") == [status]


def test_heat_counts_against_a_badly_cooled_card():
    seen = Rig("nvml", "--hot 1", gpus=2).stress("wattlap-sim load --duration 1")
    assert seen.each("thermal")[0] == "pass"
    assert seen.each("thermal")[1] in ("warn", "fail")


@pytest.mark.parametrize(
    ("target", "status", "words"),
    [
        ("--target-power 200", "pass", "reaches 150 W"),
        ("--target-power 900", "fail", "is below 675 W"),
        ("--target-power 1000", "skip", "cap of 700 W rules out"),
        ("", "warn", "is below 525 W"),
    ],
)
def test_peak_power_against_the_target(target, status, words):
    rig = Rig("sysfs", "--cap 700")
    # A starved sampler gives a skip, which is right, and so is tried again.
    seen = wait_until(
        lambda: (
            (run := rig.stress(BRIEF_LOAD, f"--interval 5ms {target}"))
            and not any(cause in run.says("power") for cause in ("too few", "not read", "provably"))
            and run
        )
    )
    assert seen.each("power") == [status]
    assert words in seen.says("power")
