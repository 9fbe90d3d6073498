"""Rounds under random faults, each checked against the truth. tests/e2e/test_soak.py runs a few.

Usage: soak.py [ROUNDS [FIRST_SEED]]
"""

import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kills import PATIENCE_SEC, wait_for

CALL_FAULTS = ("hang", "garbage", "truncate", "endless", "fail", "error", "banner")
CARD_FAULTS = ("lost", "unread", "reset", "stall", "frozen-energy", "bad-table", "ecc")
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
CARDS = 2
IDLE_W = 220
LOAD_SEC = 0.4
DOUBTS = ("energy_mismatch", "ticks_too_few")
KINDS_OF_WRONG = ("figure", "figure, warned of", "exit status", "torn report", "process", "setting")
FIGURES = ("energy_j", "avg_power_w", "power_throttle_fraction", "sclk_mean_mhz")


@dataclass
class Plan:
    source: str
    cap_w: int
    holds_cap: bool
    status: int
    windows: int
    faults: list[str]
    upset: str  # "none", "signal", "full disk" or "clock step".
    signal: int
    delay_sec: float


@dataclass
class Verdict:
    plan: Plan
    checked: int = 0
    withheld: int = 0
    wrongs: list[tuple[str, str]] = field(default_factory=list)


def plan_for(seed: int) -> Plan:
    chance = random.Random(seed)
    source = chance.choice(("amd-smi", "sysfs", "nvml"))
    faults = []
    for _ in range(chance.choice((0, 1, 1, 2, 3))):
        kind = chance.choice(CARD_FAULTS + (CALL_FAULTS if source == "amd-smi" else ("hang",)))
        target = chance.randrange(CARDS) if kind in CARD_FAULTS else chance.choice(("sample", "counters"))
        start = chance.uniform(0, LOAD_SEC)
        faults.append(f"{kind}:{target}@{start:.3f}-{start + chance.uniform(0.02, LOAD_SEC):.3f}")
    upset = chance.choice(("none", "none", "signal", "full disk", "clock step" if FAKETIME else "none"))
    # A reset drops a card's cap, so the card would not end as it began.
    holds_cap = chance.random() < 0.3 and not any("reset" in each for each in faults)
    status, windows = chance.choice((0, 0, 3)), chance.choice((1, 1, 2))
    cap_w, number = chance.choice((700, 1000, 1400)), chance.choice(SIGNALS)
    return Plan(source, cap_w, holds_cap, status, windows, faults, upset, number, chance.uniform(0, LOAD_SEC))


def command_of(plan: Plan) -> list[str]:
    faults = "".join(f" --fault {fault}" for fault in plan.faults)
    script = (
        f"wattlap-sim set{faults}; touch began; "
        f"wattlap-sim load --duration {LOAD_SEC / plan.windows} --windows {plan.windows}; exit {plan.status}"
    )
    hold = ["--power-cap", str(plan.cap_w)] if plan.holds_cap else []
    options = [
        "--require-marks",
        "--interval",
        "20ms",
        "--query-timeout",
        "1s",
        "--samples",
        "samples.csv",
        *hold,
    ]
    return ["wattlap", "run", *options, "--", "sh", "-c", script]


def upset(plan: Plan, process: "subprocess.Popen[str]", folder: Path) -> bool:
    """Returns whether a signal found the round still going."""
    wait_for(lambda: (folder / "began").exists() or process.poll() is not None)
    time.sleep(plan.delay_sec if plan.upset != "none" else 0)
    if process.poll() is not None:
        return False
    if plan.upset == "signal":
        os.killpg(process.pid, plan.signal)
        return True
    if plan.upset == "full disk":
        # A limit on the size of its files stands for one.
        subprocess.run(
            ["prlimit", "--pid", str(process.pid), "--fsize=1500:"], capture_output=True, check=False
        )
    if plan.upset == "clock step":
        (folder / "draft").write_text("-3600" if plan.status else "+86400")
        (folder / "draft").replace(folder / "clock")
    return False


def wrong_figures(
    card: dict[str, Any], true: dict[str, Any], report: dict[str, Any], true_sec: float
) -> Iterator[str]:
    """The round's windows are a little longer than the load's, by its marks, and the cards idle meanwhile."""
    seconds = report["measured_sec"]
    outside_sec = max(seconds - true_sec, 0) + (report["edge_uncertainty_sec"] or 0)
    outside = outside_sec / seconds
    watts = true["avg_power_w"]
    # A sample can fall on an idle edge of each window, and then it stands for a whole interval.
    edges = min(1, outside + 2 * report["windows_total"] / max(card["samples"], 1))
    slack_j = 0.03 * true["energy_j"] + watts * (
        outside_sec if card["energy_method"] == "counter" else edges * seconds
    )
    allowed = {
        "energy_j": (true["energy_j"] - slack_j, true["energy_j"] + slack_j),
        "avg_power_w": (0.95 * (watts - edges * (watts - IDLE_W)), 1.05 * watts),
    }
    if clock := true["sclk_mean_mhz"]:
        # An idle AMD card is asleep and left out of the mean; an idle NVIDIA card is not.
        idle_share = edges if report["source"] == "nvml" else 0
        allowed["sclk_mean_mhz"] = (0.93 * clock * (1 - idle_share), 1.07 * clock)
    for name, (low, high) in allowed.items():
        if card[name] is not None and not low <= card[name] <= high:
            yield f"{name} is {card[name]}, not {low:.1f} to {high:.1f}"
    if bounds := card["power_throttle_bounds"]:
        share = true["power_throttle_fraction"] * min(true_sec / seconds, 1)
        if not bounds[0] - 0.03 <= share <= bounds[1] + 0.03:
            yield f"the throttle share is {bounds}, not {share:.3f}"


