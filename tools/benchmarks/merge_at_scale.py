"""Merging the reports of a large cluster."""

import json
from collections.abc import Iterator
from pathlib import Path

import measure
from measure import Figure
from results_at_scale import recorded_report

NODES = 1_000


def run() -> Iterator[Figure]:
    report = recorded_report()
    Path("nodes").mkdir()
    for index in range(NODES):
        report["host"] = f"node{index}"
        Path(f"nodes/gpu_power.node{index}.json").write_text(json.dumps(report, indent=2))
    cost = measure.own_cost(f"wattlap merge nodes --expect-nodes {NODES} -o round.json")
    merged = measure.load("round.json")
    assert len(merged["per_gpu"]) == 8 * NODES
    assert abs(merged["energy_j"] / report["energy_j"] - NODES) < 1e-3
    yield Figure(f"merge {NODES:,} nodes of 8 cards: time", cost.wall_sec, "s", 2)
    yield Figure("that merge: peak memory", cost.peak_mb, "MB")
    yield Figure("show the merged report: time", measure.run("wattlap show round.json"), "s")
