"""Reports against the simulator's truth, through an amd-smi as slow as the real one, on 8 cards."""

from collections.abc import Iterator
from typing import Any

import measure
from measure import Figure


def record(cap_w: int, seconds: int) -> list[tuple[Any, Any]]:
    """Each card's report and its truth."""
    measure.run(
        f"wattlap-sim --cap {cap_w} --truth truth.json -- wattlap run --source amd-smi -- "
        f"wattlap-sim load --warmup 1 --duration {seconds}"
    )
    truth = measure.load("truth.json")["per_gpu"]
    return [(card, truth[gpu]) for gpu, card in measure.load("gpu_power.json")["per_gpu"].items()]


def worst_percent(cards: list[tuple[Any, Any]], field: str) -> float:
    return float(max(abs(card[field] / true[field] - 1) for card, true in cards)) * 100


def outside_bounds(cards: list[tuple[Any, Any]]) -> int:
    return sum(
        not card["power_throttle_bounds"][0]
        <= true["power_throttle_fraction"]
        <= card["power_throttle_bounds"][1]
        for card, true in cards
    )


def run() -> Iterator[Figure]:
    for cap_w in (700, 1400):
        cards = record(cap_w, 90)
        share = max(
            abs(card["power_throttle_fraction"] - true["power_throttle_fraction"]) for card, true in cards
        )
        yield Figure(f"90 s at {cap_w} W: worst error of a throttle share", share, at_most=0.02)
        yield Figure(
            f"90 s at {cap_w} W: worst error of a mean clock", worst_percent(cards, "sclk_mean_mhz"), "%", 1
        )
        yield Figure(
            f"90 s at {cap_w} W: worst error of a card's energy", worst_percent(cards, "energy_j"), "%", 2
        )

        cards = record(cap_w, 3)
        yield Figure(f"3 s at {cap_w} W: true shares outside their bounds", outside_bounds(cards), at_most=0)
        yield Figure(
            f"3 s at {cap_w} W: worst error of a mean power", worst_percent(cards, "avg_power_w"), "%"
        )
        yield Figure(
            f"3 s at {cap_w} W: worst error of a mean clock", worst_percent(cards, "sclk_mean_mhz"), "%"
        )
