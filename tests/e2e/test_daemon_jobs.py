"""The daemon's jobs and groups, and who may change them."""

from pathlib import Path

import pytest
from daemon_harness import Daemon
from harness import read_report, wait_until
from sim_node import on_every_source

AWKWARD_NAMES = [
    "../../out",
    "a/b",
    ".",
    'x"} 1 y{z="',
    "back\\slash\\n",
    "{} %s %h",
    "naïve 作业",
    "é" * 200,
]
ALICE, BOB, OPERATORS = 61001, 61002, 61003


@on_every_source
def test_a_job_has_the_figures_of_the_simulated_cards(source):
    daemon = Daemon(source)
    daemon.node.set("--cap", "700")
    daemon.load(gpu=0)
    daemon.wait_for_metric("gpu_throttle_seconds_total", lambda sec: sec > 0.3, gpu=0, cause="power")
    daemon.run("job start 4711 --label first --tag model=llama")
    daemon.wait_for_samples(6 if source == "amd-smi" else 50)
    daemon.run("job stop 4711 -o gpu_power.json --exit-code 0")
    report = read_report()
    expected = {"job_id": "4711", "window_source": "job", "source": source, "label": "first", "exit_code": 0}
    expected |= {
        "tags": {"model": "llama"},
        "aborted": False,
        "serving_gpus": [0],
        "power_throttled_gpus": [0],
    }
    assert {key: report[key] for key in expected} == expected
    busy, idle = report["per_gpu"]["0"], report["per_gpu"]["1"]
    assert (busy["power_cap_w"], busy["limiter"]) == (700, "power")
    assert busy["avg_power_w"] == pytest.approx(700, rel=0.02)
    assert 900 <= busy["sclk_mean_mhz"] <= 1050
    assert busy["power_throttle_bounds"][1] > 0.9
    slack_sec = 2 * report["edge_uncertainty_sec"] + 0.25 * report["measured_sec"]
    assert busy["energy_j"] == pytest.approx(700 * report["measured_sec"], abs=700 * slack_sec)
    assert idle["avg_power_w"] == pytest.approx(230, rel=0.1)
    assert idle["power_throttle_fraction"] == 0


@pytest.mark.threaded
@on_every_source
def test_marks_make_windows_and_their_work_adds_up(source):
    daemon = Daemon(source)
    daemon.run("job start a --gpus 0 --require-marks")
    daemon.run("job mark a warmup")
    for name in ("short", "long"):
        daemon.run(f"job mark a measured --name {name}")
        daemon.run("job mark a finished --work output_tokens=100")
    report = daemon.stop_job("a")
    assert [window["name"] for window in report["windows"]] == ["short", "long"]
    assert report["work"] == {"output_tokens": 200}
    assert report["measured_sec"] == pytest.approx(sum(w["time_sec"] for w in report["windows"]), abs=1e-5)
    assert "warmup" in report["phases"]
    assert "has been stopped" in daemon.refusal("job mark a measured")
    daemon.stop()


@pytest.mark.threaded
def test_jobs_overlap_and_each_has_only_its_own_time_and_errors():
    daemon = Daemon()
    daemon.run("job start outer --gpus 0-1")
    before = daemon.wait_for_metric("gpu_ecc_errors_total", gpu=1, kind="correctable")
    errors = before.value("gpu_ecc_errors_total", gpu=1, kind="correctable")
    daemon.node.set("--fault", "ecc:1")

    def counted():
        daemon.run("job start inner --gpus 1 --replace")
        return daemon.metric("gpu_ecc_errors_total", gpu=1, kind="correctable") > errors

    wait_until(counted)
    metrics = daemon.metrics()
    on_cards = {(labels["job_id"], labels["gpu"]) for _, labels, _ in metrics.matching("gpu_job_info")}
    assert on_cards == {("outer", "0"), ("outer", "1"), ("inner", "1")}
    assert metrics.value("jobs_open") == 2
    daemon.run("job start inner --gpus 1 --replace")
    inner = daemon.stop_job("inner")
    assert daemon.show_job("outer")["aborted"]
    assert {job: row["state"] for job, row in daemon.jobs().items()} == {"outer": "open", "inner": "finished"}
    outer = daemon.stop_job("outer")
    assert (list(inner["per_gpu"]), list(outer["per_gpu"])) == (["1"], ["0", "1"])
    assert inner["measured_sec"] < outer["measured_sec"]
    assert inner["per_gpu"]["1"]["events"]["ecc_correctable"] == 0
    assert outer["per_gpu"]["1"]["events"]["ecc_correctable"] > 0
    assert not daemon.metrics().matching("gpu_job_info")
    daemon.stop()


