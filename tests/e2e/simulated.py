"""Rounds on the simulated node that last until the test has what it needs."""

from pathlib import Path

from harness import LiveRound, execute, on_node, wait_until

# For a sweep into `out`: its options, and a shell line that lasts until a round has four samples.
SAMPLED = "--output-dir out --gpus 0,1 --interval 10ms --samples s.csv"
UNTIL_SAMPLED = 'until [ "$(grep -sc ,measured, "out/s.$WATTLAP_ROUND.csv")" -ge 8 ]; do sleep 0.05; done'


def measured_samples(path="samples.csv"):
    rows = Path(path).read_text().splitlines()
    return len({row.split(",")[0] for row in rows if ",measured," in row})


def await_measured_samples(count):
    target = measured_samples() + count
    wait_until(lambda: measured_samples() >= target)


def is_loaded(live):
    smi = Path(live.env["WATTLAP_SIM_NODE"]) / "bin/amd-smi"
    text = execute(smi, "metric", "--usage", "--json", env=live.env).stdout
    return '"value": 100' in text or '"gfx_usage": 100' in text


def loaded_round(node="", run=(), load=(), env=None):
    """A round whose first window has just opened, on cards that are at work."""
    script = f"wattlap-sim load --no-marks --duration 999 {' '.join(load)} & read _; kill $!"
    live = LiveRound(
        "--require-marks", "--samples", "samples.csv", *run, before=on_node(node), script=script, env=env
    )
    wait_until(lambda: is_loaded(live))
    live.sim("set")
    live.mark("measured")
    return live


def record(node="", run=(), load=(), env=None, samples=4):
    live = loaded_round(node, run, load, env)
    await_measured_samples(samples)
    live.mark("finished")
    return live.finish()
