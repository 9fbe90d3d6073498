"""`wattlap merge`: one report from the nodes' own."""

from pathlib import Path

import pytest
from harness import WATTLAP, codes, execute, message, on_node, parse_report, read_report, wattlap
from reports import as_json, hyperloom_report, make_report, save

START = 1790000000.0


def node(host, **fields):
    return save(
        make_report(
            **{"host": host, "started_unix": START, "interval_sec": 0.1, "window_source": "marks"} | fields
        ),
        f"gpu_power.{host}.json",
    )


def merge(*words, output="round.json"):
    result = wattlap("merge", *words, "-o", output)
    assert result.returncode == 0, result.stderr
    report = read_report(output)
    assert all(message(report, code) in result.stderr for code in codes(report) & {"node_missing"})
    return report


def refusal(*words):
    result = wattlap("merge", *words, "-o", "round.json")
    assert (result.returncode, Path("round.json").exists()) == (2, False)
    return result.stderr


def test_totals_add_up_and_cards_are_numbered_in_the_order_of_the_nodes():
    report = merge(
        node("n10", watts=500, seconds=80.0, tokens=3000, job_id="7", power_throttled_gpus=[1]),
        node("n9", watts=700, seconds=100.0, tokens=1000, job_id="7"),
        "--expect-nodes=2",
    )
    assert (report["total_power_w"], report["avg_power_w"], report["max_power_w"]) == (2400, 600, 710)
    assert (report["energy_j"], report["measured_sec"], report["job_id"]) == (220_000, 100, "7")
    assert (report["joules_per"], report["per_second"]) == ({"output_tokens": 55}, {"output_tokens": 40})
    origins = [(card["host"], card["host_gpu"]) for card in report["per_gpu"].values()]
    assert origins == [("n9", 0), ("n9", 1), ("n10", 0), ("n10", 1)]
    assert (report["serving_gpus"], report["power_throttled_gpus"], codes(report)) == (
        [0, 1, 2, 3],
        [3],
        set(),
    )


def test_work_that_one_node_counted_is_set_against_the_energy_of_all():
    assert merge(node("a"), node("b", tokens=0))["joules_per"] == {"output_tokens": 280}


def test_show_compare_and_check_accept_a_merge_of_recorded_rounds():
    load = ["wattlap-sim", "load", "--warmup", "0", "--duration", "0.4"]
    execute(*on_node("--gpus 2"), WATTLAP, "run", "--source", "sysfs", "--interval", "20ms", "--", *load)
    recorded = read_report()
    paths = [save(recorded | {"host": host}, f"{host}.json") for host in "abc"]
    report = merge(*paths)
    assert report["energy_j"] == pytest.approx(3 * recorded["energy_j"])
    assert report["windows"][0]["energy_j"] == pytest.approx(report["energy_j"], rel=1e-3)
    for words in (["round.json"], ["round.json", "-o", "round.html"]):
        assert wattlap("show", *words).returncode == 0
    (group,) = as_json("compare", "round.json")["groups"]
    assert group["metrics"]["energy_j"]["mean"] == pytest.approx(report["energy_j"])
    for factor, status in ((3.1, 0), (2.9, 1)):
        limit = round(factor * recorded["total_power_w"])
        assert wattlap("check", "round.json", "--max-power-w", limit).returncode == status


@pytest.mark.parametrize(
    "other", [None, {"total_power_w": None, "energy_j": None}, {"unread_gpus": [2]}], ids=str
)
def test_a_missing_or_unread_node_leaves_the_totals_null(other):
    report = merge(node("a"), *([node("b", **other)] if other else []), "--expect-nodes", 2)
    assert [report[field] for field in ("total_power_w", "avg_power_w", "energy_j")] == [None] * 3
    assert (report["joules_per"], codes(report)) == ({"output_tokens": None}, {"node_missing"})
    assert report["per_gpu"]["0"]["avg_power_w"] == 700
    assert wattlap("check", "round.json", "--max-power-w", 9000).returncode == 3


def test_one_failed_node_fails_the_round():
    report = merge(node("a"), node("b", aborted=True, exit_code=143), node("c"))
    assert (report["aborted"], report["exit_code"]) == (True, 143)
    assert report["joules_per"] == {"output_tokens": None}


