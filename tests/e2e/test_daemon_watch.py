"""`watch` through the daemon, and without one."""

import json
import subprocess
import time

import pytest
from daemon_harness import Daemon
from harness import PATIENCE_SEC, WATTLAP, wattlap
from sim_node import on_every_source


def blind_watcher(daemon, *options):
    """It is not on the node, so whatever it prints came from the daemon."""
    words = [WATTLAP, "watch", "--json", "--socket", daemon.socket, *options]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@on_every_source
def test_watch_shows_what_the_daemon_read(source):
    daemon = Daemon(source)
    daemon.load(gpu=1, watts=1090)
    with blind_watcher(daemon, "--count", "1") as watcher:
        idle, busy = map(json.loads, watcher.stdout)
    assert watcher.returncode == 0
    assert (idle["gpu"], busy["gpu"], busy["gpu_busy_fraction"]) == (0, 1, 1)
    assert idle["power_w"] == pytest.approx(230, rel=0.1)
    assert busy["power_w"] == pytest.approx(1100, rel=0.02)


@pytest.mark.threaded
def test_many_watchers_share_the_same_samples_and_add_none():
    began = time.monotonic()
    daemon = Daemon(options="--interval 100ms", gpus=1)
    daemon.wait_for_samples(1)
    watchers = [blind_watcher(daemon, "--interval", "100ms", "--count", "5") for _ in range(10)]
    seen = set()
    for watcher in watchers:
        lines = watcher.communicate(timeout=PATIENCE_SEC)[0].splitlines()
        assert (watcher.returncode, len(lines)) == (0, 5)
        seen |= {json.loads(line)["time_unix"] for line in lines}
    taken = daemon.metric("samples_total")
    assert len(seen) <= taken <= (time.monotonic() - began) / 0.1 + 2
    daemon.stop()


def test_since_replays_the_past_and_then_follows():
    daemon = Daemon(gpus=1)
    daemon.wait_for_metric("gpu_power_watts", gpu=0)
    daemon.wait_for_samples(3)
    daemon.load(watts=1090)
    daemon.wait_for_samples(3)
    past = daemon.readings("--since 1h --no-follow --interval 20ms")
    times = [reading["time_unix"] for reading in past]
    assert times == sorted(set(times))
    watts = [reading["power_w"] for reading in past if reading["power_w"] is not None]
    assert watts[0] < 300 < 1000 < watts[-1]
    followed = daemon.readings(f"--since 1h --interval 20ms --count {len(past) + 20}")
    assert followed[: len(past)] == past
    assert len(followed) == len(past) + 20


def test_the_cache_is_bounded():
    daemon = Daemon(options="--cache 200ms", gpus=1)
    daemon.wait_for_samples(1)
    first = daemon.readings("--count 1")[0]
    daemon.wait_for_samples(15)
    kept = daemon.readings("--since 1h --no-follow --interval 20ms")
    assert 1 <= len(kept) <= 11
    assert kept[0]["time_unix"] > first["time_unix"]


def test_a_cache_past_its_limit_is_refused():
    refused = Daemon(start=False).refusal_to_start("--interval 1ms --cache 24h")
    assert "shorten --cache" in refused.stderr


def test_watch_says_when_the_daemon_samples_less_often_than_asked():
    daemon = Daemon(options="--interval 100ms")
    assert "--no-daemon" in daemon.run("watch --interval 10ms --count 1").stderr
    assert "--no-daemon" not in daemon.run("watch --interval 10ms --count 1 --no-daemon").stderr
    assert wattlap("watch", "--socket", daemon.socket, "--count", "1", "--no-daemon").returncode == 3


def test_with_no_daemon_watch_reads_the_cards_and_clients_exit_3():
    daemon = Daemon(start=False)
    assert [reading["power_cap_w"] for reading in daemon.readings("--count 1")] == [1100, 1100]
    daemon.run("run --group all -- true")
    for words in ("watch --since 1m", "watch --group left", "job start a", "group list", "target get"):
        assert f"no daemon answers at {daemon.socket}" in daemon.run(words, status=3).stderr


def test_a_watcher_exits_3_when_the_daemon_dies_and_the_next_reads_the_cards():
    daemon = Daemon()
    watcher = blind_watcher(daemon)
    assert watcher.stdout.readline()
    daemon.kill()
    assert "has stopped" in watcher.communicate(timeout=PATIENCE_SEC)[1]
    assert watcher.returncode == 3
    assert len(daemon.readings("--count 1")) == 2
