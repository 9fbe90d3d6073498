"""The pictures."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import SANITIZED, execute, wattlap
from reports import hyperloom_report, make_report, save

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
HEADER = "time_sec,phase,gpu,power_w,sclk_mhz\n"


def timeline_rows(ticks, spike_at=-1):
    return "".join(
        f"{tick / 10},{'warmup' if tick < ticks / 5 else 'measured'},{gpu},"
        f"{1234 if tick == spike_at else 690.5},950\n"
        for tick in range(ticks)
        for gpu in (0, 1)
    )


def page_for(samples, counted=80):
    report = make_report(samples_file="samples.csv")
    for card in report["per_gpu"].values():
        card["samples"] = counted
    save(report, "out/gpu_power.json")
    Path("out/samples.csv").write_bytes(samples if isinstance(samples, bytes) else samples.encode())
    result = wattlap("show", "out/gpu_power.json", "-o", "round.html")
    assert result.returncode == 0
    return Path("round.html").read_text(), result.stderr


def titles(page):
    return re.findall(r"<figcaption><b>(.*?)</b>", page)


def test_a_rounds_page_leads_with_its_verdict():
    page, warnings = page_for(HEADER + timeline_rows(100))
    assert titles(page) == [
        "Power against the cap",
        "Clock against the limit",
        "Time held back by the power cap",
    ]
    assert page.index("power-bound for 99.9%") < page.index("<svg")
    for text in ("Power (W)", "Clock (MHz)", "cap 700 W", "limit 2400 MHz", "warmup", "measured"):
        assert f">{text}<" in page
    assert warnings == ""


def test_one_peak_survives_thinning():
    page, _ = page_for(HEADER + timeline_rows(30_000, spike_at=17_001), counted=24_000)
    assert "The highest sample is 1234 W" in page
    band = re.search(r'<polyline points="([^"]*)"[^>]*fill="currentColor"', page)[1]
    heights = [float(point.split(",")[1]) for point in band.split()]
    assert (len(heights) <= 2048, heights.count(min(heights))) == (True, 1)


def test_a_line_breaks_where_nothing_was_read():
    rows = "".join(f"{time},measured,0,700,950\n" for time in (0, 1, 2, 30, 31))
    page, _ = page_for(HEADER + rows, counted=5)
    assert page.count("<polyline") == 4


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", ";").replace(".", ",").encode(),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: ("My round\n\n" + text.upper() + ",,,,\n").encode(),
        lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).encode(),
        lambda text: (text + "10.1,measured,0,69").encode(),
    ],
)
def test_a_samples_file_as_spreadsheets_save_it(resave):
    text = HEADER + timeline_rows(100)
    assert page_for(resave(text)) == page_for(text)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ("", "no header row"),
        (HEADER, "holds no sample"),
        (HEADER + "1,measured,0,lots,950\n", "line 2: power_w is 'lots'"),
        (HEADER + "1,measured,0,690,5,950\n", "more cells than the header"),
        (HEADER + "x" * 100_000, "longer than"),
        (HEADER.replace(",", ";") + "0,5;measured;0;1.390;950\n", "may mark thousands"),
    ],
    ids=range(6),
)
def test_a_bad_samples_file_costs_only_the_timeline(samples, cause):
    page, warnings = page_for(samples)
    assert titles(page) == ["Time held back by the power cap"]
    assert cause in warnings
    assert cause in html.unescape(page)


def test_a_samples_file_from_another_round_is_pointed_out():
    assert "may be another round's" in page_for(HEADER + timeline_rows(50))[1]


def test_a_comparisons_pictures():
    for cap, seconds in ((700, 160), (1000, 120), (1400, 100)):
        for noise in (0, 1):
            save(make_report(cap, seconds + noise))
    page = wattlap("compare", ".", "--format", "html").stdout
    assert titles(page) == [
        "Speed against the cap",
        "Energy against the cap",
        "Throttle share against the cap",
        "Energy against throughput",
    ]
    assert page.count("<circle") == 12
    legacy = [save(hyperloom_report(watts), f"{watts}.json") for watts in (700, 900)]
    assert titles(wattlap("compare", *legacy, "--format", "html").stdout) == [
        "Sustained clock",
        "Power",
        "Throttle share",
    ]


MEASURE = """<!DOCTYPE html><body>%s<script>
const pages = [...document.querySelectorAll("iframe")];
onload = () => document.body.textContent = JSON.stringify(pages.map(frame => {
  const page = frame.contentDocument, width = page.documentElement.clientWidth;
  const boxes = selector => [...page.querySelectorAll(selector)].map(shape => shape.getBoundingClientRect());
  return {
    overflow: page.documentElement.scrollWidth - width,
    clipped: boxes("svg text").filter(box => box.left < 0 || box.right > width).length,
    smallest_text: Math.min(...boxes("svg text").filter(box => box.width).map(box => box.height)),
    widest_line: Math.max(...boxes("polyline").map(box => box.width)) / width,
    background: getComputedStyle(page.body).backgroundColor,
  };
}));
</script>"""


@pytest.mark.skipif(not BROWSER or SANITIZED, reason="needs Chromium, and runs on the ordinary build only")
def test_the_pages_fit_a_phone_in_light_and_dark(tmp_path):
    pages = [page_for(HEADER + timeline_rows(100))[0]]
    for cap in (700, 1400):
        save(make_report(cap, 1e5 / cap))
    pages.append(wattlap("compare", ".", "--format", "html").stdout)
    frames = "".join(
        f'<iframe width="360" height="4000" srcdoc="{html.escape(page)}"></iframe>' for page in pages
    )
    Path("measure.html").write_text(MEASURE % frames)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync" + (" --no-sandbox" if os.geteuid() == 0 else "")
    for scheme, background in ((1, "rgb(255, 255, 255)"), (0, "rgb(17, 21, 27)")):
        options = [f"--user-data-dir={tmp_path}/profile", f"--blink-settings=preferredColorScheme={scheme}"]
        dom = execute(
            BROWSER, *flags.split(), *options, "--dump-dom", (tmp_path / "measure.html").as_uri()
        ).stdout
        measured = json.loads(re.search(r"<body>(.*)</body>", dom, re.S)[1])
        assert len(measured) == 2
        for page in measured:
            assert (page["overflow"], page["clipped"], page["background"]) == (0, 0, background)
            assert page["smallest_text"] >= 12
            assert page["widest_line"] > 0.5
