"""The cost of reading 8 cards through sysfs."""

import json
import os
import resource
import shlex
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import measure
from measure import Figure

RUN = "wattlap run --source sysfs"
NODE = "--faces sysfs --cap 700"


def children_cpu_sec() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rocm_smi_cpu_sec() -> float | None:
    program = Path(os.environ.get("WATTLAP_VENDOR_TOOLS", "")) / "bin/rocm-smi"
    if not program.exists():
        return None

    def cpu_of(command: str) -> float:
        script = f"mount --bind sys /sys && mount -t tmpfs none /dev/shm && exec {command}"
        before = children_cpu_sec()
        output = subprocess.run(
            ["unshare", "-Urm", "sh", "-c", script], capture_output=True, check=True
        ).stdout
        assert command == "true" or len(json.loads(output)) == 8
        return children_cpu_sec() - before

    command = shlex.join([sys.executable, str(program), "--showmetrics", "--json"])
    return statistics.median(cpu_of(command) - cpu_of("true") for _ in range(15))


def whole_process() -> Iterator[Figure]:
    short, long = (measure.own_cost(f"{RUN} --interval 10ms -- sleep {seconds}", NODE) for seconds in (3, 30))
    samples = measure.load("gpu_power.json")["samples"]
    cpu_sec = long.cpu_sec / samples
    yield Figure(f"CPU for each sample at 10 ms, whole process, over {samples} samples", cpu_sec * 1e6, "us")
    if theirs := rocm_smi_cpu_sec():
        yield Figure("CPU of rocm-smi --showmetrics --json", theirs * 1e3, "ms")
        yield Figure("times less than rocm-smi", theirs / cpu_sec, at_least=1000)
    yield Figure("peak memory, 3 s round", short.peak_mb, "MB", 12)
    yield Figure("peak memory, 30 s round", long.peak_mb, "MB", 12)


def each_card() -> Iterator[Figure]:
    output = subprocess.run(
        ["sample_cost", "--benchmark_format=json", "sys"], capture_output=True, check=True
    ).stdout
    bare, whole = json.loads(output)["benchmarks"]
    yield Figure("bare pread of one table", bare["real_time"] / 1e3, "us")
    yield Figure(
        "read, decode and record one card, beyond that",
        (whole["real_time"] - bare["real_time"]) / 1e3,
        "us",
        5,
    )
    yield Figure("heap allocations in 50,000 samples", whole["allocations"], at_most=0)


def send_mark(path: str, phase: str) -> tuple[int, int]:
    """When it was sent, and when it was answered."""
    with socket.socket(socket.AF_UNIX) as connection:
        sent_ns = time.monotonic_ns()
        connection.connect(path)
        connection.sendall(json.dumps({"phase": phase}).encode() + b"\n")
        while not connection.recv(99).endswith(b"ok\n"):
            pass
        return sent_ns, time.monotonic_ns()


def start_and_edges() -> Iterator[Figure]:
    added = [measure.run(f"{RUN} --sysfs-root sys -- true") - measure.run("true") for _ in range(100)]
    yield Figure("wattlap run -- true, beyond true (median of 100)", statistics.median(added) * 1e3, "ms", 15)

    words = shlex.split(f"wattlap-sim {NODE} -- {RUN} -- sh -c 'echo $WATTLAP_SOCKET; cat'")
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        path = process.stdout.readline().decode().strip()
        marks = []
        for phase in ("measured", "finished") * 500:
            marks.append(send_mark(path, phase))
            time.sleep(0.005)
    # An edge, and the read of its counters, lie between its mark's sending and its answer.
    report = measure.load("gpu_power.json")
    edges = [edge for w in report["windows"] for edge in (w["start_sec"], w["start_sec"] + w["time_sec"])]
    start_ns = report["clocks"]["monotonic_ns"]
    delays = [abs(edge - (sent - start_ns) / 1e9) for edge, (sent, _) in zip(edges, marks, strict=True)]
    waits = [(answered - sent) / 1e9 for sent, answered in marks]
    for name, values, target in (
        ("an edge from its mark", delays, 2),
        ("a mark until it is answered", waits, None),
    ):
        yield Figure(
            f"{name}, 99th percentile of 1,000", statistics.quantiles(values, n=100)[98] * 1e3, "ms", target
        )


def run() -> Iterator[Figure]:
    measure.run(f"wattlap-sim {NODE} -- sh -c 'cp -a $WATTLAP_SYSFS_ROOT sys'")
    yield from whole_process()
    yield from each_card()
    yield from start_and_edges()
