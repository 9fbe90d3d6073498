"""The daemon through crashes, spoiled state, bad clients and failing cards."""

import contextlib
import json
import os
import resource
import select
import time
from pathlib import Path

import pytest
from daemon_harness import EVERY_CARD, Daemon, read_to_end, request_line
from harness import codes, execute, message, wait_until
from sim_node import on_every_source

# What release 0.1 wrote. Later releases must go on reading these, so never update them.
FORMAT_1 = {
    "groups.json": '{"format": 1, "groups": {"right": ["0000:15:00.0"]}}',
    "targets.json": """{"format": 1, "budgets": [{"watts": 800.0, "cards": ["0000:15:00.0"]}], "cards": {
        "0000:05:00.0": {"card": {"dies": ["0000:05:00.0"], "number": 0, "uuid": null},
                         "original": {"power_cap_w": 1300.0}, "request": {"power_cap_w": 900.0},
                         "settings": {"power_cap_w": 900.0}},
        "0000:15:00.0": {"card": {"dies": ["0000:15:00.0"], "number": 1, "uuid": null},
                         "original": {"power_cap_w": 1200.0}, "request": {}, "settings": {}}}}""",
    "jobs/gpu_power.2.1.1000.json": """{"schema_version": 1, "generator": "wattlap 0.1.0", "source": "sysfs",
        "phase": "measured", "job_id": "done", "window_source": "job", "aborted": false,
        "started_unix": 1700000000.5, "measured_sec": 10.0, "energy_j": 7000.0, "serving_gpus": [0],
        "per_gpu": {"0": {"samples": 100, "avg_power_w": 700.0, "energy_j": 7000.0}}}""",
    "jobs/open.3.jsonl": (
        '{"format":1,"start":{"addresses":[[0,"0000:05:00.0"]],"clocks":{"boot_id":"BOOT_ID",'
        '"boottime_ns":1000000000,"monotonic_ns":1000000000,"realtime_ns":1700000020000000000},'
        '"source":"sysfs","spec":{"cards":{"allocation":null,"gpus":"0","masks":{}},"id":"running",'
        '"label":"old","owner":1001,"require_marks":false,"tags":{"a":"b"},"throttle_threshold":0.1}}}\n'
        '{"errors":[[0,{"ecc_correctable":17,"ecc_uncorrectable":1,"pcie_replays":120}]]}\n'
        '{"boundary":{"edge":{"began_ns":1000000000,"counters":[[0,{"energy_uj":1000000000,'
        '"limited_ticks":{"power":1000},"step_ticks":0,"tick_width":{"bits":32,"fastest_per_sec":2000.0},'
        '"ticks":50000,"usual_ticks_per_sec":1000.0}]],"ended_ns":1000100000,"error":null,'
        '"slow":[[0,{"power_cap_w":900.0,"sclk_limit_mhz":2400.0,"sclk_min_mhz":500.0,'
        '"vram_bytes":296747008.0,"vram_fraction":0.001}]]},"entered_ns":1000100000,"left_ns":1000000000,'
        '"name":null,"phase":"measured","start_was_boot":false}}\n'
        '{"work":{"output_tokens":64.0}}\n'
        '{"boundary":{"edge":{"began_ns":3000100000,"counters":[[0,{"energy_uj":2400000000,'
        '"limited_ticks":{"power":1500},"step_ticks":0,"tick_width":{"bits":32,"fastest_per_sec":2000.0},'
        '"ticks":52000,"usual_ticks_per_sec":1000.0}]],"ended_ns":3000200000,"error":null,"slow":[]},'
        '"entered_ns":3000200000,"left_ns":3000100000,"name":null,"phase":"finished","start_was_boot":false}}\n'
    ),
}
BOOT_ID = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def with_state(files, boot_id=BOOT_ID):
    daemon = Daemon(start=False)
    daemon.state.mkdir(mode=0o755, exist_ok=True)
    (daemon.state / "jobs").mkdir(mode=0o755)
    for name, text in files.items():
        (daemon.state / name).write_text(text.replace("BOOT_ID", boot_id))
        (daemon.state / name).chmod(0o644)
    return daemon


