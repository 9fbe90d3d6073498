"""A simulated RAPL, and hand-written CPU models."""

import ctypes
import json
import os
import select
import struct
from pathlib import Path

import pytest
from harness import PATIENCE_SEC

LIBC = ctypes.CDLL(None, use_errno=True)
IDLE_W, WATTS_PER_CORE = 50, 20


def may_count_own_events():
    number = {"x86_64": 298, "aarch64": 241}.get(os.uname().machine, -1)
    task_clock_in_user_mode = struct.pack("IIQ24xQ16x", 1, 64, 1, 0b1100000)
    descriptor = LIBC.syscall(number, task_clock_in_user_mode, 0, -1, -1, 0)
    return descriptor >= 0 and os.close(descriptor) is None


needs_perf = pytest.mark.skipif(not may_count_own_events(), reason="this user may not call perf_event_open")
needs_no_pmu = pytest.mark.skipif(
    any(Path("/sys/bus/event_source/devices").glob("[ac][rp][mu]*")), reason="this CPU has hardware counters"
)


def write_model(path="model.json", **fields):
    model = {"format_version": 1, "intercept_w": IDLE_W, "coefficients": {"cpu_time": WATTS_PER_CORE}}
    Path(path).write_text(json.dumps(model | fields))
    return path


class Rapl:
    """Two packages with their memory, among all the zones that must not be counted."""

    RANGE_UJ = 60_000_000

    def __init__(self, root="sys"):
        self.root = Path(root).absolute()
        self.counters = {}
        zones = {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "package-1", "1:0": "dram", "2": "psys"}
        names = {f"intel-rapl:{zone}": name for zone, name in zones.items()} | {
            "intel-rapl-mmio:0": "package-0"
        }
        for zone, name in names.items():
            folder = self.root / "class/powercap" / zone
            folder.mkdir(parents=True)
            (folder / "name").write_text(name + "\n")
            (folder / "max_energy_range_uj").write_text(f"{self.RANGE_UJ}\n")
            self.counters[folder / "energy_uj"] = 0
        self.add(55)

    def add(self, joules):
        """To every zone."""
        for path, microjoules in self.counters.items():
            self.counters[path] = (microjoules + round(joules * 1e6)) % self.RANGE_UJ
            self.put(path, self.counters[path])

    @staticmethod
    def put(path, value):
        """In one write and at one length, so that no reader sees half of it."""
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, f"{value:>19}\n".encode())
        os.close(descriptor)

    def await_readings(self):
        """Returns once a whole reading has been taken, and the next begun, since the call."""
        watch = LIBC.inotify_init1(os.O_CLOEXEC)
        LIBC.inotify_add_watch(watch, bytes(next(iter(self.counters))), 1)
        for _ in range(3):
            assert select.select([watch], [], [], PATIENCE_SEC)[0]
            os.read(watch, 4096)
        os.close(watch)

    def spend(self, *steps):
        """Well clear of any mark before or after."""
        self.await_readings()
        for joules in steps:
            self.add(joules)
            self.await_readings()
