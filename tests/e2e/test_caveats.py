"""Warnings that leave a round's figures standing, and what the readers make of them."""

import json

import pytest
from harness import codes, message, read_report, wattlap
from reports import make_report, save


def doubted(code, name="gpu_power.json", **fields):
    warnings = [{"code": code, "gpu": None, "message": "a doubt"}] if code else []
    return save(make_report(warnings=warnings, latency_ms={"p99_ttft": 200.0}, **fields), name)


def result_of(*words):
    result = wattlap(*words, "--json")
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize("code", ["failed_requests", "length_mismatch", "energy_mismatch", "still_warming"])
def test_every_reader_repeats_a_doubt(code):
    low, high = doubted(code, "low.json", cap=700), doubted(None, "high.json", cap=1400)
    for words in (("compare", low, high), ("recommend", low, high), ("check", low)):
        status, result = result_of(*words)
        assert (status, "a doubt" in message(result, code)) == (0, True)


def test_a_latency_without_the_requests_that_failed_meets_no_limit():
    low = doubted("failed_requests", "low.json", cap=700, watts=700)
    high = doubted(None, "high.json", cap=1400, watts=1400)
    assert result_of("recommend", low, high)[1]["best"] == 700
    assert result_of("recommend", low, high, "--max-latency", "p99_ttft=300")[1]["best"] == 1400
    statuses = [result_of("check", path, "--max-latency", "p99_ttft=0.3s")[0] for path in (low, high)]
    assert statuses == [3, 0]
    assert result_of("check", low, "--max-latency", "p99_ttft=100")[0] == 1
    assert "the report has p99_ttft" in wattlap("check", high, "--max-latency", "p99=300").stdout


def test_an_energy_limit_between_the_counter_and_the_samples_is_not_judged():
    report = make_report(warnings=[{"code": "energy_mismatch", "gpu": 0, "message": ""}], energy_j=2000.0)
    for card in report["per_gpu"].values():
        card["energy_integrated_j"] = 3000.0 / len(report["per_gpu"])
    statuses = [
        wattlap("check", save(report), "--max-energy-j", kj).returncode for kj in ("1kJ", "2.5kJ", "4kJ")
    ]
    assert statuses == [1, 3, 0]


@pytest.mark.usefixtures("smi")
@pytest.mark.parametrize(("line", "warned"), [("Failed requests:  7", True), ("Failed requests:  0", False)])
def test_vllms_own_count_of_failures_is_a_warning_and_no_work(line, warned):
    wattlap("run", "--preset", "vllm", "--", "echo", line)
    report = read_report()
    assert ("failed_requests" in codes(report), report["work"]) == (warned, {})