@pytest.mark.threaded
def test_sigterm_exits_0_and_leaves_a_job_open():
    daemon = Daemon()
    daemon.run("job start a")
    with daemon.connect(), daemon.connect(http=True):
        daemon.stop()
    assert not Path(daemon.socket).exists()
    daemon.start()
    assert daemon.jobs()["a"]["state"] == "open"
    daemon.stop()


@on_every_source
def test_groups_targets_and_jobs_survive_kill_9(source):
    daemon = Daemon(source)
    daemon.run("group create left --gpus 0")
    daemon.run("target set --group left --power-cap 700")
    daemon.run("job start done")
    done = daemon.stop_job("done")
    daemon.load(gpu=0)
    daemon.run("job start open --group left")
    daemon.run("job mark open measured --work output_tokens=5")
    daemon.wait_for_samples(3)
    daemon.crash_and_restart()
    assert daemon.groups()["left"] == [0]
    assert [target["power_cap_w"] for target in daemon.targets("target")] == [700, None]
    assert daemon.show_job("done") == done
    daemon.wait_for_metric("gpu_throttle_seconds_total", lambda sec: sec > 0.5, gpu=0, cause="power")
    report = daemon.stop_job("open")
    card = report["per_gpu"]["0"]
    assert "daemon_restarted" in codes(report)
    assert (report["aborted"], report["work"]) == (False, {"output_tokens": 5})
    assert card["avg_power_w"] in (None, pytest.approx(700, rel=0.05))
    # A quick restart misses few enough samples for the mean clock to be kept.
    clock_mhz = daemon.metric("gpu_clock_hertz", gpu=0, clock="graphics") / 1e6
    assert card["sclk_mean_mhz"] in (None, pytest.approx(clock_mhz, rel=0.05))
    assert card["active_region"] is None
    assert card["power_throttle_bounds"][1] > 0.8
    assert card["events"]["ecc_correctable"] == 0


def test_state_of_format_1_still_loads():
    daemon = with_state(FORMAT_1)
    daemon.start()
    assert daemon.metric("state_files_set_aside") == 0, daemon.log()
    assert daemon.groups()["right"] == [1]
    jobs = {job: (row["state"], row["owner"], row["energy_j"]) for job, row in daemon.jobs().items()}
    assert jobs == {"done": ("finished", 1000, 7000), "running": ("open", 1001, None)}
    report = daemon.stop_job("running")
    assert (report["label"], report["tags"], report["work"]) == ("old", {"a": "b"}, {"output_tokens": 64})
    assert (report["measured_sec"], report["energy_j"]) == (2, pytest.approx(1400, abs=0.1))
    assert report["per_gpu"]["0"]["power_throttle_fraction"] == 0.25
    wait_until(lambda: daemon.node.each("power_cap_w") == [900, 800])
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [1300, 1200]


@pytest.mark.parametrize(
    ("old", "new", "why"), [("BOOT_ID", "another-boot", "rebooted"), ("0000:05", "0000:99", "not the same")]
)
def test_a_reboot_or_a_change_of_cards_aborts_an_open_job(old, new, why):
    daemon = with_state({"jobs/open.3.jsonl": FORMAT_1["jobs/open.3.jsonl"].replace(old, new)})
    daemon.start()
    assert daemon.jobs()["running"]["state"] == "aborted"
    report = daemon.show_job("running")
    assert why in message(report, "daemon_restarted")
    assert (report["aborted"], report["measured_sec"], report["energy_j"]) == (True, None, None)


@pytest.mark.parametrize("text", ["", "{not json\n", '{"format": 1}\n'])
def test_corrupt_files_are_set_aside_and_named_and_never_overwritten(text):
    daemon = with_state(dict.fromkeys(FORMAT_1, text) | {f"{name}.corrupt-1": "earlier" for name in FORMAT_1})
    daemon.start()
    assert (daemon.jobs(), daemon.groups()) == ({}, {"all": [0, 1]})
    assert daemon.metric("state_files_set_aside") == 2 * len(FORMAT_1)
    daemon.run("group create left --gpus 0")
    daemon.run("target set --power-cap 900")
    for name in FORMAT_1:
        assert f"set aside as {Path(name).name}.corrupt-2" in daemon.log()
        assert [(daemon.state / f"{name}.corrupt-{n}").read_text() for n in (1, 2)] == ["earlier", text]