def test_an_id_in_use_needs_replace_and_a_second_stop_gives_the_same_report():
    daemon = Daemon()
    daemon.run("job start a --label old")
    assert "--replace" in daemon.refusal("job start a")
    daemon.refusal("job stop a -o absent/report.json")
    assert daemon.jobs()["a"]["state"] == "open"
    first = daemon.stop_job("a", "--exit-code 7")
    assert first["exit_code"] == 7
    assert daemon.stop_job("a") == daemon.show_job("a") == first
    assert "--replace" in daemon.refusal("job start a")
    daemon.run("job start a --replace --label new")
    assert daemon.stop_job("a")["label"] == "new"
    daemon.run("job start b")
    for job in "ab":
        daemon.run("job remove", job)
    assert not list((daemon.state / "jobs").iterdir())
    for words in ("job stop a", "job show a", "job remove a", "job mark a measured"):
        assert "there is no job 'a'" in daemon.refusal(words)


def test_the_reports_that_finished_first_make_room():
    daemon = Daemon(options="--keep-jobs 2")
    for job in ("open", "a", "b", "c"):
        daemon.run("job start", job)
    for job in "bca":
        daemon.stop_job(job)
    assert set(daemon.jobs()) == {"open", "c", "a"}
    daemon.stop()
    assert {read_report(path)["job_id"] for path in daemon.state.glob("jobs/gpu_power.*")} == {"c", "a"}
    daemon.start()
    daemon.stop_job("open")
    assert set(daemon.jobs()) == {"a", "open"}


def test_awkward_names_stay_text_and_are_never_paths():
    daemon = Daemon(gpus=1)
    names = [*AWKWARD_NAMES, str(Path("absolute").resolve())[-200:]]
    for name in names:
        daemon.run("job start", name)
        daemon.run("group create --gpus 0", name)
    assert {labels["job_id"] for _, labels, _ in daemon.metrics().matching("gpu_job_info")} == set(names)
    for name in names[::2]:
        assert daemon.stop_job(name)["job_id"] == name
    daemon.crash_and_restart()
    assert set(daemon.jobs()) == set(names)
    assert set(daemon.groups()) == {"all", *names}
    assert {path.name for path in daemon.state.iterdir()} == {
        "daemon.lock",
        "groups.json",
        "jobs",
        "missed_marks",
    }
    # A hidden file is one that is being written.
    files = [path.name.split(".") for path in (daemon.state / "jobs").glob("[!.]*")]
    assert len(files) == len(names)
    assert all(kind in ("open", "gpu_power") and "".join(rest).isdigit() for kind, *rest, _ in files)
    assert not Path("absolute").exists()


def test_a_name_that_does_not_print_on_one_line_is_refused():
    daemon = Daemon()
    for name in ("", "x" * 201, "two\nlines", "\x1b[2J"):
        daemon.refusal("job start", name)
        daemon.refusal("group create --gpus 0", name)
    assert (daemon.jobs(), daemon.groups()) == ({}, {"all": [0, 1]})


@on_every_source
def test_an_allocation_counts_as_serving_though_it_is_idle(source):
    daemon = Daemon(source, gpus=3)
    daemon.run("job start slurm --allocation 1,2")
    assert daemon.jobs()["slurm"]["gpus"] == [1, 2]
    wait_until(lambda: all(card["samples"] for card in daemon.show_job("slurm")["per_gpu"].values()))
    assert daemon.stop_job("slurm")["serving_gpus"] == [1, 2]


def test_a_job_takes_the_callers_masks_and_only_cards_that_are_watched():
    daemon = Daemon(options="--gpus 0-1", gpus=3)
    daemon.run("job start masked", env={"ROCR_VISIBLE_DEVICES": "1"})
    daemon.run("job start plain")
    assert "does not watch card 2" in daemon.refusal("job start beyond --gpus 2")
    assert {job: row["gpus"] for job, row in daemon.jobs().items()} == {"masked": [1], "plain": [0, 1]}


