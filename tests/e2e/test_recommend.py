"""The best setting, from reports and from tables."""

import csv
import json
from pathlib import Path

import pytest
from harness import SANITIZED, codes, message, real_data, wattlap
from reports import as_json, hyperloom_report, make_report, save

HEADER = "power_cap_w,time_s,energy_j\n"
CAPS = HEADER + "500,20,8300\n700,12.5,8000\n900,10.5,8400\n1100,10.2,9000\n1400,10,10000\n"
CLOCKS = CAPS.replace("power_cap_w", "core_clock_mhz")
FE = "GPU_FREQUENCY_EFFICIENT_HIGH_INTENSITY"


def table(text, path="sweep.csv"):
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def recommend(*words, expect=0):
    return as_json("recommend", *words, expect=expect)


def refusal(*words):
    result = wattlap("recommend", *words)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert result.stderr.count("\n") == 1
    return result.stderr


def round_at(cap=700, seconds=100, watts=None, clock=2400, card=None, **fields):
    report = make_report(cap or 700, seconds, watts, **fields)
    for each in report["per_gpu"].values():
        each |= {"power_cap_w": cap, "sclk_max_mhz": clock} | (card or {})
    return save(report)


def three_caps(**fields):
    """They use 210, 198 and 280 kJ."""
    return [round_at(cap, seconds, **fields) for cap, seconds in ((700, 150), (900, 110), (1400, 100))]


@pytest.mark.parametrize(
    ("field", "options"),
    [
        ("min_energy", []),
        ("lowest_within_5pct_energy", ["--energy-margin", "0.05"]),
        ("min_energy_within_5pct_slowdown", ["--max-slowdown", "5%"]),
    ],
)
def test_the_published_sweeps(field, options):
    folder = real_data("measurements")
    files = json.loads((folder / "expected.json").read_text())["sweeps"]
    assert sum(map(len, files.values())) == 250
    for name, sweeps in files.items():
        # A sanitizer is slow to start, and finds no more in the 218 sweeps of one file than in 12 of them.
        for key, expected in list(sweeps.items())[: 12 if SANITIZED else None]:
            picks = zip(("gpu", "num_gpus", "workload"), key.split("/", 2), strict=True)
            result = recommend(
                folder / name, *(f"--where={column}={value}" for column, value in picks), *options
            )
            assert result["best"] == expected[field], key
            assert result["setting"] == ("power_cap_w" if name.startswith("cap") else "core_clock_mhz")
            if not options:
                assert 100 * result["energy_saving"] == pytest.approx(expected["saving_pct"], abs=6e-4)
                assert 100 * result["slowdown"] == pytest.approx(expected["slowdown_pct"], abs=6e-4)


@pytest.mark.parametrize(
    ("options", "best", "saving", "slowdown"),
    [
        ("", 700, 0.2, 0.25),
        ("--max-slowdown 5%", 900, 0.16, 0.05),
        ("--max-slowdown 0.049", 1100, 0.1, 0.02),
        ("--max-slowdown 0", 1400, 0, 0),
        ("--energy-margin 3.75%", 500, 0.17, 1),
        ("--energy-margin 0.037", 700, 0.2, 0.25),
        ("--energy-margin 50% --max-slowdown 5%", 900, 0.16, 0.05),
    ],
)
def test_the_limits(options, best, saving, slowdown):
    result = recommend(table(CAPS), *options.split())
    assert (result["best"], result["energy_saving"], result["slowdown"]) == (best, saving, slowdown)


def test_a_tie_goes_to_the_lower_setting_and_the_baseline_is_not_the_fastest():
    path = table(HEADER + "1400,10,90\n900,8,80\n700,10.4,80\n")
    assert recommend(path, "--max-slowdown", "5%")["best"] == 700