def test_no_job_file_keeps_the_daemon_from_starting():
    log, report = FORMAT_1["jobs/open.3.jsonl"], FORMAT_1["jobs/gpu_power.2.1.1000.json"]
    later = {
        "jobs/open.4.jsonl": log.replace('"format":1', '"format":3').replace("BOOT_ID", BOOT_ID),
        "jobs/gpu_power.6.5.0.json": report.replace('"schema_version": 1', '"schema_version": 2'),
    }
    daemon = with_state(FORMAT_1 | later | {"jobs/open.7.jsonl": log, "jobs/open.8.jsonl": log})
    jobs = daemon.state / "jobs"
    (jobs / "open.7.jsonl").chmod(0o666)
    os.truncate(jobs / "open.8.jsonl", 2**31)
    (jobs / "open.9.jsonl").mkdir()
    daemon.start()
    assert set(daemon.jobs()) == {"done", "running"}
    assert daemon.metric("state_files_set_aside") == 3
    for name, text in later.items():
        assert f"{name} is passed over" in daemon.log()
        assert (daemon.state / name).read_text() == text


@pytest.mark.parametrize("name", ["groups.json", "targets.json"])
def test_a_file_of_a_later_format_stops_the_daemon_and_is_left_alone(name):
    later = FORMAT_1[name].replace('"format": 1', '"format": 2')
    daemon = with_state({name: later})
    daemon.start(until="metrics are at")
    wait_until(lambda: daemon.process.poll() is not None or "ready on" in daemon.log())
    assert "ready on" not in daemon.log()
    assert daemon.process.returncode > 0
    assert name in daemon.log()
    assert (daemon.state / name).read_text() == later


def test_a_file_that_others_could_have_written_stops_the_daemon():
    daemon = with_state(FORMAT_1)
    (daemon.state / "targets.json").chmod(0o666)
    assert "targets.json" in daemon.refusal_to_start().stderr
    assert daemon.node.each("writes") == [0, 0]


def test_a_torn_last_line_is_dropped_and_later_marks_are_kept():
    daemon = with_state({"jobs/open.3.jsonl": FORMAT_1["jobs/open.3.jsonl"] + '{"work":{"output_tok'})
    daemon.start()
    daemon.run("job mark running eval --work output_tokens=1")
    daemon.crash_and_restart()
    assert daemon.metric("state_files_set_aside") == 0
    assert daemon.stop_job("running")["work"] == {"output_tokens": 65}


def test_a_second_daemon_on_the_same_socket_or_state_is_refused(isolated):
    daemon = Daemon()
    for options in (f"--socket {isolated}/other.sock", f"--state-dir {isolated}/other"):
        assert f"another daemon, process {daemon.process.pid}" in daemon.refusal_to_start(options).stderr
    assert daemon.jobs() == {}


def test_with_no_card_the_daemon_exits_3(isolated):
    words = ["wattlap", "daemon", "--socket", f"{isolated}/daemon.sock", "--state-dir", f"{isolated}/state"]
    result = execute(*words)
    assert result.returncode == 3
    assert "no card answers" in result.stderr


def test_malformed_and_oversized_requests_get_an_error():
    daemon = Daemon()
    for request in (
        b"\n",
        b"\xff\x00\n",
        b"[]\n",
        b"[" * 30_000 + b"\n",
        b'{"protocol": 2, "do": "hello"}\n',
        b"GET /metrics HTTP/1.1\r\n\r\n",
        request_line("dance"),
        request_line("job start"),
        request_line("job stop", id=7, exit_code=None),
        request_line("readings", cards=EVERY_CARD, interval_sec="often", since_sec=None, follow=True),
        request_line("target set", cards=EVERY_CARD, request={}, budget_w=-1),
    ):
        assert "error" in json.loads(daemon.exchange(request).splitlines()[-1]), request[:80]
    assert daemon.metric("clients_dropped_total") == 0
    assert b"65536 bytes at most" in daemon.exchange(b"x" * 65537)
    assert daemon.metric("clients_dropped_total") == 1
    daemon.stop()