@on_every_source
def test_a_group_works_wherever_gpus_does(source):
    daemon = Daemon(source, gpus=3)
    daemon.run("group create right --gpus 1-2")
    daemon.run("job start a --group right")
    assert daemon.jobs()["a"]["gpus"] == [1, 2]
    assert [reading["gpu"] for reading in daemon.readings("--group right --count 1")] == [1, 2]
    daemon.run("run --group right -- true")
    assert list(read_report()["per_gpu"]) == ["1", "2"]
    (usable,) = (each for each in daemon.json("doctor --group right")["sources"] if each["usable"])
    assert [card["in_scope"] for card in usable["cards"]] == [False, True, True]
    daemon.sweep("--group right --power-cap 800 --output-dir swept", "true")
    assert list(read_report("swept/gpu_power.800W.1.json")["per_gpu"]) == ["1", "2"]
    assert [writes > 0 for writes in daemon.node.each("writes")] == [False, True, True]
    daemon.run("target set --group right --power-cap 900")
    assert daemon.node.each("power_cap_w") == [1100, 900, 900]


def test_groups_are_made_once_and_all_is_built_in():
    daemon = Daemon()
    daemon.run("group create left --gpus 0")
    assert daemon.groups() == {"all": [0, 1], "left": [0]}
    assert "already" in daemon.refusal("group create left --gpus 1")
    assert "already" in daemon.refusal("group create all --gpus 1")
    assert "built in" in daemon.refusal("group remove all")
    daemon.refusal("group create far --gpus 9")
    daemon.refusal("job start a --group left --gpus 1")
    daemon.run("group remove left")
    assert "no group called 'left'" in daemon.refusal("job start a --group left")
    assert daemon.groups() == {"all": [0, 1]}


def test_another_user_reads_the_cards_and_changes_only_their_own_jobs(as_user):
    daemon = Daemon()
    daemon.run("group create left --gpus 0")
    daemon.run("target set --power-cap 900")
    as_user(daemon, ALICE, "job start hers")
    for words in ("job list", "group list", "target get", "watch --count 1 --group left"):
        as_user(daemon, BOB, words)
    of_jobs = [f"job {words} --owner {ALICE}" for words in ("mark hers finished", "stop hers", "remove hers")]
    of_groups = ["group create mine --gpus 0", "group remove left"]
    of_targets = ["target set --power-cap 800", "target clear", "target enforce"]
    for words in (*of_jobs, f"job start his --owner {ALICE}", *of_groups, *of_targets):
        assert "permission denied" in as_user(daemon, BOB, words, status=2)
    assert daemon.node.each("power_cap_w") == [900, 900]
    assert daemon.metric("gpu_job_info", gpu=0, owner=ALICE) == 1
    as_user(daemon, ALICE, "job stop hers")
    daemon.run(f"job start his --owner {BOB}")
    daemon.crash_and_restart()
    for job, owner, other in (("hers", ALICE, BOB), ("his", BOB, ALICE)):
        assert "there is no job" in as_user(daemon, other, f"job remove {job}", status=2)
        as_user(daemon, owner, f"job remove {job}")


def test_the_admin_group_may_change_everything(as_user):
    daemon = Daemon(options=f"--admin-group {OPERATORS}")
    daemon.run("job start roots")
    as_user(daemon, ALICE, "job stop roots", status=2)
    as_user(daemon, ALICE, "job stop roots", groups=[OPERATORS])
    as_user(daemon, ALICE, "group create left --gpus 0", gid=OPERATORS)
    as_user(daemon, ALICE, "target set --group left --power-cap 800", groups=[BOB, OPERATORS])
    assert daemon.node.each("power_cap_w") == [800, 1100]


def test_the_socket_group_keeps_other_users_out(as_user):
    daemon = Daemon(options=f"--socket-group {OPERATORS}")
    assert "Permission denied" in as_user(daemon, ALICE, "job list", status=3)
    as_user(daemon, ALICE, "job list", groups=[OPERATORS])
    as_user(daemon, ALICE, "target clear", groups=[OPERATORS], status=2)


def test_a_batch_scripts_repeated_masks_name_the_allocated_cards():
    daemon = Daemon(gpus=4)
    masks = dict.fromkeys(("SLURM_JOB_GPUS", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), "2,3")
    daemon.run("job start a", env=masks)
    assert daemon.jobs()["a"]["gpus"] == [2, 3]


def test_a_flag_beats_the_files_other_way_of_saying_it():
    daemon = Daemon()
    daemon.run("group create right --gpus 1")
    Path("w.toml").write_text("gpus = [0]\njson = true")
    rows = daemon.run("watch --config w.toml --group right --format csv -n 1").stdout.splitlines()
    assert [row.split(",")[1] for row in rows] == ["gpu", "1"]
