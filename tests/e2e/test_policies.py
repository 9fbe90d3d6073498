"""The daemon's policies. Where a test has a near miss, card 0 has it and card 1 has the fault."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from daemon_harness import Daemon
from harness import PATIENCE_SEC, WATTLAP, execute, processes_marked, wait_until
from sim_node import SOURCES, on_every_source

HOT = "policy add hot --when temperature --above 90 --clear-after 0"


def events(daemon, kind=None):
    return [event for event in daemon.json("policy events")["events"] if kind in (None, event["event"])]


def await_events(daemon, kind, count=1):
    return wait_until(lambda: found if len(found := events(daemon, kind)) >= count else None)


def turns(daemon):
    return [
        (each["policy"], each["event"], each["gpu"]) for each in events(daemon) if each["event"] != "action"
    ]


def firing_on(daemon):
    return {policy["name"]: policy["firing_on"] for policy in daemon.json("policy list")["policies"]}


def heat(daemon, degrees, gpu=1):
    daemon.node.set("--state", f"hotspot={degrees}:{gpu}")


def settle(daemon):
    """Returns once the policies have seen fresh reads of everything."""
    daemon.node.wattlap("health")
    daemon.wait_for_samples(2)


def await_caps(daemon, *caps):
    wait_until(lambda: daemon.node.each("power_cap_w") == list(caps))


@pytest.mark.parametrize(
    ("condition", "source", "state", "above"),
    [
        (condition, source, state, above)
        for condition, sources, state, above in [
            ("ecc", SOURCES, "uncorrectable+=", 2),
            ("pcie", SOURCES, "pcie-replays+=", 50),
            ("link", SOURCES, "link-soft-errors+=", 5),
            ("link", ["sysfs"], "link-hard-errors+=", 0),
            ("retired-pages", SOURCES, "retired-pages=", 10),
            ("retired-pages", ["nvml"], "remapped-rows=", 0),
            ("temperature", SOURCES, "hotspot=", 90),
            ("power", SOURCES, "power=", 1200),
        ]
        for source in sources
    ],
)
def test_a_policy_fires_once_above_its_threshold_and_not_at_it(condition, source, state, above):
    daemon = Daemon(source, sim="--state uncorrectable=9 --state link-soft-errors=99")
    daemon.run(f"policy add p --when {condition} --above {above} --within 1h")
    settle(daemon)
    daemon.node.set("--state", f"{state}{above}:0", "--state", f"{state}{above + 1}:1")
    settle(daemon)
    (event,) = await_events(daemon, "fired")
    assert (event["gpu"], event["condition"], event["value"], event["above"]) == (
        1,
        condition,
        above + 1,
        above,
    )
    metrics = daemon.wait_for_samples(1)
    for name in ("gpu_policy_firing", "gpu_policy_fires_total"):
        assert [metrics.value(name, policy="p", gpu=gpu) for gpu in (0, 1)] == [0, 1]


def test_xids_are_counted():
    daemon = Daemon("nvml")
    daemon.run("policy add p --when xid --above 1 --within 1h")
    settle(daemon)
    daemon.node.set("--state", "xid=31")
    daemon.node.set("--state", "xid=79:1")
    assert await_events(daemon, "fired")[0]["value"] == 2
    settle(daemon)
    assert turns(daemon) == [("p", "fired", 1)]


@on_every_source
def test_a_loaded_card_is_throttled_and_an_idle_one_is_not(source):
    daemon = Daemon(source)
    daemon.run("policy add p --when throttle --above 0.5 --clear-after 1h")
    daemon.load(gpu=1)
    await_events(daemon, "fired")
    assert turns(daemon) == [("p", "fired", 1)]


@on_every_source
def test_a_card_that_is_lost_fires_and_one_that_is_only_unread_does_not(source):
    daemon = Daemon(source, gpus=3)
    daemon.run("policy add p --when lost")
    settle(daemon)
    daemon.node.set("--fault", "unread:0", "--fault", "lost:1")
    await_events(daemon, "fired")
    daemon.wait_for_samples(2)
    assert turns(daemon) == [("p", "fired", 1)]


@pytest.mark.threaded
def test_each_episode_fires_and_clears_once_and_is_followed():
    daemon = Daemon()
    daemon.run(f"{HOT} --gpus 1")
    heat(daemon, 99, gpu=0)
    follower = daemon.node.start(WATTLAP, "policy", "events", "--follow", "--json")
    for episode in (1, 2):
        for degrees, kind in ((95, "fired"), (90, "cleared")):
            heat(daemon, degrees)
            await_events(daemon, kind, episode)
            daemon.wait_for_samples(3)
    assert turns(daemon) == [("hot", "fired", 1), ("hot", "cleared", 1)] * 2
    assert [daemon.metric(name, gpu=1) for name in ("gpu_policy_firing", "gpu_policy_fires_total")] == [0, 2]
    assert daemon.metric("gpu_policy_firing", gpu=0) is None
    assert [json.loads(follower.stdout.readline()) for _ in range(4)] == events(daemon)
    heat(daemon, 96)
    assert json.loads(follower.stdout.readline())["value"] == 96
    follower.terminate()
    follower.wait(PATIENCE_SEC)
    assert daemon.log().count("policy hot, card 1: fired") == 3


def test_for_and_clear_after_delay_a_turn():
    daemon = Daemon()
    for name, options in {"now": "", "soon": "--for 300ms", "never": "--for 1h"}.items():
        daemon.run(f"policy add {name} --when temperature --above 90 --clear-after 0 {options}")
    daemon.run("policy add stuck --when temperature --above 90 --clear-after 1h")
    heat(daemon, 95)
    assert await_events(daemon, "fired", 3)[-1]["policy"] == "soon"
    heat(daemon, 50)
    await_events(daemon, "cleared", 2)
    assert firing_on(daemon) == {"now": [], "soon": [], "never": [], "stuck": [1]}


def test_errors_clear_as_they_leave_the_window():
    daemon = Daemon()
    daemon.run("policy add p --when ecc --within 200ms")
    settle(daemon)
    daemon.node.set("--state", "uncorrectable+=1:1")
    await_events(daemon, "cleared")
    assert turns(daemon) == [("p", "fired", 1), ("p", "cleared", 1)]


def test_an_unread_value_does_not_clear_a_policy():
    daemon = Daemon()
    daemon.run(HOT)
    heat(daemon, 95)
    await_events(daemon, "fired")
    daemon.node.set("--fault", "unread:1")
    wait_until(lambda: daemon.metric("gpu_temperature_celsius", gpu=1, sensor="hotspot") is None)
    daemon.wait_for_samples(2)
    assert turns(daemon) == [("hot", "fired", 1)]


@pytest.mark.threaded
@on_every_source
def test_a_lowered_cap_is_put_back_when_the_policy_clears(source):
    daemon = Daemon(source)
    daemon.run(f"{HOT} --lower-cap 700")
    heat(daemon, 95)
    await_events(daemon, "action")
    assert daemon.node.each("power_cap_w") == [1100, 700]
    heat(daemon, 50)
    assert [event["succeeded"] for event in await_events(daemon, "action", 2)] == [True, True]
    assert daemon.node.each("power_cap_w") == [1100, 1100]


def test_a_cap_that_is_slow_to_write_is_told_of_once():
    daemon = Daemon("amd-smi", sim="--call-time 0.4")
    daemon.run(f"{HOT} --lower-cap 700")
    heat(daemon, 95)
    await_events(daemon, "action")
    heat(daemon, 50)
    wait_until(lambda: "let go" in events(daemon, "action")[-1]["message"])
    assert [event["message"] for event in events(daemon, "action")] == [
        "the cap is held at 700 W or less",
        "the cap is let go",
    ]


def test_a_lowered_cap_lies_over_a_target_never_raises_one_and_goes_with_its_policy():
    daemon = Daemon()
    daemon.run("target set --gpus 0 --power-cap 500")
    daemon.run("target set --gpus 1 --power-cap 900")
    daemon.run(f"{HOT} --lower-cap 700")
    daemon.node.set("--state", "hotspot=95")
    await_events(daemon, "action", 2)
    assert daemon.node.each("power_cap_w") == [500, 700]
    daemon.run("policy remove hot")
    await_caps(daemon, 500, 900)
    daemon.run("target clear")
    await_caps(daemon, 1100, 1100)


@pytest.mark.parametrize("cools_meanwhile", [False, True])
def test_an_episode_and_its_cap_outlast_a_kill(cools_meanwhile):
    daemon = Daemon()
    daemon.run(f"{HOT} --lower-cap 700")
    heat(daemon, 95)
    await_events(daemon, "action")
    # Its answer comes once the file, with the episode, is written.
    daemon.run("policy add other --when lost")
    daemon.kill()
    if cools_meanwhile:
        heat(daemon, 50)
    daemon.start()
    if not cools_meanwhile:
        settle(daemon)
        assert firing_on(daemon) == {"hot": [1], "other": []}
        await_caps(daemon, 1100, 700)
        heat(daemon, 50)
    await_events(daemon, "cleared")
    await_caps(daemon, 1100, 1100)
    assert turns(daemon) == [("hot", "cleared", 1)]


def test_a_file_of_format_1_loads_and_a_removal_lasts():
    daemon = Daemon(start=False, sim="--state hotspot=95:1")
    daemon.state.mkdir(exist_ok=True)
    (daemon.state / "policies.json").write_text("""{"format": 1, "policies": [{
        "name": "hot", "condition": "temperature", "above": 90.0, "for_sec": 0.0, "within_sec": 60.0,
        "clear_after_sec": 5.0, "gpus": null, "lower_cap_w": 700.0, "command": ["/bin/true"],
        "diag_level": null, "timeout_sec": 30.0, "firing_on": []}]}""")
    (daemon.state / "policies.json").chmod(0o644)
    daemon.start()
    assert [event["succeeded"] for event in await_events(daemon, "action", 2)] == [True, True]
    assert (firing_on(daemon), daemon.node.each("power_cap_w")) == ({"hot": [1]}, [1100, 700])
    daemon.run("policy remove hot")
    daemon.crash_and_restart()
    assert firing_on(daemon) == {}
    await_caps(daemon, 1100, 1100)


@pytest.mark.threaded
def test_a_command_gets_the_event_on_stdin_and_its_words_untouched():
    daemon = Daemon()
    words = ["$HOME; touch x", "*", "--json"]
    script = "import json, sys; json.dump([json.load(sys.stdin), sys.argv[2:]], open(sys.argv[1], 'w'))"
    daemon.run(f"{HOT} --", sys.executable, "-Sc", script, Path("given").resolve(), *words)
    heat(daemon, 95)
    assert await_events(daemon, "action")[0]["succeeded"]
    assert json.loads(Path("given").read_text()) == [*events(daemon, "fired"), words]


@pytest.mark.threaded
def test_a_command_that_fails_or_hangs_is_told_of():
    daemon = Daemon()
    mark = f"HUNG_IN={Path.cwd()}"
    hot = "--when temperature --above 90"
    daemon.run(f"policy add hangs {hot} --timeout 200ms -- /usr/bin/env", mark, "sleep", "999")
    daemon.run(f"policy add fails {hot} -- /bin/sh -c", "echo no luck >&2; exit 4")
    daemon.run(f"policy add absent {hot} -- /absent/program")
    heat(daemon, 95)
    said = {
        each["policy"]: each["message"] for each in await_events(daemon, "action", 3) if not each["succeeded"]
    }
    assert "timed out after 0.2 s" in said["hangs"]
    assert "exited with 4: no luck" in said["fails"]
    assert "could not be started" in said["absent"]
    wait_until(lambda: not processes_marked(mark))


def test_a_diagnostic_runs_on_the_card_that_fired():
    daemon = Daemon(sim="--state failed-pages=1:1")
    daemon.run(f"{HOT} --diag 1")
    heat(daemon, 95)
    (event,) = await_events(daemon, "action")
    assert (event["gpu"], event["succeeded"]) == (1, False)
    assert "the diagnostic of level 1 gave fail" in event["message"]


def test_a_policy_that_makes_no_sense_is_refused():
    daemon = Daemon()
    daemon.run(HOT)
    for words, reason in {
        HOT: "already",
        "policy add p --when rain": "not one of",
        "policy add p --when temperature": "--above",
        "policy add p --when throttle --above 1": "never be above",
        "policy add p --when ecc -- no-such-program": "no-such-program",
        "policy remove p": "no policy",
    }.items():
        assert reason in daemon.refusal(words)
    assert list(firing_on(daemon)) == ["hot"]


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
def test_another_user_may_look_at_policies_but_not_change_them(isolated):
    daemon = Daemon()
    daemon.run(HOT)
    # The build folder may be closed to that user.
    program = shutil.copy(WATTLAP, isolated)

    def status(words):
        env = {"WATTLAP_DAEMON_SOCKET": daemon.socket}
        return execute(
            program, *words.split(), env=env, cwd="/", user=65534, group=65534, extra_groups=[]
        ).returncode

    assert [status(words) for words in ("policy list", "policy events", "health")] == [0, 0, 0]
    assert [status(words) for words in ("policy add p --when lost -- /bin/true", "policy remove hot")] == [
        2,
        2,
    ]
    assert list(firing_on(daemon)) == ["hot"]


def test_a_policy_never_raises_a_cap_that_somebody_lowered_further():
    daemon = Daemon("nvml")
    daemon.run(f"{HOT} --lower-cap 700")
    heat(daemon, 95)
    await_events(daemon, "action")
    daemon.node.set("--cap", "500")
    wait_until(lambda: daemon.targets("before")[1]["power_cap_w"] == 500)
    heat(daemon, 50)
    await_events(daemon, "action", 2)
    assert daemon.node.each("power_cap_w") == [500, 500]


def test_a_cap_is_lowered_again_after_a_clear_and_despite_a_sibling_out_of_range():
    daemon = Daemon("nvml")
    daemon.run(f"{HOT} --lower-cap 700")
    daemon.run("policy add idle --when temperature --above 90 --lower-cap 5000")
    heat(daemon, 95)
    wait_until(lambda: daemon.node.each("power_cap_w") == [1100, 700])
    writes = daemon.node.each("writes")[1]
    daemon.run("target clear")
    # The clear puts the cap back, and the policy lowers it again.
    wait_until(lambda: daemon.node.each("writes")[1] == writes + 2)
    assert daemon.node.each("power_cap_w") == [1100, 700]


def test_a_restart_does_not_clear_errors_that_are_still_in_their_window():
    daemon = Daemon("nvml")
    daemon.run("policy add ecc --when ecc --within 1h")
    settle(daemon)
    daemon.node.set("--state", "uncorrectable+=1:1")
    await_events(daemon, "fired")
    daemon.stop()
    daemon.start()
    settle(daemon)
    assert (firing_on(daemon), turns(daemon)) == ({"ecc": [1]}, [])


def test_a_blocked_driver_counts_as_lost():
    daemon = Daemon("nvml", "--query-timeout 1", gpus=1)
    daemon.run("policy add gone --when lost")
    daemon.node.set("--fault", "hang")
    assert await_events(daemon, "fired")[0]["policy"] == "gone"


def test_a_stray_word_is_not_taken_for_a_command():
    assert "goes after --" in Daemon(start=False).refusal("policy add typo true --when pcie")


def test_a_link_that_misses_a_read_has_no_new_errors():
    daemon = Daemon("nvml", sim="--state link-hard-errors=5:0")
    daemon.run("policy add links --when link")
    for unread in (0, 1, 0):
        daemon.node.set("--state", f"link-unread={unread}:0")
        settle(daemon)
    daemon.node.set("--state", "link-hard-errors=1:1")
    await_events(daemon, "fired")
    assert turns(daemon) == [("links", "fired", 1)]