def test_http_serves_only_metrics():
    daemon = Daemon()
    for request, status in (
        (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", 200),
        (b"GET / HTTP/1.1\r\n\r\n", 404),
        (b"GET /metrics/../groups.json HTTP/1.1\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 0\r\n\r\n", 405),
        (b"\xff\x00\r\n\r\n", 400),
        (request_line("group remove", name="left") + b"\n", 400),
        (b"GET /metrics HTTP/1.1\r\nX: ".ljust(8193, b"x"), 431),
    ):
        assert daemon.exchange(request, http=True).startswith(b"HTTP/1.1 %d " % status), request[:80]
    assert daemon.exchange(b"HEAD /metrics HTTP/1.1\r\n\r\n", http=True).endswith(b"\r\n\r\n")
    daemon.stop()


def test_idle_slow_and_deaf_clients_are_dropped_while_others_are_served():
    daemon = Daemon(options="--interval 10ms", gpus=8)
    with contextlib.ExitStack() as clients:
        deaf, idle, slow = (clients.enter_context(daemon.connect()) for _ in range(3))
        idle_http, slow_http = (clients.enter_context(daemon.connect(http=True)) for _ in range(2))
        deaf.sendall(request_line("readings", cards=EVERY_CARD, interval_sec=0, since_sec=60, follow=True))
        slow.sendall(b'{"protocol": 1, "do": "')
        slow_http.sendall(b"GET /metrics HTTP/1.1\r\nX: ")
        daemon.run("job start a")
        daemon.wait_for_samples(3)

        def is_dropped_as_it_drips(client):
            with contextlib.suppress(ConnectionError):
                client.sendall(b"x")
            return select.select([client], [], [], 0.1)[0]

        wait_until(lambda: all([is_dropped_as_it_drips(slow), is_dropped_as_it_drips(slow_http)]))
        assert [read_to_end(client) for client in (idle, slow, idle_http, slow_http)] == [b""] * 4
        hang_up = select.poll()
        hang_up.register(deaf, select.POLLHUP)
        wait_until(lambda: hang_up.poll(100))
    assert daemon.metric("clients_dropped_total") == 5
    assert daemon.stop_job("a")["samples"] >= 3


@pytest.mark.parametrize(("http", "limit"), [(False, 768), (True, 128)])
def test_in_a_crowd_the_oldest_idle_client_gives_way(http, limit):
    daemon = Daemon()
    with contextlib.ExitStack() as clients:
        crowd = [clients.enter_context(daemon.connect(http)) for _ in range(limit + 10)]
        assert daemon.jobs() == {}
        assert daemon.metric("clients_dropped_total") >= 10
        assert read_to_end(crowd[0]) == b""
    daemon.stop()


@pytest.mark.parametrize("source", ["amd-smi", "nvml"])
def test_a_source_that_hangs_at_the_start_leaves_the_daemon_answering(source):
    daemon = Daemon(source, options="--query-timeout 2s", sim="--fault hang", start=False)
    daemon.start(until="the search goes on")
    metrics = daemon.metrics()
    assert (metrics.value("cards_found"), metrics.matching(gpu=0)) == (0, [])
    assert "no card yet" in daemon.run("job start a", status=3).stderr
    if source == "amd-smi":
        daemon.node.set("--fault", "clear")
        daemon.wait_for_log("ready on")
        daemon.run("job start a")
    daemon.stop()


@pytest.mark.parametrize("source", ["amd-smi", "nvml"])
def test_a_source_that_hangs_later_leaves_the_daemon_answering(source):
    daemon = Daemon(source, options="--query-timeout 2s")
    daemon.run("job start a --gpus 0")
    daemon.wait_for_metric("gpu_power_watts", gpu=0)
    daemon.node.set("--fault", "hang")
    metrics = daemon.wait_for_metric("gpu_up", lambda up: up == 0, gpu=0)
    assert metrics.value("gpu_power_watts", gpu=0) is None
    assert daemon.jobs()["a"]["state"] == "open"
    assert daemon.stop_job("a")["per_gpu"]["0"]["power_throttle_fraction"] is None
    daemon.stop()


@on_every_source
def test_a_lost_card_is_down_and_its_series_are_absent(source):
    daemon = Daemon(source)
    daemon.wait_for_metric("gpu_throttle_seconds_total", gpu=1, cause="power")
    daemon.node.set("--fault", "lost:1")

    def names_left():
        # Its health comes and goes as the loss is judged.
        return {name for name, _, _ in daemon.metrics().matching(gpu=1)} - {"gpu_health_status"}

    wait_until(lambda: names_left() == {"gpu_info", "gpu_up"})
    metrics = daemon.wait_for_metric("gpu_power_watts", gpu=0)
    assert [metrics.value("gpu_up", gpu=gpu) for gpu in (0, 1)] == [1, 0]
    assert metrics.value("samples_failed_total") > 0
    assert daemon.readings("--gpus 1 --count 1")[0]["power_w"] is None


class Counters:
    """Card 0's counters. At no scrape may they fall, or pass what the time allows."""

    def __init__(self, daemon):
        self.daemon, self.began = daemon, time.monotonic()
        self.energy_j = self.throttled_sec = 0

    def scrape(self):
        metrics = self.daemon.metrics()
        most_sec = time.monotonic() - self.began + 1
        if (energy_j := metrics.value("gpu_energy_joules_total", gpu=0)) is not None:
            assert self.energy_j <= energy_j <= 1400 * most_sec
            self.energy_j = energy_j
        if (sec := metrics.value("gpu_throttle_seconds_total", gpu=0, cause="power")) is not None:
            assert self.throttled_sec <= sec <= most_sec
            self.throttled_sec = sec

    def wait_for_growth(self, sec):
        energy_j, throttled_sec = self.energy_j + 700 * sec, self.throttled_sec + sec
        wait_until(lambda: self.scrape() or (self.energy_j > energy_j and self.throttled_sec > throttled_sec))


@on_every_source
def test_counters_go_on_rising_across_a_reset(source):
    daemon = Daemon(source, gpus=1, start=False)
    counters = Counters(daemon)
    daemon.start()
    daemon.load()
    counters.wait_for_growth(0.2)
    daemon.node.set("--fault", "reset:0")
    counters.scrape()
    counters.wait_for_growth(0.3)


def test_counters_go_on_rising_across_a_wrap():
    daemon = Daemon(sim="--wrap-after 1000", gpus=1, start=False)
    counters = Counters(daemon)
    daemon.start()
    daemon.load()
    counters.wait_for_growth(1.5)


def limit_files(daemon, size):
    """Stands in for a full disk."""
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_what_a_full_disk_refused_is_saved_whole_once_there_is_room():
    daemon = Daemon()
    daemon.run("job start open --gpus 0")
    daemon.run("job start done --gpus 0")
    limit_files(daemon, 0)
    assert "will not outlast the daemon" in daemon.run("job mark open eval --work tokens=100").stderr
    first = daemon.stop_job("done")
    assert list((daemon.state / "jobs").iterdir()) == []
    limit_files(daemon, resource.RLIM_INFINITY)
    daemon.run("job mark open finished")
    wait_until(lambda: list((daemon.state / "jobs").glob("gpu_power.*")))
    daemon.crash_and_restart()
    assert daemon.stop_job("done") == first
    report = daemon.stop_job("open")
    assert (report["work"], set(report["phases"])) == ({"tokens": 100}, {"measured", "eval", "finished"})


def test_a_job_that_nobody_stops_is_closed_as_aborted():
    daemon = Daemon(options="--longest-job 1ms")
    daemon.run("job start forgotten")
    wait_until(lambda: daemon.jobs()["forgotten"]["state"] == "aborted")


def test_one_users_jobs_do_not_push_out_anothers():
    daemon = Daemon(options="--keep-jobs 2")
    for job, owner in [("theirs", 4242), ("a", 4243), ("b", 4243), ("c", 4243)]:
        daemon.run(f"job start {job} --owner {owner}")
        daemon.stop_job(job)
    assert set(daemon.jobs()) == {"theirs", "c"}


@pytest.mark.parametrize("options", ["", "--forget"])
def test_no_target_is_cleared_while_one_card_is_borrowed(options):
    daemon = Daemon(options="--query-timeout 1")
    daemon.run("target set --budget-w 1600")
    live = daemon.node.hold("--source sysfs --gpus 1 --power-cap 300")
    assert f"held by process {live.pid}" in daemon.refusal(f"target clear {options}")
    live.finish()
    assert daemon.targets("budget_w") == [1600, 1600]
    daemon.run("target clear")
    assert daemon.node.each("power_cap_w") == [1100, 1100]
