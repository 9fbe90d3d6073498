"""Reports as people save them, files that are no reports, and users' text in every format."""

import csv
import json
import os
from html.parser import HTMLParser
from pathlib import Path

import pytest
from harness import LiveRound, wattlap
from reports import as_json, make_report, save

COMMANDS = ["show", "compare", "check"]


def test_a_recorded_report_reads_back_whole(smi):
    live = LiveRound("--label", "é\x1b", "--tag", "a=b")
    live.mark("measured", "--name", "w", "--work", "tokens=5")
    smi.await_samples(3)
    assert live.finish() == as_json("show", "gpu_power.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_any_encoding_line_ending_and_extra_field(encoding):
    report = make_report(label="café 🙂")
    expected = as_json("show", save(report))
    report["from_the_future"] = report["per_gpu"]["0"]["more"] = {"a": [1, {"b": None}]}
    Path("saved.json").write_bytes(
        json.dumps(report, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    )
    assert as_json("show", "saved.json") == expected


WHOLE = json.dumps(make_report())
BAD_FILES = {
    "empty": ("", "empty"),
    "truncated": (WHOLE[:200], "cut short"),
    "text": ("time,power\n1,700\n", "not valid JSON at line 1"),
    "a list": ("[1, 2]", "not a gpu_power.json"),
    "another tool's": ('{"schema_version": 1, "results": []}', "not a gpu_power.json"),
    "newer": (json.dumps(make_report(schema_version=2)), "schema_version is 2"),
    "text for a number": (json.dumps(make_report(energy_j="9")), "energy_j should be a number"),
    "in a card": (
        WHOLE.replace('"sclk_mean_mhz": 950', '"sclk_mean_mhz": []'),
        "per_gpu.0.sclk_mean_mhz should be",
    ),
    "in a list": (json.dumps(make_report(serving_gpus=[0, 1.5])), "serving_gpus.1 should be a whole number"),
    "out of range": (json.dumps(make_report(share=99.9)), "power_throttle_fraction should be from 0 to 1"),
    "negative": (json.dumps(make_report(latency_ms={"p99": -1})), "latency_ms.p99 should be 0 or more"),
    "not a switch": (json.dumps(make_report(aborted="no")), "aborted should be true or false"),
    "too deep": ('{"avg_power_w": 1, "x": ' + "[" * 64 + "]" * 64 + "}", "64 levels"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_exit_2_and_is_named(case):
    text, cause = BAD_FILES[case]
    Path("bad.json").write_text(text)
    for command in COMMANDS:
        result = wattlap(command, "bad.json")
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
        assert "bad.json: " in result.stderr
        assert cause in result.stderr


def test_the_limits_of_size_and_depth():
    Path("deep.json").write_text('{"avg_power_w": 1, "x": ' + "[" * 63 + "]" * 63 + "}")
    assert wattlap("show", "deep.json").returncode == 0
    os.truncate(save(make_report(), "huge.json"), 2**40)
    for path in ("huge.json", "/dev/zero"):
        assert "limit of 64 MiB" in wattlap("show", path).stderr


NASTY = '=1+1 <script>alert(1)</script> | *a* [b](http://c) @all {0} "q"\x1b[2J\x9b\u202e\n# h'


def outputs(form):
    fields = {"tags": {NASTY: NASTY}, "command": [NASTY], "host": NASTY, "latency_ms": {NASTY: 1}}
    fields |= {"work": {NASTY: 1}, "per_second": {NASTY: 1}, "joules_per": {NASTY: 1}}
    fields |= {"warnings": [{"code": NASTY, "gpu": None, "message": NASTY}]}
    report = make_report(label=NASTY, **fields)
    report["per_gpu"]["0"] |= {"name": NASTY, "limiter": NASTY}
    first, second = save(report, "=<b>.json"), save(make_report(1400, **fields))
    commands = [["show", first], ["compare", first, second], ["check", first, "--max-latency", "<b>=1"]]
    texts = [wattlap(*words, "--format", form).stdout for words in commands]
    assert all(texts)
    assert not any(c in text for text in texts for c in "\x1b\x9b\u202e")
    return texts


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_on_a_page_that_needs_no_network():
    pages = [Elements(text) for text in outputs("html")]
    for page in pages:
        assert not page.tags & {"script", "link", "img", "a", "iframe"}
        assert not page.attributes & {"src", "href"}
    assert all("<script>alert(1)</script>" in page.text for page in pages[:2])


def test_text_stays_text_in_markdown():
    for text in outputs("markdown"):
        assert not any(live in text for live in ("<", " *a*", "](", "http://", "@all", "\n# "))
        rows = [line.replace("\\|", "") for line in text.splitlines() if line.startswith("|")]
        assert len({row.count("|") for row in rows}) == 1


def test_no_formula_starts_a_csv_cell():
    for text in outputs("csv"):
        rows = list(csv.reader(text.splitlines()))
        assert len({len(row) for row in rows}) == 1
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "@"))]


def test_text_survives_json_and_the_terminal():
    assert json.loads(outputs("json")[0])["label"] == NASTY
    assert "\\x1b[2J" in outputs("table")[0]
