"""Comparing very many rounds, and drawing a very long one."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measure
from measure import Figure


def recorded_report() -> Any:
    measure.run(
        "wattlap-sim --call-time 0 --counter-time 0 -- wattlap run --interval 100ms --samples samples.csv -- "
        "wattlap-sim load --warmup 0.3 --duration 1"
    )
    return measure.load("gpu_power.json")


def write_reports(folder: Path, report: Any, count: int) -> None:
    folder.mkdir()
    chance = random.Random(1)
    for index in range(count):
        report["measured_sec"] = chance.gauss(100, 1)
        report["started_unix"] += 3600
        report["clocks"]["realtime_ns"] += 1
        for card in report["per_gpu"].values():
            card["power_cap_w"] = 700 + 100 * (index % 8)
        (folder / f"gpu_power.{index}.json").write_text(json.dumps(report, indent=2))


def write_day_of_samples(report: Any) -> None:
    """24 hours of 8 cards at 100 ms, in the columns that wattlap writes."""
    header, first_row = Path("samples.csv").read_text().splitlines()[:2]
    tail = ",".join(first_row.split(",")[5:])
    chance = random.Random(1)
    ticks = 24 * 36_000
    rows = [
        "".join(
            f"@,measured,{gpu},{chance.gauss(1300, 40):.0f},{chance.gauss(2200, 60):.1f},{tail}\n"
            for gpu in range(8)
        )
        for _ in range(997)
    ]
    with open("samples.csv", "w") as file:
        file.write(header + "\n")
        for tick in range(ticks):
            file.write(rows[tick % len(rows)].replace("@", f"{tick / 10 + 0.0123:.4f}"))
    for card in report["per_gpu"].values():
        card["samples"] = ticks
    Path("gpu_power.json").write_text(json.dumps(report))


def run() -> Iterator[Figure]:
    report = recorded_report()
    for count in (2_500, 10_000):
        write_reports(Path(str(count)), report, count)
        cost = measure.own_cost(f"wattlap compare {count}")
        yield Figure(f"compare {count:,} eight-card reports: time", cost.wall_sec, "s", 3)
        yield Figure(f"compare {count:,} eight-card reports: peak memory", cost.peak_mb, "MB", 200)
    cost = measure.own_cost("wattlap trend 10000")
    yield Figure("trend of 10,000 eight-card reports: time", cost.wall_sec, "s", 5)

    write_day_of_samples(report)
    cost = measure.own_cost("wattlap show gpu_power.json -o day.html")
    assert "Power against the cap" in Path("day.html").read_text()
    size_mb = Path("samples.csv").stat().st_size / 1e6
    yield Figure(
        f"page for 24 h of 8 cards at 100 ms ({size_mb:.0f} MB of samples): time", cost.wall_sec, "s", 10
    )
    yield Figure("that page: peak memory", cost.peak_mb, "MB", 100)
    yield Figure("that page: size", Path("day.html").stat().st_size / 1e6, "MB", 2)
