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


def worst_share(cards: list[tuple[Any, Any]]) -> float:
    field = "power_throttle_fraction"
    return round(float(max(abs(card[field] - true[field]) for card, true in cards)), 4)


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
        yield Figure(f"90 s at {cap_w} W: worst error of a throttle share", worst_share(cards), at_most=0.02)
        yield Figure(
            f"90 s at {cap_w} W: worst error of a mean clock", worst_percent(cards, "sclk_mean_mhz"), "%", 1
        )
        yield Figure(
            f"90 s at {cap_w} W: worst error of a card's energy", worst_percent(cards, "energy_j"), "%", 2
        )

        cards = record(cap_w, 3)
        published = sum(card["power_throttle_fraction"] is not None or not card["ticks"] for card, _ in cards)
        yield Figure(f"3 s at {cap_w} W: cards with a share, or without ticks", published, at_most=0)
        yield Figure(f"3 s at {cap_w} W: true shares outside their bounds", outside_bounds(cards), at_most=0)
        yield Figure(
            f"3 s at {cap_w} W: worst error of a mean power", worst_percent(cards, "avg_power_w"), "%"
        )
        yield Figure(
            f"3 s at {cap_w} W: worst error of a mean clock", worst_percent(cards, "sclk_mean_mhz"), "%"
        )
