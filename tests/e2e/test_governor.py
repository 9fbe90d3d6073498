"""`run --govern`. The rule's arithmetic has unit tests; these follow it from the options to the cards."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
from harness import codes, message, read_report, wait_until
from sim_node import Node, node_for
from simulated import await_measured_samples

FE = "GPU_FREQUENCY_EFFICIENT_HIGH_INTENSITY"
on_direct_sources = pytest.mark.parametrize("source", ["sysfs", "nvml"])


def governed(source, options="", node="", load=("--activity", "0.3")):
    """With Fe at 1200 MHz, the default load's clock is 1200 + 0.3 * (2400 - 1200) = 1560 MHz."""
    node = Node(f"--cap 1100 {node}")
    node.load(*load)
    node.set()
    words = f"--source {source} --govern --efficient-clock 1200 --samples samples.csv {options}"
    return node, node.hold(words)


def await_clocks(node, *mhz):
    wait_until(lambda: node.each("sclk_max_mhz") == list(mhz))


def finish(node, live):
    report = live.finish()
    assert [node.changed(0), node.changed(1), node.journals()] == [{"power_cap_w": 1100}] * 2 + [[]]
    return report


def resolved(options, env=None):
    result = node_for("sysfs").wattlap(f"run --govern {options}", "true", env=env)
    assert result.returncode == 0, result.stderr
    governor = read_report()["governor"]
    return [governor[key] for key in ("phi", "resolved_efficient_mhz", "resolved_max_mhz")]


def efficient(hertz, **fields):
    entry = {"domain": "board", "description": "Fe", "units": "hertz", "aggregation": "average"}
    return entry | {"values": [hertz]} | fields


@pytest.mark.threaded
@on_direct_sources
def test_it_settles_at_the_formulas_clock_and_then_writes_nothing(source):
    node, live = governed(source, "--power-cap 900")
    await_clocks(node, 1560, 1560)
    cards = node.get()["cards"]
    assert (cards[0]["sclk_min_mhz"], cards[0]["power_cap_w"]) == (1560 if source == "nvml" else 500, 900)
    await_measured_samples(10)
    assert node.get()["cards"] == cards
    report = finish(node, live)
    expected = {"phi": 0.5, "frequency_requests": 4, "clipped_requests": 0, "period_sec": 0.02}
    expected |= {"resolved_max_mhz": 2400, "resolved_efficient_mhz": 1200, "resolved_range_mhz": 1200}
    assert {key: report["governor"][key] for key in expected} == expected
    assert report["per_gpu"]["0"]["sclk_max_mhz"] is None
    assert report["per_gpu"]["0"]["active_region"]["energy_j"] > 0
    assert not codes(report) & {"setting_not_held", "restore_failed"}


@on_direct_sources
@pytest.mark.parametrize(("phi", "mhz"), [(0, 2400), (1, 1200)])
def test_the_ends_of_phi_leave_one_clock(source, phi, mhz):
    node, live = governed(source, f"--phi {phi}")
    await_measured_samples(8)
    assert node.each("sclk_max_mhz") == [mhz, mhz]
    governor = finish(node, live)["governor"]
    assert [governor[key] for key in ("resolved_max_mhz", "resolved_range_mhz", "frequency_requests")] == [
        mhz,
        0,
        2,
    ]


@on_direct_sources
def test_each_card_follows_its_own_activity_under_the_given_top(source):
    node, live = governed(source, "--sclk-limit 1800", load=("--activity", "0.5", "--cards", "0"))
    await_clocks(node, 1500, 1200)
    assert finish(node, live)["per_gpu"]["1"]["active_region"] is None


@pytest.mark.threaded
@on_direct_sources
def test_it_goes_on_steering_under_a_new_guardian(source):
    node, live = governed(source, load=("--mix",))
    await_clocks(node, 1440, 1440)
    os.kill(node.guardians()[0], signal.SIGKILL)
    await_clocks(node, 2400, 2400)
    await_clocks(node, 1440, 1440)
    assert codes(finish(node, live)) & {"guardian_replaced", "setting_not_held"} == {"guardian_replaced"}


