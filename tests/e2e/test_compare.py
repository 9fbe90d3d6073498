"""Rounds side by side."""

import csv
import statistics

import pytest
from harness import codes, execute, message, on_node, wattlap
from reports import as_json, hyperloom_report, make_report, save

# The baseline's times, the other group's, that group's 95% interval, the interval of the difference, and
# Welch's p. The last three are from SciPy 1.10.1: stats.t.interval and stats.ttest_ind(equal_var=False).
SCIPY = {
    "equal variances": (
        [101.2, 99.8, 100.5],
        [161.0, 162.1, 160.4],
        [159.024923, 163.30841],
        [58.8564507, 62.4768827],
        1.31408037e-07,
    ),
    "unequal variances and sizes": (
        [100.1, 100.0, 99.9, 100.05, 99.95, 100.2],
        [104.0, 131.0, 92.5],
        [60.0722028, 158.261131],
        [-39.9600919, 58.2267586],
        0.507425848,
    ),
    "overlapping": (
        [50.0, 52.0, 47.5, 51.0],
        [51.0, 49.0, 53.5, 50.5, 52.0],
        [49.1130439, 53.2869561],
        [-1.9111548, 4.0611548],
        0.413095037,
    ),
    "two rounds each": (
        [10.0, 10.4],
        [14.0, 14.9],
        [8.73220787, 20.1677921],
        [0.898839834, 7.60116017],
        0.036213334,
    ),
    "clear only if variances are pooled": (
        [100.0, 100.2, 99.8, 100.1, 99.9, 100.0, 100.1, 99.9],
        [103.0, 108.0, 101.5],
        [95.7120787, 112.621255],
        [-4.28128615, 12.6146195],
        0.167981906,
    ),
    "one side without spread": (
        [20.0, 20.0, 20.0],
        [18.0, 18.6, 17.7, 18.2],
        [17.5243264, 18.7256736],
        [-2.47567357, -1.27432643],
        0.00217009555,
    ),
}


# The factors r at which SciPy's Welch test of the group against r times the baseline gives p = 0.05.
SCIPY_RATIOS = {
    "equal variances": [1.5807371, 1.62711072],
    "unequal variances and sizes": [0.600525599, 1.58205796],
    "overlapping": [0.963535537, 1.08508412],
    "two rounds each": [1.10868712, 1.67303624],
    "clear only if variances are pooled": [0.957181587, 1.12612844],
    "one side without spread": [0.876216322, 0.936283678],
}


def save_two_caps(repeats=3):
    for noise in (0, 0.5, -0.5)[:repeats]:
        save(make_report(1400, 100 + noise, watts=1390, share=0.3, clocks=(2390, 2380)))
        save(make_report(700, 160 + noise, latency_ms={"p99_ttft": 250 + noise}))


@pytest.mark.parametrize("case", SCIPY)
def test_intervals_and_significance_agree_with_scipy(case):
    baseline, measured, interval, difference, p_value = SCIPY[case]
    for cap, times in ((1400, baseline), (700, measured)):
        for seconds in times:
            save(make_report(cap, seconds))
    group = as_json("compare", ".")["groups"][0]
    estimate, change = group["metrics"]["measured_sec"], group["vs_baseline"]["measured_sec"]
    reference = statistics.mean(baseline)
    assert estimate["mean"] == pytest.approx(statistics.mean(measured))
    assert estimate["stddev"] == pytest.approx(statistics.stdev(measured))
    assert estimate["ci95"] == pytest.approx(interval, rel=1e-7)
    assert change["ratio"] == pytest.approx(statistics.mean(measured) / reference)
    assert change["difference_ci95"] == pytest.approx(difference, rel=1e-7)
    assert change["ci95"] == pytest.approx(SCIPY_RATIOS[case], rel=1e-7)
    assert (change["p_value"], change["significant"]) == (pytest.approx(p_value, rel=1e-6), p_value < 0.05)


