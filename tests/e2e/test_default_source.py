"""No flags, on AMD: the driver's table, with amd-smi at its real pace as the witness."""

import json
from pathlib import Path

import pytest
from harness import LiveRound, execute, message, read_report, wait_until

pytestmark = pytest.mark.threaded


def node(*options):
    return ["wattlap-sim", "--faces", "amd-smi,sysfs", "--cap", "700", "--gpus", "2", *options, "--"]


def round_until(condition, *faults):
    """A round on loaded cards. Its window opens at the start, and closes once `condition` has held."""
    script = "wattlap-sim load --no-marks --duration 999 & read _; kill $!"
    live = LiveRound("--checkpoint-interval", "50ms", before=node(*faults), script=script)
    wait_until(lambda: condition(read_report()))
    return live.finish()


def test_a_short_window_has_every_figure():
    words = ["wattlap", "run", "--", "wattlap-sim", "load", "--warmup", "0.5", "--duration", "3"]
    assert execute(*node("--truth", "truth.json"), *words).returncode == 0
    report, truth = read_report(), json.loads(Path("truth.json").read_text())
    assert report["source"] == "sysfs"
    # The window also holds the idle moments in which the load starts and reaps `wattlap mark`.
    idle_sec = report["measured_sec"] - truth["measured_sec"]
    for gpu, card in report["per_gpu"].items():
        true = truth["per_gpu"][gpu]
        assert card["energy_j"] == pytest.approx(true["energy_j"] + true["idle_power_w"] * idle_sec, rel=0.03)
        share = true["power_throttle_fraction"] * truth["measured_sec"] / report["measured_sec"]
        assert card["power_throttle_fraction"] == pytest.approx(share, abs=0.05)


def test_the_witness_agrees_with_a_sound_table():
    report = round_until(lambda report: report["witness"] and report["witness"]["readings"] >= 2)
    assert (report["source"], report["witness"]["source"], report["witness"]["agreed"]) == (
        "sysfs",
        "amd-smi",
        True,
    )


@pytest.mark.parametrize("field", ["power", "clock", "ticks", "energy"])
def test_a_table_that_is_decoded_wrongly_gives_none_of_its_figures(field):
    report = round_until(
        lambda report: report["source"] == "amd-smi" and report["samples"] >= 3, "--fault", f"moved-{field}"
    )
    assert (report["source"], report["witness"]["agreed"]) == ("amd-smi", False)
    assert "--bundle" in message(report, "witness_disagreed")
    for card in report["per_gpu"].values():
        assert card["avg_power_w"] in (None, pytest.approx(700, rel=0.05))
        assert card["sclk_mean_mhz"] in (None, pytest.approx(970, rel=0.1))
        assert card["energy_j"] in (None, pytest.approx(700 * report["windows"][0]["time_sec"], rel=0.05))
        assert card["power_throttle_fraction"] in (None, pytest.approx(1, abs=0.05))


def test_a_table_of_an_unknown_version_leaves_it_to_amd_smi():
    assert execute(*node("--fault", "new-table"), "wattlap", "run", "--", "true").returncode == 0
    assert (read_report()["source"], read_report()["witness"]) == ("amd-smi", None)


def test_a_witness_that_hangs_holds_nothing_up():
    words = ["wattlap", "run", "--query-timeout", "1h", "--", "wattlap-sim", "load", "--duration", "1"]
    assert execute(*node("--fault", "hang:sample", "--fault", "hang:counters"), *words).returncode == 0
    report = read_report()
    assert (report["source"], report["witness"]["agreed"], report["energy_j"] > 0) == ("sysfs", None, True)


def test_the_governor_and_a_cap_need_no_flag():
    words = ["wattlap", "run", "--govern", "--efficient-clock", "1000", "--power-cap", "900", "--"]
    result = execute(*node(), *words, "wattlap-sim", "load", "--duration", "0.5")
    report = read_report()
    assert (result.returncode, report["governor"]["steps"] > 0, report["applied"]["restored"]) == (
        0,
        True,
        True,
    )
