"""An amd-smi that prints what the test tells it to. The inputs made here are hand-built, not captured."""

import json
import os
from pathlib import Path

from harness import wait_until

SCRIPT = """#!/bin/sh
ulimit -S -f unlimited  # A test may have limited wattlap, to stand for a full disk.
folder=${0%/*}
case "$*" in
  list*) kind=list ;;
  static*) kind=static ;;
  process*) kind=process ;;
  *--power*) kind=sample ;;
  *--ecc*) kind=errors ;;
  *) kind=counters ;;
esac
echo "$*" >> "$folder/$kind.calls"
number=0
while read -r _; do number=$((number + 1)); done < "$folder/$kind.calls"
[ -e "$folder/$kind.$number" ] && kind=$kind.$number
[ -x "$folder/$kind" ] && exec "$folder/$kind" "$@"
exec cat "$folder/$kind"
"""


def quantity(value, unit):
    return "N/A" if value is None else {"value": value, "unit": unit}


def sample_entry(gpu, watts=700, clock=1000, vram=0.5, busy=100):
    die = {"clk": quantity(clock, "MHz"), "min_clk": quantity(500, "MHz"), "max_clk": quantity(2400, "MHz")}
    return {
        "gpu": gpu,
        "power": {"socket_power": quantity(watts, "W")},
        "clock": {"gfx_0": die},
        "usage": {"gfx_activity": quantity(busy, "%")},
        "mem_usage": {"total_vram": quantity(1000, "MB"), "used_vram": quantity(round(1000 * vram), "MB")},
    }


def counters_entry(gpu, ticks, limited):
    throttle = {"accumulation_counter": ticks, "ppt_accumulated": limited, "socket_thermal_accumulated": 0}
    return {"gpu": gpu, "throttle": throttle}


class FakeAmdSmi:
    def __init__(self, folder, gpus=(0,)):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.path = self.folder / "amd-smi"
        self.write("amd-smi", SCRIPT, 0o755)
        self.answer("list", [{"gpu": n, "bdf": f"0000:{n + 1:02x}:00.0", "node_id": n + 2} for n in gpus])
        self.answer("static", [{"gpu": n, "limit": {"socket_power": quantity(700, "W")}} for n in gpus])
        self.answer("sample", [sample_entry(n) for n in gpus])
        self.answer("counters", [counters_entry(n, 0, 0) for n in gpus])

    def write(self, name, text, mode):
        draft = self.folder / "draft"
        draft.write_text(text)
        draft.chmod(mode)
        os.replace(draft, self.folder / name)

    def answer(self, kind, content):
        """`kind` is one of the script's; "sample.3" is the third sample alone."""
        self.write(kind, content if isinstance(content, str) else json.dumps(content), 0o644)

    def behave(self, kind, script):
        self.write(kind, f"#!/bin/sh\n{script}\n", 0o755)

    def calls(self, kind):
        log = self.folder / f"{kind}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def await_samples(self, count=1):
        """Returns once `count` whole samples have been taken since the call."""
        target = len(self.calls("sample")) + count + 2
        wait_until(lambda: len(self.calls("sample")) >= target)