def test_the_table_and_the_verdict():
    save_two_caps()
    lines = wattlap("compare", ".").stdout.splitlines()
    assert lines[0].split()[:6] == ["Group", "Rounds", "Cap", "Limiter", "Throttled", "Clock"]
    assert lines[0].split()[-3:] == ["tokens/s", "J/token", "p99_ttft"]
    assert (
        " ".join(lines[1].split())
        == "700 W 3 700 W power 99.9% 975 MHz 700 W 224 kJ 160 s 6.250 224.0 250.0 ms"
    )
    assert "+60.0% ±1.7" in lines[2]
    assert lines[-3:] == [
        "At 700 W the cards were power-bound for 99.9% of the phase, ran 38% slower, "
        "and used 19% less energy for each output token.",
        "At 1400 W, the baseline, the cards were power-bound for 30.0% of the phase.",
        "The slowest card, which paces a tensor-parallel job, was card 0 (950 MHz) at 700 W "
        "and card 1 (2380 MHz) at 1400 W.",
    ]


def test_noise_is_no_clear_difference():
    for label, times in (("old", (100, 103, 97)), ("new", (101, 98, 104))):
        for seconds in times:
            save(make_report(seconds=seconds, label=label))
    text = wattlap("compare", ".").stdout
    assert (
        "In 'new' the cards were power-bound for 99.9% of the phase "
        "and showed no clear difference in speed or energy." in text
    )
    assert "~+1.0% ±" in text


def test_a_single_round_has_no_interval():
    save_two_caps(repeats=1)
    low, high = as_json("compare", ".")["groups"]
    assert (low["metrics"]["energy_j"]["stddev"], low["metrics"]["energy_j"]["ci95"]) == (None, None)
    change = low["vs_baseline"]["measured_sec"]
    assert (change["ratio"], change["ci95"], change["significant"]) == (1.6, None, None)
    assert "vs_baseline" not in high
    assert "±" not in wattlap("compare", ".").stdout


def test_a_baseline_of_zero_gives_no_ratio():
    save(make_report(1400, share=0))
    save(make_report(700))
    change = as_json("compare", ".")["groups"][0]["vs_baseline"]["power_throttle_fraction"]
    assert (change["ratio"], change["difference"]) == (None, 0.999)


def labels(*words):
    return [(group["label"], group["rounds"]) for group in as_json("compare", *words)["groups"]]


def test_grouping():
    for cap, label, size in [(1000, "a", "8b"), (700, "a", "8b"), (700, "a", "70b"), (700, "b", "70b")]:
        save(make_report(cap, label=label, tags={"size": size}))
    assert labels(".") == [("a, 700 W", 2), ("b", 1), ("a, 1000 W", 1)]
    assert labels(".", "--group-by", "cap") == [("700 W", 3), ("1000 W", 1)]
    assert labels(".", "--group-by", "sclk") == [("2400 MHz", 4)]
    assert sorted(labels(".", "--group-by", "tag:size")) == [("70b", 2), ("8b", 2)]
    assert "700 W to 1000 W" in message(as_json("compare", ".", "--group-by", "label"), "mixed_settings")


def test_the_baseline_is_the_highest_setting_or_the_one_named():
    for cap in (1000, 1400, 700):
        save(make_report(cap, label="x"))
    assert as_json("compare", ".")["baseline"] == "x, 1400 W"
    for name in ("x, 700 W", "700", "700W"):
        assert as_json("compare", ".", "--baseline", name)["baseline"] == "x, 700 W"
    for name, cause in (("x", "several groups"), ("y", "no group")):
        result = wattlap("compare", ".", "--baseline", name)
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr


def test_folders_are_searched_and_no_file_counts_twice():
    first = save(make_report(), "runs/a/gpu_power.json")
    save(make_report(), "runs/b/deep/gpu_power.node7.json")
    save({"other": "file"}, "runs/results.json")
    assert labels("runs", first, f"./{first}") == [("700 W", 2)]
    save({}, "empty/notes.json")
    assert "no gpu_power*.json" in wattlap("compare", "runs", "empty").stderr