@pytest.mark.threaded
def test_a_refused_step_restores_the_cards_and_fails_the_round():
    node, live = governed("sysfs", node="--fault refuse-set:1 --refuse-value 1560")
    wait_until(lambda: not node.journals())
    assert "card 1" in message(finish(node, live), "setting_not_held")


def blind_cards(node, live, expected):
    """A few blind steps are not worth a warning, so this waits for a checkpoint that has had enough."""

    def blind_in(report):
        return [warning["gpu"] for warning in report["warnings"] if warning["code"] == "governor_blind"]

    wait_until(lambda: blind_in(read_report()) == expected)
    report = finish(node, live)
    assert blind_in(report) == expected
    return report


def test_without_gpm_the_cards_stay_at_the_top_and_it_says_why():
    node, live = governed("nvml", "--checkpoint-interval 50ms", "--no-gpm")
    report = blind_cards(node, live, [0, 1])
    assert report["governor"]["frequency_requests"] == 2
    assert "Hopper" in message(report, "governor_blind")


def test_a_card_that_goes_blind_gets_the_top_while_the_other_is_steered():
    node, live = governed("sysfs", "--checkpoint-interval 50ms")
    await_clocks(node, 1560, 1560)
    node.set("--fault", "stall:1")
    await_clocks(node, 1560, 2400)
    blind_cards(node, live, [1])


def test_the_efficient_clock_defaults_to_the_middle_of_the_range():
    assert resolved("") == [0.5, (500 + 2400) / 2, 2400]


def test_geopms_two_files_are_read_and_options_win_over_them():
    Path("policy.json").write_text('{"GPU_PHI": 0.75}')
    Path("fe.json").write_text(json.dumps({FE: efficient(1.2e9), f"{FE}@elsewhere": efficient(9e8)}))
    files = "--agent-policy policy.json --const-config fe.json"
    assert resolved(files) == [0.75, 1200, 1800]
    assert resolved(f"{files} --phi 0.25 --efficient-clock 1000") == [0.25, 1700, 2400]


def test_this_hosts_entry_wins_and_nan_is_the_default_phi():
    Path("policy.json").write_text('{"GPU_PHI": "NAN"}')
    Path("fe.json").write_text(
        json.dumps({f"{FE}@{socket.gethostname()}": efficient(9e8), FE: efficient(1.2e9)})
    )
    assert resolved("--agent-policy policy.json", {"GEOPM_CONST_CONFIG_PATH": "fe.json"}) == [0.5, 900, 2400]


@pytest.mark.parametrize(
    ("options", "file", "cause"),
    [
        ("--govern --phi 1.1", None, "from 0 to 1"),
        ("--govern --phi=-1", None, "from 0 to 1"),
        ("--phi 0.5", None, "add --govern"),
        ("--govern --efficient-clock 2401", None, "500 to 2400 MHz"),
        ("--govern --efficient-clock 1600 --sclk-limit 1500", None, "500 to 1500 MHz"),
        ("--govern --source amd-smi", None, "the driver's own readings"),
        ("--govern --const-config absent.json", None, "absent.json"),
        ("--govern --agent-policy f.json", "{", "f.json"),
        ("--govern --agent-policy f.json", {"GPU_PHI": 2}, "from 0 to 1"),
        ("--govern --agent-policy f.json", {"CPU_PHI": 0.5}, "CPU_PHI"),
        ("--govern --const-config f.json", [], "not a JSON object"),
        ("--govern --const-config f.json", {FE: efficient(1200)}, "1.2e9"),
        ("--govern --const-config f.json", {FE: efficient(3e9)}, "500 to 2400 MHz"),
        ("--govern --const-config f.json", {FE: efficient(1.2e9, units="watts")}, "hertz"),
    ],
)
def test_bad_input_is_refused_before_any_write(options, file, cause):
    Path("f.json").write_text(file if isinstance(file, str) else json.dumps(file))
    node = node_for("amd-smi" if "amd-smi" in options else "sysfs")
    assert cause in node.refusal(f"run {options}")
    assert node.each("writes") == [0, 0]