def test_the_text():
    assert wattlap("recommend", table(CAPS), "--max-slowdown", "30%").stdout.splitlines()[:9] == [
        "   Cap  Rounds   Energy    Change    Time    Change  Note",
        " 500 W       1  8.30 kJ    -17.0%  20.0 s   +100.0%  too slow",
        " 700 W       1  8.00 kJ    -20.0%  12.5 s    +25.0%  best",
        " 900 W       1  8.40 kJ    -16.0%  10.5 s     +5.0%",
        "1100 W       1  9.00 kJ    -10.0%  10.2 s     +2.0%",
        "1400 W       1  10.0 kJ  baseline  10.0 s  baseline",
        "",
        "With a slowdown of at most 30%, 700 W uses the least energy: against 1400 W, it takes 20% less "
        "energy and 25% more time.",
        "To hold it: wattlap run --power-cap 700 -- ...",
    ]
    assert recommend(table(CLOCKS.replace("700", "712.5")))["verdict"][1].endswith(
        "--sclk-limit 712.5 -- ..."
    )


def test_the_other_forms():
    path = table(CAPS)
    result = wattlap("recommend", path, "--format", "csv")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["power_cap_w"], row["energy_saving"]) for row in rows if row["best"] == "true"] == [
        ("700", "0.2")
    ]
    assert "within 5%" in result.stderr
    assert "| 700 W |" in wattlap("recommend", path, "--format", "markdown").stdout
    assert wattlap("recommend", path, "-o", "page.html").returncode == 0
    assert "Energy against the power cap" in Path("page.html").read_text()
    assert "is an input" in refusal(path, "--json", "-o", path)


def test_close_settings_and_edges_are_pointed_out():
    result = recommend(table(CAPS))
    assert codes(result) == {"close_settings"}
    assert message(result, "close_settings") == (
        "500 W and 900 W are within 5% of the energy at 700 W; 900 W takes 16% less time"
    )
    assert "lowest" in message(recommend(table(HEADER + "700,2,5\n900,1,9\n")), "at_edge")
    assert "highest" in message(recommend(table(HEADER + "700,2,9\n900,1,5\n")), "at_edge")


@pytest.mark.parametrize(
    ("energies", "caveats"),
    [
        ((79, 80, 81), set()),
        ((72, 80, 88), {"no_clear_best"}),
        ((40, 80, 120), {"no_clear_best", "unlike_repeats"}),
    ],
)
def test_repeats_are_averaged_and_weighed(energies, caveats):
    rows = [(500, 200), *((700, each) for each in energies), (900, 89), (900, 90), (900, 91)]
    result = recommend(table(HEADER + "".join(f"{cap},1,{energy}\n" for cap, energy in rows)))
    assert (result["best"], result["settings"][1]["rounds"], result["settings"][1]["energy_j"]) == (
        700,
        3,
        80,
    )
    assert codes(result) == caveats | {"same_time"}


@pytest.mark.parametrize("column", ["p99_ttft", "P99 TTFT (ms)", "latency_ms.p99_ttft"])
def test_a_latency_in_a_table(column):
    path = table(f"power_cap_w,time_s,energy_j,{column}\n500,9,1,\n700,9,2,300\n900,9,3,200\n1400,9,4,100\n")
    result = recommend(path, "--max-latency", "p99_ttft=200")
    assert result["best"] == 900
    assert [row["misses"] for row in result["settings"]] == [["latency_ms.p99_ttft"]] * 2 + [[]] * 2
    assert "500 W" in message(result, "latency_unread")
    result = recommend(path, "--max-latency", "p99_ttft=99ms", expect=1)
    assert (result["status"], result["best"], result["slowdown"]) == ("none_meets_limits", None, None)


def test_a_latency_in_reports():
    for cap, ms in ((500, 10), (500, None), (700, 190), (700, 204), (1400, 100)):
        round_at(cap, latency_ms={"ttft": ms} if ms else {})
    result = recommend(".", "--max-latency", "ttft=200")
    assert result["best"] == 700
    assert {"latency_unread", "latency_borderline"} <= codes(result)
    assert "they have 'ttft'" in message(
        recommend(".", "--max-latency", "tft=200", expect=1), "latency_unread"
    )


def test_reports_of_either_sweep():
    result = recommend(*three_caps())
    assert (result["setting"], result["best"], result["per_unit_of"]) == ("power_cap_w", 900, "output_tokens")
    assert (result["energy_saving"], result["slowdown"]) == pytest.approx((1 - 198 / 280, 0.1))
    clocks = [round_at(1400, watts=mhz / 2, clock=mhz, label=f"{mhz} MHz") for mhz in (1500, 2400)]
    result = recommend(*clocks)
    assert (result["setting"], result["best"]) == ("core_clock_mhz", 1500)


