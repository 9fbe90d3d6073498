"""The governor on 8 cards: how well it keeps its period, what it costs, and what phi trades."""

import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import measure
from measure import Figure

SECONDS = 20
LOADS = {"mix": "--mix", "flicker": "--flicker"}


def cpu_sec(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # What clock_getcpuclockid(3) returns.


def guardian_of(wattlap: int) -> int:
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            head, _, tail = (folder / "stat").read_bytes().rpartition(b") ")
        except OSError:
            continue
        if head.endswith(b"(wattlap-guardia") and int(tail.split()[1]) == wattlap:
            return int(folder.name)
    raise ProcessLookupError("wattlap has no guardian")


def cost(source: str, load: str) -> Iterator[Figure]:
    """CPU is that of both whole processes while the load runs, with the recording of the round."""
    script = f"echo $PPID; wattlap-sim load {LOADS[load]} --duration {SECONDS}; cat"
    words = shlex.split(f"wattlap-sim --faces {source} -- wattlap run --govern -- sh -c '{script}'")
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        wattlap = int(process.stdout.readline())
        pids = wattlap, guardian_of(wattlap)
        began, before = time.monotonic(), [cpu_sec(pid) for pid in pids]
        process.stdout.readline()
        wall_sec = time.monotonic() - began
        shares = [100 * (cpu_sec(pid) - used) / wall_sec for pid, used in zip(pids, before, strict=True)]
    report = measure.load("gpu_power.json")
    held = all(warning["code"] != "setting_not_held" for warning in report["warnings"])
    assert process.returncode == os.EX_OK and held, report["warnings"]
    governor, name = report["governor"], f"{source}, {load}"
    yield Figure(
        f"{name}: steps that write, for each card",
        100 * governor["frequency_requests"] / 8 / governor["steps"],
        "%",
    )
    yield Figure(
        f"{name}: error of the period, 99th percentile", governor["period_error_p99_sec"] * 1e3, "ms", 2
    )
    yield Figure(f"{name}: CPU of wattlap and its guardian, of a core", sum(shares), "%", 2)
    yield Figure(f"{name}: the guardian's part of that", shares[1], "%")


def trade_off(source: str) -> Iterator[Figure]:
    """The same work at each phi, by the simulator's truth: the mean of three rounds."""
    for phi in (0, 0.5, 1):
        truths = []
        for _ in range(3):
            measure.run(
                f"wattlap-sim --faces {source} --truth truth.json -- wattlap run --govern --phi {phi} -- "
                "wattlap-sim load --mix --tokens 60000"
            )
            truths.append(measure.load("truth.json"))
        name = f"{source}, mix, phi {phi}"
        yield Figure(f"{name}: energy", statistics.mean(truth["energy_j"] for truth in truths) / 1e3, "kJ")
        yield Figure(f"{name}: time", statistics.mean(truth["measured_sec"] for truth in truths), "s")


def run() -> Iterator[Figure]:
    for source in ("amd-smi,sysfs", "nvml"):
        for load in LOADS:
            yield from cost(source, load)
        yield from trade_off(source)