def test_a_phase_that_only_some_nodes_entered_has_no_total():
    phase = {"time_sec": 5.0, "total_power_w": 100.0}
    report = merge(
        node("a", phases={"measured": phase}), node("b", phases={"measured": phase, "eval": phase})
    )
    assert report["phases"] == {
        "measured": phase | {"total_power_w": 200},
        "eval": phase | {"total_power_w": None},
    }


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"started_unix": START + 99}, set()),
        ({"started_unix": START + 101}, {"no_overlap"}),
        ({"started_unix": START - 101}, {"no_overlap"}),
        ({"job_id": "8"}, {"different_jobs"}),
        ({"source": "nvml"}, {"different_source"}),
    ],
)
def test_nodes_that_may_be_from_different_rounds_are_a_warning(fields, expected):
    report = merge(node("a", job_id="7"), node("b", **fields))
    assert (codes(report), report["total_power_w"]) == (expected, None if "no_overlap" in expected else 2800)


def test_the_same_node_twice_is_an_error():
    assert "both from node a" in refusal(node("a"), node("b"), save(make_report(host="a"), "again.json"))
    nameless = save(hyperloom_report())
    assert "the same file" in refusal(nameless, f"./{nameless}")


def test_bad_inputs_write_nothing():
    assert "--expect-nodes" in refusal(node("a"), node("b"), "--expect-nodes", 1)
    assert "absent.json" in refusal(node("a"), "absent.json")
    Path("cut.json").write_text("{")
    assert "cut.json" in refusal(node("a"), "cut.json")
    merge(node("a"), output="earlier.json")
    assert "already a merged report" in refusal("earlier.json", node("b"))
    assert refusal()


def test_a_merge_can_be_repeated_in_its_folder_but_never_replaces_a_node():
    first, _ = node("a"), node("b")
    assert merge(".", output="gpu_power.json") == merge(".", output="gpu_power.json")
    before = Path(first).read_text()
    assert wattlap("merge", first, "-o", first).returncode == 2
    assert Path(first).read_text() == before


def test_a_node_that_heard_no_mark_leaves_no_totals():
    report = merge(node("a"), node("b", window_source="command", measured_sec=160))
    assert (report["total_power_w"], report["energy_j"]) == (None, None)
    assert "same marks" in message(report, "different_windows")


def capped(asked=700, restored=True, before=1400):
    cap = {"asked": asked, "read_back": {"0": asked, "1": asked}, "before": {"0": before, "1": before}}
    return {"power_cap_w": cap, "sclk_limit_mhz": None, "restored": restored}


def governor(phi=0.5, p99=0.001):
    counts = {"frequency_requests": 10, "clipped_requests": 1, "steps": 100}
    clocks = {"resolved_max_mhz": 2400, "resolved_efficient_mhz": 1200, "resolved_range_mhz": 1200}
    return counts | clocks | {"phi": phi, "period_sec": 0.02, "period_error_p99_sec": p99}


def test_what_was_held_is_kept_by_card_and_the_governors_counts_add_up():
    report = merge(
        node("a", applied=capped(), governor=governor()),
        node("b", applied=capped(before=1100, restored=False), governor=governor(p99=0.003)),
        node("c", applied=capped(), governor=governor()),
    )
    assert list(report["applied"]["power_cap_w"]["before"].values()) == [1400, 1400, 1100, 1100, 1400, 1400]
    assert report["applied"]["power_cap_w"]["read_back"] == dict.fromkeys(report["per_gpu"], 700)
    assert report["applied"]["restored"] is False
    sums = {"frequency_requests": 30, "clipped_requests": 3, "steps": 300}
    assert report["governor"] == governor(p99=0.003) | sums


@pytest.mark.parametrize(
    "other",
    [{}, {"applied": capped(900), "governor": governor()}, {"applied": capped(), "governor": governor(1)}],
)
def test_nodes_that_asked_for_different_settings_merge_to_none(other):
    usual = {"applied": capped(), "governor": governor()}
    report = merge(node("a", **usual), node("b", **other), node("c", **usual))
    assert (report["applied"], report["governor"], "different_settings" in codes(report)) == (
        None,
        None,
        True,
    )


def test_a_dash_is_stdout():
    assert parse_report(wattlap("merge", node("a"), "-o", "-").stdout)["nodes"]
    assert not Path("-").exists()


def test_a_hard_link_is_the_same_node():
    Path("again.json").hardlink_to(node("a"))
    assert "the same file" in refusal("gpu_power.a.json", "again.json")
