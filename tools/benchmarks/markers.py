"""Joules per token of unmodified clients, and what the relay of their output costs."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import measure
from measure import Figure

CLIENT = shlex.join(
    [sys.executable, str(Path(__file__).resolve().parents[2] / "tests/e2e/stand_in_client.py")]
)
RUN = "wattlap run"
NODE = "--cap 700"
OUTPUTS = {
    "server log lines": b"(APIServer pid=1) INFO 12-25 05:33:01 [loggers.py:123] Engine 000: "
    b"Avg prompt throughput: 5120.3 tokens/s, Running: 64 reqs, Prefix cache hit rate: 0.0%\n",
    "progress bars": "\r 42%|████▏     | 564/1342 [00:04<00:05, 134.20it/s]".encode(),
    "no newline": b"Starting main benchmark ",
}


def accuracy() -> Iterator[Figure]:
    for client in ("vllm", "sglang"):
        measure.run(
            f"wattlap-sim {NODE} --truth truth.json -- {RUN} --preset {client} -- "
            f"{CLIENT} {client} --duration 10 --tail 3"
        )
        truth = measure.load("truth.json")
        ours = measure.load("gpu_power.json")["joules_per"]["output_tokens"]
        error = abs(ours / (truth["energy_j"] / truth["output_tokens"]) - 1)
        yield Figure(f"{client}, 10 s with 3 s of tail: error of joules per token", error * 100, "%", 1)


def relay() -> Iterator[Figure]:
    for name, piece in OUTPUTS.items():
        size = Path("output").write_bytes(piece * (10_000_000 // len(piece) + 1))
        cost = measure.own_cost(f"{RUN} --preset vllm -- cat {'output ' * 100}", NODE)
        yield Figure(
            f"relay of 1 GB with a preset, {name}", size * 100 / 1e6 / cost.wall_sec, "MB/s", at_least=200
        )
        yield Figure(f"peak memory for it, {name}", cost.peak_mb, "MB")


def run() -> Iterator[Figure]:
    yield from accuracy()
    yield from relay()