def judge_report(verdict: Verdict, report: dict[str, Any], truth: dict[str, Any]) -> None:
    if report["aborted"] or not report["measured_sec"]:
        return
    if not 0 <= report["measured_sec"] - truth["measured_sec"] + 0.01 < PATIENCE_SEC:
        verdict.wrongs.append(("figure", f"measured_sec is {report['measured_sec']}"))
    for gpu, card in report["per_gpu"].items():
        unread = sum(card[name] is None for name in FIGURES)
        verdict.withheld += unread
        verdict.checked += len(FIGURES) - unread
        if unread and not report["warnings"]:
            verdict.wrongs.append(("figure", f"card {gpu} has a null with no warning"))
        # A reset changes the cap in mid-window, so that the samples are of two different states.
        if not any(fault.startswith(f"reset:{gpu}") for fault in verdict.plan.faults):
            wrongs = wrong_figures(card, truth["per_gpu"][gpu], report, truth["measured_sec"])
        elif (
            card["energy_method"] == "counter" and card["energy_j"] < 0.9 * truth["per_gpu"][gpu]["energy_j"]
        ):
            wrongs = iter([f"energy_j is {card['energy_j']} across a reset"])
        else:
            wrongs = iter([])
        doubted = any(each["code"] in DOUBTS and each["gpu"] == int(gpu) for each in report["warnings"])
        verdict.wrongs += [
            ("figure, warned of" if doubted else "figure", f"card {gpu}: {wrong}") for wrong in wrongs
        ]


def processes_in(folder: Path) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"SOAK_ROUND={folder}".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def run_round(plan: Plan, folder: Path, node: dict[str, str], verdict: Verdict) -> str:
    """Returns what the round printed on stderr."""
    env = node | {"TMPDIR": str(folder), "SOAK_ROUND": str(folder)}
    if plan.upset == "clock step":
        (folder / "clock").write_text("+0")
        env |= {"LD_PRELOAD": f"{FAKETIME} {node.get('LD_PRELOAD', '')}", "FAKETIME_NO_CACHE": "1"}
        env |= {"FAKETIME_TIMESTAMP_FILE": str(folder / "clock"), "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    with subprocess.Popen(
        command_of(plan), env=env, cwd=folder, text=True, start_new_session=True, **pipes
    ) as process:
        signalled = upset(plan, process, folder)
        output, errors = process.communicate(timeout=PATIENCE_SEC)
    if process.returncode not in ({plan.status, -plan.signal} if signalled else {plan.status}):
        verdict.wrongs.append(("exit status", f"{process.returncode}: {errors}"))
    if not signalled and (not output.startswith("simulated load") or output.count("\n") != 1):
        verdict.wrongs.append(("exit status", f"the command's output was {output!r}"))
    try:
        wait_for(lambda: not processes_in(folder))
    except TimeoutError:
        verdict.wrongs.append(("process", str(processes_in(folder))))
    return str(errors)


def soak(seed: int) -> Verdict:
    plan = plan_for(seed)
    verdict = Verdict(plan)
    first_cap_w = 1100 if plan.holds_cap else plan.cap_w
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = f"--faces {plan.source} --gpus {CARDS} --cap {first_cap_w} --seed {seed}"
        options += " --call-time 0 --counter-time 0"
        words = [
            "wattlap-sim",
            *options.split(),
            "--truth",
            str(folder / "truth.json"),
            "--",
            "sh",
            "-c",
            "env; echo; cat",
        ]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
            assert host.stdout
            node = {
                key: value
                for key, _, value in (line[:-1].partition("=") for line in iter(host.stdout.readline, "\n"))
            }
            errors = run_round(plan, folder, node, verdict)
            if plan.holds_cap and "wattlap restore" in errors:
                # A lost or hung card cannot be put back until it answers again, as wattlap has said.
                wait_for(
                    lambda: (
                        subprocess.run(["wattlap", "restore"], env=node, capture_output=True).returncode == 0
                    )
                )
        truth = json.loads((folder / "truth.json").read_text())
        caps = {card["power_cap_w"] for card in truth["settings"]["cards"]}
        if plan.holds_cap and caps != {first_cap_w}:
            verdict.wrongs.append(("setting", f"the caps ended as {caps}"))
        try:
            report = json.loads((folder / "gpu_power.json").read_text())
            if "the report follows\n" in errors:
                report = json.JSONDecoder().raw_decode(errors.split("the report follows\n")[1])[0]
            judge_report(verdict, report, truth)
        except (OSError, ValueError) as error:
            verdict.wrongs.append(("torn report", str(error)))
    return verdict


def main(rounds: int = 1000, first_seed: int = 0) -> int:
    counts: collections.Counter[str] = collections.Counter()
    seeds = range(first_seed, first_seed + rounds)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        for seed, verdict in zip(seeds, pool.map(soak, seeds), strict=True):
            counts.update({"figures checked": verdict.checked, "figures withheld as null": verdict.withheld})
            counts.update(
                {"simulated faults": len(verdict.plan.faults), f"rounds upset by: {verdict.plan.upset}": 1}
            )
            for kind, detail in verdict.wrongs:
                print(f"seed {seed}: {kind}: {detail}\n  {verdict.plan}", flush=True)
                counts[kind] += 1
    wrongs = {kind: counts.pop(kind, 0) for kind in KINDS_OF_WRONG}
    print(f"{rounds} rounds on simulated cards")
    for name, count in [
        *sorted(counts.items()),
        *((f"wrong: {kind}", count) for kind, count in wrongs.items()),
    ]:
        print(f"  {name:<32}{count:>6}")
    return 1 if any(wrongs.values()) else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
