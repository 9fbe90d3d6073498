"""Targets and budgets, judged by what the simulated cards hold."""

import json

import pytest
from daemon_harness import Daemon
from harness import SIM, wait_until
from sim_node import on_every_source


def wait_for_caps(daemon, caps):
    wait_until(lambda: daemon.node.each("power_cap_w") == caps)


@on_every_source
def test_targets_add_up_and_clear_puts_back_what_was_there_before_the_first(source):
    daemon = Daemon(source)
    before = daemon.node.settings()
    daemon.run("target set --gpus 0 --power-cap 900")
    daemon.run("target set --gpus 0 --power-cap 800")
    daemon.run("target set --gpus 0 --sclk-limit 1500")
    assert daemon.node.each("power_cap_w") == [800, 1100]
    assert daemon.node.each("sclk_max_mhz") == [1500, 2400]
    held, free = daemon.json("target get")["cards"]
    assert (held["state"], free["state"], held["target"]["sclk_limit_mhz"]) == ("held", "none", 1500)
    assert [held[key]["power_cap_w"] for key in ("target", "current", "before")] == [800, 800, 1100]
    assert [daemon.metric("gpu_target_power_cap_watts", gpu=gpu) for gpu in (0, 1)] == [800, None]
    daemon.run("target clear")
    assert daemon.node.settings() == before
    assert (daemon.targets("state"), daemon.node.journals()) == (["none", "none"], [])


@on_every_source
@pytest.mark.parametrize("fault", ["refuse-set", "ignore-set"])
def test_if_one_card_refuses_none_changes(source, fault):
    daemon = Daemon(source, sim=f"--fault {fault}:1")
    before = daemon.node.settings()
    assert "card 1" in daemon.refusal("target set --power-cap 900")
    assert daemon.node.settings() == before
    assert daemon.targets("state") == ["none", "none"]
    assert json.loads((daemon.state / "targets.json").read_text())["cards"] == {}


def test_a_target_out_of_range_is_refused_before_any_write():
    daemon = Daemon("nvml")
    for wish in ("--power-cap 5000", "--power-cap 100", "--budget-w 300", "--budget-w 0", ""):
        daemon.refusal(f"target set {wish}")
    assert daemon.node.each("writes") == [0, 0]


@pytest.mark.threaded
@on_every_source
def test_drift_after_a_reset_is_mended_unasked(source):
    daemon = Daemon(source)
    daemon.run("target set --power-cap 900 --sclk-limit 1500")
    held = daemon.node.settings()
    daemon.node.set("--fault", "reset:1")
    daemon.wait_for_log("card 1 had")
    wait_until(lambda: daemon.node.settings() == held)
    daemon.wait_for_metric("gpu_target_mends_total", lambda mends: mends >= 1, gpu=1)
    assert daemon.targets("times_mended")[0] == 0
    daemon.stop()


def test_a_card_that_cannot_be_mended_fails_enforce_and_needs_forget():
    daemon = Daemon("nvml")
    daemon.run("target set --power-cap 900")
    daemon.run("target enforce")
    daemon.node.set("--fault", "refuse-set:1")
    daemon.node.set("--cap", "1000")
    daemon.run("target enforce", status=1)
    assert daemon.targets("state") == ["held", "failed"]
    assert daemon.metric("gpu_target_failed", gpu=1) == 1
    assert "--forget" in daemon.refusal("target clear")
    assert daemon.node.each("power_cap_w") == [900, 1000]
    daemon.run("target clear --forget")
    assert daemon.node.each("power_cap_w") == [1100, 1000]
    assert daemon.targets("state") == ["none", "none"]


@on_every_source
def test_targets_stay_across_a_stop_and_a_crash_and_are_set_again_at_the_start(source):
    daemon = Daemon(source)
    daemon.run("target set --power-cap 900")
    daemon.stop()
    assert daemon.node.each("power_cap_w") == [900, 900]
    daemon.start()
    daemon.kill()
    assert daemon.node.each("power_cap_w") == [900, 900]
    daemon.node.set("--cap", "1300")
    daemon.start()
    wait_for_caps(daemon, [900, 900])
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [1100, 1100]


