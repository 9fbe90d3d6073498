"""What the CPU sensor costs, and how well a calibration recovers a simulated meter's law."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import measure
from measure import Figure

# 50 W, and 20 W for each busy core.
METER = """
busy() { awk '/^cpu / { print $2 + $3 + $4 + $7 + $8 }' /proc/stat; }
before=$(busy); sleep 1; echo "$before $(busy)" | awk '{ print 50 + 20 * ($2 - $1) / 100 }'
"""
SPIN = "import time\nwhile time.process_time() < 2: pass\n"


def share_of_core(options: str) -> float:
    command = "sh -c 'timeout 10 sha256sum /dev/zero & sleep 10; wait'"
    cost = measure.own_cost(f"wattlap run --source sysfs {options} -- {command}", node="--gpus 1")
    return 100 * cost.cpu_sec / cost.wall_sec


def run() -> Iterator[Figure]:
    words = ["--meter-command", METER, "--duration", "1s", "--settle", "0", "--predictors", "cpu_time", "-q"]
    subprocess.run(["wattlap", "cpu", "calibrate", *words], check=True, capture_output=True)
    model = measure.load("cpu_model.json")
    yield Figure("calibration on a simulated meter: intercept (true 50)", model["intercept_w"], "W")
    yield Figure("  each busy core (true 20)", model["coefficients"]["cpu_time"], "W")

    Path("spin.py").write_text(SPIN)
    spin = f"{sys.executable} spin.py"
    measure.run(f"wattlap run --cpu-model cpu_model.json -- sh -c '{spin} & {spin}; wait'")
    for process in measure.load("gpu_power.json")["cpu"]["estimate"]["processes"][:2]:
        yield Figure("  a process that uses 2 s of CPU (true 40)", process["energy_j"], "J")

    model["coefficients"] |= {
        "page_faults": 1e-6,
        "context_switches": 1e-6,
        "PERF_COUNT_SW_CPU_MIGRATIONS": 1e-6,
    }
    Path("four.json").write_text(json.dumps(model))
    with_sensor = share_of_core("--cpu-model four.json --cpu-interval 100Hz")
    yield Figure("a round with the sensor at 100 Hz, four events: CPU", with_sensor, "%", 2)
    yield Figure("  the same round without it", share_of_core(""), "%")

    output = subprocess.run(
        ["cpu_sensor_cost", "--benchmark_format=json"], capture_output=True, check=True
    ).stdout
    costs = {
        int(each["name"].split("/")[1]): each["cpu_time"] / 1e3 for each in json.loads(output)["benchmarks"]
    }
    for cores, microseconds in costs.items():
        yield Figure(f"one reading of {cores} cores' counters, for each core", microseconds / cores, "us")
    yield Figure("  256 cores over 64 (linear is 4)", costs[256] / costs[64], "", 5)
