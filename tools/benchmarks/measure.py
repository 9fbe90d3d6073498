"""What the benchmarks share: figures with targets, and a process's own cost."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )

    def __str__(self) -> str:
        line = f"{self.name:<68}{self.value:>10.4g} {self.unit:<4}"
        for words, limit in (("at most", self.at_most), ("at least", self.at_least)):
            if limit is not None:
                line += f" target {words} {limit:.4g}: {'met' if self.met else 'MISSED'}"
        return line


@dataclass
class Cost:
    wall_sec: float
    cpu_sec: float
    peak_mb: float


def run(command: str) -> float:
    """Runs a command that must succeed, and returns its wall time."""
    began = time.monotonic()
    subprocess.run(shlex.split(command), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic() - began


def load(path: str) -> Any:
    return json.loads(Path(path).read_text())


def own_cost(command: str, node: str | None = None) -> Cost:
    """The cost of the command's process with all its threads, but without its children."""
    words = ["sh", "-c", 'echo $$; exec "$@" >/dev/null', "sh", *shlex.split(command)]
    if node is not None:
        words = ["wattlap-sim", *shlex.split(node), "--", *words]
    began = time.monotonic()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        pid = int(process.stdout.readline())
        cpu_clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) returns.
        cpu_sec = peak_kb = 0.0
        while process.poll() is None:
            with contextlib.suppress(OSError):
                cpu_sec = time.clock_gettime(cpu_clock)
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peak_kb = float(peak[1])
            time.sleep(0.005)
    if process.returncode != os.EX_OK:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.monotonic() - began, cpu_sec, peak_kb * 1024 / 1e6)