def test_figures_are_for_each_unit_of_work():
    timed = [round_at(700, tokens=400), round_at(1400, tokens=1000)]
    assert recommend(*timed)["best"] == 1400
    for tokens, code in ((None, "round_unread"), (0, "round_idle")):
        result = recommend(
            *timed, round_at(500, tokens=None, work={} if tokens is None else {"output_tokens": 0})
        )
        assert (result["best"], result["per_unit_of"]) == (1400, "output_tokens")
        assert code in codes(result)
    result = recommend(round_at(700, tokens=None), timed[1])
    assert (result["best"], result["per_unit_of"]) == (700, None)
    assert "different_work" in codes(result)
    for column in ("work", "tokens", "work.images"):
        result = recommend(table(f"power_cap_w,time_s,energy_j,{column}\n700,10,70,4\n1400,10,140,10\n"))
        assert (result["best"], result["settings"][0]["time_s"]) == (1400, 2.5)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"aborted": True}, "aborted"),
        ({"exit_code": 1}, "failed"),
        ({"unread_gpus": [3]}, "unread"),
        ({"energy_j": None}, "energy is unread"),
        ({"measured_sec": 0}, "time is unread"),
        ({"cap": None}, "power cap is unread"),
    ],
)
def test_a_defective_round_is_named_and_left_out(fields, reason):
    three_caps()
    path = round_at(**{"cap": 500, "seconds": 1} | fields)
    result = recommend(".")
    assert result["best"] == 900
    assert [Path(each["origin"]).name for each in result["left_out"]] == [path]
    assert path in result["warnings"][0]["message"]
    assert reason in result["warnings"][0]["message"]


def test_caveats_about_the_rounds():
    three_caps()
    round_at(1500, aborted=True)
    round_at(900, 110, clock=None, label="again", source="nvml")
    clocks = {"realtime_ns": 1, "monotonic_ns": 1, "boottime_ns": 1}
    for name in ("a", "b"):
        save(make_report(700, 150) | {"clocks": clocks}, f"{name}/gpu_power.json")
    result = recommend(".")
    caveats = {"baseline_left_out", "mixed_settings", "different_labels", "different_source", "round_copied"}
    assert caveats <= codes(result)
    assert (result["baseline"], result["settings"][0]["rounds"]) == (1400, 2)


def test_nothing_to_judge():
    for path in (round_at(aborted=True), save(hyperloom_report()), round_at(None, clock=None), table(HEADER)):
        result = recommend(path, expect=3)
        assert (result["status"], result["best"]) == ("no_usable_round", None)
        for form in ("table", "csv", "html"):
            assert wattlap("recommend", path, "--format", form).returncode == 3
    assert recommend(round_at(), round_at(), expect=3)["status"] == "one_setting"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"label": "bert"}, "the labels 'bert' and 'llama' each span several settings"),
        ({"clocks": (900,)}, "card count"),
        ({"card": {"name": "H100"}}, "card model"),
        ({"work": {"images": 5}}, "counts images"),
    ],
)
def test_rounds_of_two_sweeps_are_refused(fields, cause):
    three_caps(label="llama")
    three_caps(**{"label": "llama"} | fields)
    assert cause in refusal(".")


def test_a_bad_table_is_named_with_its_line():
    assert "sweep.csv: line 7: time_s is '0'" in refusal(table(CAPS + "600,0,900\n"))


def test_the_decimal_mark_can_be_given():
    path = table("power_cap_w;time_s;energy_j\n700;9;950\n900;8;1,100\n")
    assert recommend(path, "--decimal-mark", "point")["best"] == 700
    assert recommend(path, "--decimal-mark", "comma")["best"] == 900
    assert "does not go with --decimal-mark comma" in refusal(table(CAPS), "--decimal-mark", "comma")


