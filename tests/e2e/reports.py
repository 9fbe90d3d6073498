"""Hand-built reports, for the commands that read them."""

import json
from pathlib import Path

from harness import wattlap


def make_report(cap=700, seconds=100.0, watts=None, share=0.999, clocks=(950, 1000), tokens=1000, **fields):
    watts = watts or cap
    card = {
        "name": "MI355X",
        "samples": 50,
        "avg_power_w": watts,
        "max_power_w": watts + 10,
        "power_cap_w": cap,
        "sclk_max_mhz": 2400,
        "power_throttle_fraction": share,
        "power_throttle_bounds": [share, share],
        "limiter": "power" if share >= 0.1 else "clock",
    }
    energy = watts * len(clocks) * seconds
    return {
        "schema_version": 1,
        "source": "amd-smi",
        "aborted": False,
        "exit_code": 0,
        "serving_gpus": list(range(len(clocks))),
        "unread_gpus": [],
        "avg_power_w": watts,
        "max_power_w": watts + 10,
        "total_power_w": watts * len(clocks),
        "energy_j": energy,
        "measured_sec": seconds,
        "windows_total": 1,
        "work": {"output_tokens": tokens} if tokens else {},
        "per_second": {"output_tokens": tokens / seconds} if tokens else {},
        "joules_per": {"output_tokens": energy / tokens} if tokens else {},
        "per_gpu": {str(gpu): card | {"sclk_mean_mhz": clock} for gpu, clock in enumerate(clocks)},
    } | fields


def hyperloom_report(watts=700, share=0.999, clock=950):
    """Only the fields that Hyperloom writes."""
    card = {"avg_power_w": watts, "max_power_w": watts + 9, "samples": 40, "peak_vram_fraction": 0.9}
    card |= {"sclk_mean_mhz": clock, "sclk_max_mhz": 2400, "power_throttle_fraction": share}
    return {
        "schema_version": 1,
        "source": "amd-smi",
        "phase": "measured",
        "started_unix": 1790000000.5,
        "interval_sec": 2.0,
        "samples": 40,
        "serving_gpus": [4, 5],
        "unread_gpus": [],
        "avg_power_w": watts,
        "max_power_w": watts + 9,
        "power_throttled_gpus": [4, 5] if share >= 0.1 else [],
        "query_errors": 0,
        "last_error": None,
        "aborted": False,
        "node": None,
        "per_gpu": {"4": card, "5": card},
    }


def save(report, path=None):
    path = Path(path or f"gpu_power.{len(list(Path().glob('gpu_power.*.json'))):03}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=2))
    return str(path)


def as_json(*words, expect=0):
    result = wattlap(*words, "--json")
    assert result.returncode == expect, result.stdout + result.stderr
    return json.loads(result.stdout)
