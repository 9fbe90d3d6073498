"""What a user gets with no flags, on 8 cards with an amd-smi as slow as the real one."""

import shlex
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import measure
from amd_smi_accuracy import worst_percent, worst_share
from markers import CLIENT
from measure import Figure

LONG_ROUND_SEC = 600
# What a real amd-smi is reported to take to start, all of it CPU time. The simulated one sleeps instead.
REAL_CALL_SEC = 0.3
# Times one command from inside the node, so that the simulator's own start and work are left out.
TIMER = """
import resource, subprocess, sys, time
for _ in range(int(sys.argv[1])):
    began = time.monotonic()
    subprocess.run(sys.argv[2:], check=True, stderr=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.monotonic() - began, used.ru_utime + used.ru_stime, file=open("times", "a"))
"""


def timed(command: str, times: int, inside: str = "") -> list[tuple[float, float]]:
    """The wall time of each run, and the CPU time so far of the runs and all that they started."""
    Path("times").write_text("")
    measure.run(f"wattlap-sim -- {inside} {shlex.join([sys.executable, '-c', TIMER])} {times} {command}")
    return [(float(wall), float(cpu)) for wall, cpu in map(str.split, Path("times").read_text().splitlines())]


def accuracy(seconds: int, repeats: int) -> Iterator[Figure]:
    cards, token_errors = [], []
    for cap_w in (700, 1400) * repeats:
        node = f"wattlap-sim --cap {cap_w} --truth truth.json -- wattlap run"
        measure.run(f"{node} -- wattlap-sim load --warmup 0.2 --duration {seconds}")
        truth = measure.load("truth.json")["per_gpu"]
        cards += [(card, truth[gpu]) for gpu, card in measure.load("gpu_power.json")["per_gpu"].items()]

        measure.run(f"{node} --preset vllm -- {CLIENT} vllm --duration {seconds}")
        truth = measure.load("truth.json")
        ours = measure.load("gpu_power.json")["joules_per"]["output_tokens"]
        token_errors.append(abs(ours / (truth["energy_j"] / truth["output_tokens"]) - 1))
    name = f"{seconds} s window, worst of {2 * repeats} rounds: error of"
    yield Figure(f"{name} a card's energy", worst_percent(cards, "energy_j"), "%", 0.5)
    yield Figure(f"{name} a card's share", worst_share(cards), at_most=0.005)
    yield Figure(f"{name} joules per token", max(token_errors) * 100, "%", 1)


def delays() -> Iterator[Figure]:
    marks = [wall for wall, _ in timed("wattlap mark measured", 200, inside="wattlap run --")]
    yield Figure("a mark holds the benchmark, median of 200", statistics.median(marks) * 1e3, "ms", 10)
    yield Figure("the same, 99th percentile", statistics.quantiles(marks, n=100)[98] * 1e3, "ms", 10)
    # The command is long enough for the witness's first call to be under way as it ends.
    wrapped, bare = (
        statistics.median(wall for wall, _ in timed(f"{run} sleep 0.2", 30)) for run in ("wattlap run --", "")
    )
    yield Figure("time that a round adds, median of 30", (wrapped - bare) * 1e3, "ms", 50)


def run() -> Iterator[Figure]:
    yield from delays()
    for seconds, repeats in ((1, 5), (3, 2), (10, 1), (90, 1)):
        yield from accuracy(seconds, repeats)


def run_long_round() -> Iterator[Figure]:
    ((wall_sec, cpu_sec),) = timed(f"wattlap run -- wattlap-sim load --duration {LONG_ROUND_SEC}", 1)
    yield Figure("10-minute round: CPU, with all that it starts", cpu_sec / wall_sec * 100, "%", 2)
    calls = measure.load("gpu_power.json")["witness"]["readings"]
    yield Figure("calls of the witness", calls)
    yield Figure(
        "projected: what those would add with a real amd-smi", calls * REAL_CALL_SEC / wall_sec * 100, "%"
    )