@pytest.mark.parametrize(
    ("defect", "reason"),
    [
        ({"aborted": True}, "aborted"),
        ({"exit_code": 9}, "failed"),
        ({"unread_gpus": [3], "avg_power_w": None}, "unread"),
    ],
)
def test_unsound_rounds_are_named_and_left_out(defect, reason):
    bad = save(make_report(seconds=5, **defect))
    assert as_json("compare", bad, expect=3)["groups"] == []
    save(make_report(seconds=100))
    result = as_json("compare", ".")
    assert result["groups"][0]["metrics"]["measured_sec"]["mean"] == 100
    assert result["left_out"] == [{"file": f"./{bad}", "reason": reason}]
    assert bad in wattlap("compare", ".").stdout
    assert bad in wattlap("compare", ".", "--format", "csv").stderr


def test_a_baseline_through_amd_smi_serves_a_round_through_the_table():
    baseline = save(make_report(700, source="amd-smi"), "old/gpu_power.json")
    new = save(make_report(700, source="sysfs"), "new/gpu_power.json")
    assert "different_source" not in codes(as_json("compare", baseline, new))
    assert wattlap("check", new, "--baseline", baseline, "--max-energy-regression", "1%").returncode == 0


def test_unlike_rounds_are_warned_of():
    save_two_caps()
    assert codes(as_json("compare", ".")) == set()
    other = make_report(1000, clocks=(1500,), tokens=2000, source="nvml")
    other["per_gpu"]["0"] |= {"name": "MI300X", "power_throttle_bounds": [0.5, 1]}
    save(other)
    save(make_report(700, energy_j=None))
    expected = {"different_cards", "different_card_count", "different_source", "different_work"}
    assert codes(as_json("compare", ".")) == expected | {"wide_bounds", "partly_read"}


def test_hyperlooms_reports_compare_on_clock_and_power():
    first = save(hyperloom_report(1400, 0.02, 2390))
    second = save(hyperloom_report())
    result = as_json("compare", first, second)
    assert [(group["label"], group["limiter"]) for group in result["groups"]] == [
        (first, "clock"),
        (second, "power"),
    ]
    assert result["groups"][1]["vs_baseline"]["total_power_w"]["ratio"] == 0.5
    assert "energy_j" not in result["groups"][1]["metrics"]
    assert "held a 60% lower clock, and drew 50% less power" in result["verdict"][0]


def test_csv_has_the_figures_in_full():
    save_two_caps()
    rows = list(csv.DictReader(wattlap("compare", ".", "--format", "csv").stdout.splitlines()))
    assert [(row["label"], row["energy_j"], row["measured_sec.ratio"]) for row in rows] == [
        ("700 W", "224000", "1.6"),
        ("1400 W", "278000", ""),
    ]


def test_recorded_rounds_compare():
    for cap in (700, 1400):
        run = ["wattlap", "run", "--interval", "20ms", "-o", f"gpu_power.{cap}.json", "--"]
        execute(*on_node(f"--gpus 2 --cap {cap}"), *run, "wattlap-sim", "load", "--duration", "1.5")
    low, high = as_json("compare", ".")["groups"]
    assert (low["label"], high["label"], low["limiter"]) == ("700 W", "1400 W", "power")
    assert low["vs_baseline"]["sclk_mean_mhz"]["ratio"] == pytest.approx(0.41, abs=0.02)


def test_one_round_without_a_count_does_not_turn_the_verdict_to_totals():
    save(make_report(700, 60, tokens=20_000))
    save(make_report(1000, 60, tokens=None))
    save(make_report(1400, 60, tokens=60_000, latency_ms={"p99_ttft": 100}))
    save(make_report(1200, 60, tokens=60_000, latency_ms={"p99_ttft": 900}))
    verdict = as_json("compare", ".")["verdict"]
    assert "ran 67% slower, and used 50% more energy for each output token" in verdict[0]
    assert "had a 800% higher p99_ttft" in verdict[2]


def test_a_copied_report_is_pointed_out():
    report = make_report(clocks=(950,)) | {"clocks": {"realtime_ns": 5}}
    save(report, "gpu_power.json")
    save(report, "backup/gpu_power.json")
    assert "copied_round" in codes(as_json("compare", "."))
