"""`recommend` and `compare` over several axes, on reports whose figures are known."""

import csv
import io
from pathlib import Path

import pytest
from harness import codes, execute, on_node, wattlap
from reports import as_json, make_report, save

# Cap, load, tokens in 100 s, p99_itl. Two cards draw their caps.
GRID = [
    (500, 8, 2000, 10),
    (500, 64, 5000, 40),
    (1000, 8, 3000, 7),
    (1000, 64, 8000, 25),
    (1000, 128, 7000, 60),
]


def point(cap, load, tokens, latency, **fields):
    params = {"load": str(load), "model": "m"}
    return save(make_report(cap, tokens=tokens, params=params, latency_ms={"p99_itl": latency}, **fields))


def grid():
    for row in GRID:
        point(*row)
    return "."


def best(*words):
    found = as_json("recommend", *words)["best_point"]
    return found["power_cap_w"], *found["params"].values()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (500, "64")),
        ("--max-latency p99_itl=30", (1000, "64")),
        ("--max-latency p99_itl=20", (500, "8")),
        ("--objective throughput", (1000, "64")),
        ("--objective throughput --max-latency p99_itl=20", (1000, "8")),
        ("--max-slowdown 10%", (1000, "64")),
        # 10 nodes make 500 tokens/s, and 5 make 400.
        ("--power-budget 10kW", (500, "64")),
        # 3 nodes make 150, and 2 make 160.
        ("--power-budget 10kW --node-overhead 2kW", (1000, "64")),
        ("--power-budget 10000 --max-latency p99_itl=30", (1000, "64")),
    ],
)
def test_the_best_point_follows_the_objective_and_the_limits(options, expected):
    assert best(grid(), *options.split()) == expected


def test_a_budget_says_what_it_assumed_and_never_feeds_part_of_a_node():
    answer = as_json("recommend", grid(), "--power-budget", "10kW", "--node-overhead", "2kW")
    assert answer["best_point"]["in_budget"] == {"nodes": 2, "node_power_w": 4000, "per_second": 160}
    assert "4 kW for each: 2 cards at the cap, and 2 kW for the rest" in answer["verdict"][1]
    answer = as_json("recommend", ".", "--power-budget", "900W", expect=1)
    assert answer["verdict"] == ["No point is known to give a node within 900 W."]


@pytest.mark.parametrize(
    "options",
    ["--node-overhead 1kW", "--power-budget 1kW --objective energy", "--power-budget 4x", "--axis load"],
)
def test_options_that_make_no_sense_are_refused(options):
    result = wattlap("recommend", grid(), *options.split())
    assert (result.returncode, options.split()[0] in result.stderr) == (2, True)


@pytest.mark.parametrize("command", ["compare", "recommend"])
def test_the_frontier_has_the_unbeaten_and_tells_a_tie(command):
    point(1000, 72, 8050, 25.1)
    standings = {each["name"].split(", model")[0]: each for each in as_json(command, grid())["frontier"]}
    assert {name: each["standing"] for name, each in standings.items()} == {
        "500 W, load=8": "frontier",
        "500 W, load=64": "frontier",
        "1000 W, load=8": "frontier",
        "1000 W, load=64": "tie",
        "1000 W, load=72": "tie",
        "1000 W, load=128": "beaten",
    }
    assert standings["1000 W, load=128"]["per_second"] == {"mean": 70, "ci95": None}
    assert "beaten" in wattlap(command, ".").stdout
    page = wattlap(command, ".", "--format", "html").stdout
    assert page.index("Throughput against p99_itl") < page.index("Energy against throughput")


def test_repeats_decide_whether_a_small_lead_is_a_tie():
    for tokens in (8000, 8002, 8004):
        point(1000, 64, tokens, 25)
        point(1000, 72, tokens + 80, 25)
    answer = as_json("recommend", ".")
    assert [each["standing"] for each in answer["frontier"]] == ["beaten", "frontier"]
    assert answer["verdict"][0].startswith("Run at load=72: it uses the least energy for each output token")
    point(1000, 64, 8200, 25)
    assert "within noise it ties with 'load=64'" in as_json("recommend", ".")["verdict"][0]


def test_cap_and_clock_are_two_axes():
    for cap, clock, seconds in [(700, 1500, 100), (700, 2400, 90), (1400, 1500, 95), (1400, 2400, 60)]:
        report = make_report(cap, seconds)
        for card in report["per_gpu"].values():
            card["sclk_max_mhz"] = clock
        save(report)
    answer = as_json("recommend", ".")
    assert (answer["setting"], answer["best"]) == (None, None)
    assert answer["verdict"][1] == "To hold it: wattlap run --power-cap 700 --sclk-limit 2400 -- ..."


def test_a_round_whose_report_doubts_its_count_is_left_out():
    grid()
    point(500, 128, 99000, 40, joules_per={"output_tokens": None})
    assert best(".") == (500, "64")


def test_a_table_gives_what_reports_do():
    rows = "".join(f"{cap};{load};100;{200 * cap};{tokens};{ms};2\n" for cap, load, tokens, ms in GRID)
    header = "Power Cap (W);{};time_s;energy_j;tokens;latency_ms.p99_itl;num_gpus\n"
    budget = ("--power-budget", "10kW", "--node-overhead", "2kW")
    for title, options in [("param.load", ()), ("Concurrency", ()), ("Batch Size", ("--axis", "batch size"))]:
        Path("t.csv").write_text(header.format(title) + rows)
        assert (best("t.csv", *options), best("t.csv", *options, *budget)) == ((500, "64"), (1000, "64"))
    text = wattlap("recommend", "t.csv", "--axis", "batch_size", "--format", "csv").stdout
    last = list(csv.DictReader(io.StringIO(text)))[-1]
    assert (last["power_cap_w"], last["param.batch_size"], last["standing"]) == ("1000", "128", "beaten")


def test_a_budget_does_not_take_several_cards_for_one():
    Path("t.csv").write_text("power_cap_w,time_s,energy_j\n500,1,4000\n700,1,5600\n")
    result = wattlap("recommend", "t.csv", "--power-budget", "40kW")
    assert (result.returncode, "needs the column num_gpus" in result.stderr) == (2, True)


def test_a_param_may_set_the_number_of_cards():
    save(make_report(clocks=(900,), tokens=600, params={"tp": "1"}))
    save(make_report(clocks=(900, 900), tokens=1000, params={"tp": "2"}))
    assert best(".", "--objective", "throughput") == (None, "2")
    assert best(".", "--power-budget", "14kW") == (None, "1")


def test_a_params_text_stays_text():
    point(500, "<b>x", 100, 1)
    point(500, "y", 50, 1)
    for command in ("recommend", "compare"):
        page = wattlap(command, ".", "--format", "html").stdout
        assert ("<b>x" in page, "&lt;b&gt;x" in page) == (False, True)


def test_each_named_window_of_one_round_is_a_point():
    load = ["wattlap-sim", "load", "--concurrency", "4,32,256", "--duration", "1"]
    result = execute(*on_node("--gpus 2"), "wattlap", "run", "--param", "model=m", "--", *load)
    assert result.returncode == 0, result.stderr
    answer = as_json("recommend", "gpu_power.json", "--max-latency", "p99_itl=12")
    assert answer["best_point"]["params"] == {"concurrency": "32"}
    assert "at_edge" not in codes(answer)
    compared = as_json("compare", "gpu_power.json")
    assert (len(compared["groups"]), len(compared["frontier"])) == (1, 3)
    assert as_json("recommend", "gpu_power.json", "--whole-rounds", expect=3)["status"] == "one_setting"