def test_rows_without_figures_are_named_and_left_out():
    result = recommend(table(CAPS + "600,1,N/A\n,60,43700\n650,1"))
    assert result["best"] == 700
    assert {each["origin"] for each in result["left_out"]} == {f"sweep.csv line {n}" for n in (7, 8, 9)}


def test_a_row_of_totals_is_no_setting():
    result = recommend(table(f"run,{HEADER}a,700,2,5\nb,900,1,9\nTotal,1600,3,14\n"))
    assert (result["baseline"], result["left_out"]) == (
        900,
        [{"origin": "sweep.csv line 4", "reason": "total"}],
    )
    assert recommend(table(f"workload,{HEADER}sum,700,2,5\nsum,900,1,9\n"))["left_out"] == []


def test_one_sweep_is_picked_out_of_a_table():
    path = table(
        "GPU,workload,power_cap_w,core_clock_mhz,time_s,energy_j\n"
        "A,bert,700,2400,1,5\nA,bert,900,2400,1,6\nA,gpt,700,2400,1,6\nA,gpt,900,2400,1,5\nA,gpt,900,1500,1,4\n"
    )
    assert "mix workloads: workload has 'bert' and 'gpt'" in refusal(path)
    assert recommend(path, "--where", "Workload=bert")["best"] == 700
    assert recommend(path, "--where", "workload=gpt")["best_point"]["core_clock_mhz"] == 1500
    assert recommend(path, "--where", "workload=gpt", "--where", "power_cap_w=900.0")["best"] == 1500
    assert "no row matches --where: workload has 'bert'" in refusal(path, "--where", "workload=t5")
    assert "no column 'model'" in refusal(path, "--where", "model=t5")


def test_several_tables_and_pipes():
    first, second = table(CAPS), table(HEADER + "600,14,7000\n", "more.txt")
    result = recommend(first, second, first)
    assert (result["best"], {row["rounds"] for row in result["settings"]}) == (600, {1})
    assert "--power-cap 700" in wattlap("recommend", "/dev/stdin", input=CAPS).stdout


def test_bad_usage():
    path, report = table(CAPS), save(make_report(), "round")
    assert "name a sweep's reports" in refusal()
    assert "absent.csv: No such file" in refusal("absent.csv")
    assert "absent: No such file" in refusal(report, "absent")
    assert "not both" in refusal(path, report)
    assert "--where" in refusal(report, "--where", "gpu=A")
    for option in ("--max-slowdown=5", "--energy-margin=-1%", "--max-latency=200", "--where=gpu"):
        assert option.split("=")[0] in refusal(path, option)


def test_the_const_config_keeps_its_other_keys_in_order():
    config = Path("const.json")
    recommend(table(CLOCKS), "--write-const-config", config)
    entry = json.loads(config.read_text())[FE]
    assert entry.pop("description")
    assert entry == {"domain": "board", "units": "hertz", "aggregation": "average", "values": [7e8]}

    others = {"Z": {"values": [0.1, 2], "description": "é"}, FE: {"common_value": 1}, f"{FE}@n1": {}, "A": {}}
    config.write_text(json.dumps(others))
    result = recommend("sweep.csv", "--max-slowdown", "5%", "--write-const-config", config)
    written = json.loads(config.read_text())
    assert json.dumps(written) == json.dumps(others | {FE: written[FE]})
    assert (written[FE]["values"], "common_value" in written[FE]) == ([9e8], False)
    assert "'n1'" in message(result, "const_config_overridden")


@pytest.mark.parametrize("content", ['{"A": {', "[1]", "A = 1", '{"schema_version": 1}'])
def test_a_file_that_is_no_const_config_is_left_alone(content):
    assert "const.json is left as it is" in refusal(
        table(CLOCKS), "--write-const-config", table(content, "const.json")
    )
    assert Path("const.json").read_text() == content


def test_no_const_config_without_a_best_clock():
    option = ("--write-const-config", "const.json")
    assert "needs a sweep of clock limits" in refusal(table(CAPS), *option)
    assert "both name" in refusal(table(CLOCKS), *option, "-o", "const.json")
    assert "const_config_unwritten" in codes(
        recommend("sweep.csv", *option, "--max-latency", "x=1", expect=1)
    )
    assert not Path("const.json").exists()
