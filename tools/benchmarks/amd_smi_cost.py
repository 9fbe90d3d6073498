"""What wattlap itself costs when it reads 8 cards through amd-smi."""

import statistics
from collections.abc import Iterator

import measure
from measure import Figure

QUICK_NODE = "--call-time 0 --counter-time 0"
RUN = "wattlap run --source amd-smi"


def median_time(command: str) -> float:
    return statistics.median(measure.run(command) for _ in range(3))


def run() -> Iterator[Figure]:
    short, long = (
        measure.own_cost(
            f"{RUN} --interval 20ms --samples s.csv -- wattlap-sim load --duration {seconds}", QUICK_NODE
        )
        for seconds in (4, 40)
    )
    samples = measure.load("gpu_power.json")["samples"]
    yield Figure(f"own CPU for each sample, over {samples} samples", long.cpu_sec / samples * 1e3, "ms", 5)
    yield Figure("peak memory, 4 s round", short.peak_mb, "MB", 20)
    yield Figure("peak memory, 40 s round", long.peak_mb, "MB", 20)

    for name, node in (("ROCm 7.2", ""), ("ROCm 6.2", "--rocm 6.2"), ("a guest", "--guest")):
        flags = {"": "--throttle --energy", "--rocm 6.2": "--energy", "--guest": "--power"}[node]
        call_sec = median_time(f"wattlap-sim {node} -- amd-smi metric {flags} --json")
        added_sec = median_time(f"wattlap-sim {node} -- {RUN} -- sleep 1") - median_time(
            f"wattlap-sim {node} -- sleep 1"
        )
        yield Figure(
            f"{name}: wall time added ({added_sec:.2f} s), in calls of {call_sec:.2f} s",
            added_sec / call_sec,
            at_most=3,
        )