def test_nvidia_takes_a_lock_ecc_and_a_compute_mode():
    daemon = Daemon("nvml")
    before = daemon.node.settings()
    daemon.run("target set --sclk-lock 1507 --ecc off --compute-mode exclusive")
    (lock,) = {target["sclk_lock_mhz"] for target in daemon.targets("target")}
    assert 1507 - 15 < lock <= 1507
    expected = {"locked": True, "sclk_min_mhz": lock, "sclk_max_mhz": lock}
    expected |= {"ecc_pending": False, "compute_mode": 3}
    assert [daemon.node.changed(card) for card in (0, 1)] == [expected | {"power_cap_w": 1100}] * 2
    assert daemon.targets("ecc_until_reboot") == [True, True]
    daemon.run("target clear")
    assert daemon.node.settings() == before


def test_amd_refuses_what_only_nvidia_has():
    daemon = Daemon()
    for wish in ("--sclk-lock 1500", "--ecc off", "--compute-mode exclusive"):
        daemon.refusal(f"target set --power-cap 900 {wish}")
    assert daemon.node.each("writes") == [0, 0]


@pytest.mark.threaded
@on_every_source
def test_a_budget_moves_watts_to_the_throttled_card_and_is_never_passed(source):
    daemon = Daemon(source)
    # This also starts highest_cap_sum_w afresh.
    daemon.node.set("--cap", "700")
    daemon.run("target set --budget-w 1600")
    assert daemon.targets("budget_w") == [1600, 1600]
    for gpu in (0, 1):
        load = daemon.load(gpu, watts=1100)
        assert daemon.node.each("power_cap_w")[1 - gpu] <= 500
        load.terminate()
        load.wait()
    assert "name them all" in daemon.refusal("target clear --gpus 0")
    daemon.stop()
    assert 1500 < daemon.node.get()["highest_cap_sum_w"] <= 1600


def test_a_budget_outlasts_a_crash_and_keeps_to_the_cap_of_each_card():
    daemon = Daemon()
    daemon.node.set("--cap", "700")
    daemon.run("target set --budget-w 1600 --power-cap 1000")
    daemon.crash_and_restart()
    daemon.load(gpu=1, watts=990)
    assert daemon.node.each("power_cap_w")[1] == 1000
    assert daemon.node.get()["highest_cap_sum_w"] <= 1600
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [700, 700]


def test_clearing_a_budget_lowers_before_it_raises():
    daemon = Daemon()
    daemon.node.set("--cap", "800")
    daemon.run("target set --budget-w 1600")
    daemon.load(gpu=1, watts=1100)
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [800, 800]
    assert daemon.node.get()["highest_cap_sum_w"] <= 1600


@on_every_source
def test_a_sweep_borrows_below_the_target_but_not_above(source):
    daemon = Daemon(source, gpus=1)
    daemon.run("target set --power-cap 900")
    assert "target" in daemon.node.refusal("run --power-cap 1000")
    refused = daemon.node.wattlap("sweep --power-cap 700,1000 --output-dir above", "true")
    assert refused.returncode != 0
    assert "target" in refused.stderr
    assert daemon.node.each("writes") == [1]
    script = f"wattlap target enforce >&2 && {SIM} get | tr -d '\\n' >> seen && echo >> seen"
    daemon.sweep("--power-cap 700,800 --output-dir below", "sh", "-c", script)
    with open("seen") as seen:
        assert sorted(json.loads(line)["cards"][0]["power_cap_w"] for line in seen) == [700, 800]
    assert daemon.node.each("power_cap_w") == [900]


@on_every_source
def test_a_borrowed_card_is_left_alone_until_its_borrower_is_killed(source):
    daemon = Daemon(source, gpus=1)
    daemon.run("target set --power-cap 900")
    live = daemon.node.hold("--power-cap 700")
    daemon.run("target enforce")
    assert (daemon.targets("state"), daemon.node.each("power_cap_w")) == (["borrowed"], [700])
    daemon.refusal("target set --power-cap 800")
    daemon.refusal("target clear")
    daemon.node.kill_both(live)
    wait_for_caps(daemon, [900])
    wait_until(lambda: daemon.targets("state") == ["held"] and not daemon.node.journals())
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [1100]


def test_a_memory_limit_is_refused_on_a_card_in_determinism():
    daemon = Daemon()
    assert daemon.node.put("power_dpm_force_performance_level", "perf_determinism") == [None]
    assert "could not be put back" in daemon.refusal("target set --gpus 0 --mclk-limit 1100")
