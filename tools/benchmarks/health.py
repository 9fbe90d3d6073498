"""On 8 cards through sysfs: how soon a policy fires, and how long one look at the cards' health takes."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import Figure

from daemon import Daemon, running

INTERVAL_SEC = 0.1
TRIALS = 40
LOOKS = 100
CARDS = 8


def environment_of(daemon: Daemon) -> dict[str, str]:
    entries = Path(f"/proc/{daemon.pid}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


def delays_ms(policy: str, trip: str, mend: str | None) -> list[float]:
    """From before `wattlap-sim set` starts, so that its own time counts against the policy."""
    delays = []
    phases = random.Random(1)
    with running("--interval", f"{INTERVAL_SEC}s") as daemon:
        env = environment_of(daemon) | {"WATTLAP_DAEMON_SOCKET": daemon.socket}
        for words in (f"policy add p {policy}", "health"):
            subprocess.run(["wattlap", *words.split()], env=env, check=True, stdout=subprocess.DEVNULL)
        follow = ["timeout", "600", "wattlap", "policy", "events", "--follow", "--json"]
        with subprocess.Popen(follow, env=env, stdout=subprocess.PIPE) as follower:
            assert follower.stdout
            try:
                for trial in range(TRIALS):
                    gpu = trial % CARDS
                    time.sleep(phases.uniform(0, INTERVAL_SEC))
                    began = time.time()
                    for state, kind in ((trip, "fired"), (mend, "cleared")):
                        if state:
                            subprocess.run(
                                ["wattlap-sim", "set", f"--state={state}:{gpu}"], env=env, check=True
                            )
                        event = json.loads(follower.stdout.readline())
                        if (event["event"], event["gpu"]) != (kind, gpu):
                            raise RuntimeError(f"card {gpu} should have {kind}: {event}")
                        if kind == "fired":
                            delays.append((event["time_unix"] - began) * 1e3)
            finally:
                follower.terminate()
    return delays


def looks_ms() -> list[float]:
    """Each is a whole process, with no daemon to ask."""
    times = []
    node = [
        "wattlap-sim",
        "--gpus",
        str(CARDS),
        "--faces",
        "sysfs",
        "--",
        "sh",
        "-c",
        "env -0; echo; read _; :",
    ]
    with subprocess.Popen(node, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        assert host.stdout
        listing = b""
        while not listing.endswith(b"\0\n"):
            listing += next(host.stdout)
        env = dict(entry.split("=", 1) for entry in listing.decode().split("\0")[:-1])
        look = ["wattlap", "health", "--source", "sysfs", "--window", "0", "--no-daemon", "--gpus", "all"]
        for _ in range(LOOKS):
            began = time.perf_counter()
            subprocess.run(look, env=env, check=True, stdout=subprocess.DEVNULL)
            times.append((time.perf_counter() - began) * 1e3)
    return times


def run() -> Iterator[Figure]:
    for name, delays in (
        ("a level", delays_ms("--when temperature --above 90 --clear-after 0", "hotspot=95", "hotspot=50")),
        ("an error counter", delays_ms("--when ecc --within 50ms", "uncorrectable+=1", None)),
    ):
        yield Figure(f"a policy on {name} fires after, median", statistics.median(delays), "ms")
        yield Figure(f"a policy on {name} fires after, worst", max(delays), "ms", at_most=2e3 * INTERVAL_SEC)
    times = looks_ms()
    yield Figure("health --window 0, median", statistics.median(times), "ms")
    yield Figure("health --window 0, worst", max(times), "ms", at_most=50)
