"""Several tasks on a node: under real Slurm, real Open MPI, and with a launcher's variables alone."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import HOST, private_network, slurm_node
from harness import (
    PATIENCE_SEC,
    WATTLAP,
    LiveRound,
    codes,
    execute,
    on_node,
    read_report,
    wait_until,
    wattlap,
)

RUN = [WATTLAP, "run", "--source", "sysfs", "--interval", "20ms", "-o", "gpu_power.%h.json", "--"]
# Rank 0 leaves at once. The others do all the work, and begin it only when rank 0's command is gone.
TASK = """
if [ "$RANK" = 0 ]; then wattlap mark measured; echo $$ > first.tmp; mv first.tmp first; exit; fi
until [ -e first ] && ! kill -0 "$(cat first)" 2>/dev/null; do sleep 0.01; done
wattlap-sim load --warmup 0 --duration 0.6 --no-marks >/dev/null
wattlap mark measured --work requests=5
echo "task $RANK of job $SLURM_JOB_ID"
"""


@pytest.fixture(scope="module")
def slurm():
    with slurm_node() as inside:
        yield inside


def only_report():
    assert [path.name for path in Path().glob("gpu_power*")] == [f"gpu_power.{HOST}.json"]
    return read_report(f"gpu_power.{HOST}.json")


def test_srun_gives_one_report_for_all_of_a_nodes_tasks(slurm):
    srun = [*slurm, "srun", "-n3", "--gpus-per-task=1"]
    result = execute(*on_node(), *srun, *RUN, "sh", "-c", "RANK=$SLURM_LOCALID" + TASK)
    assert result.returncode == 0, result.stderr
    report = only_report()
    assert sorted(result.stdout.splitlines()) == [f"task {n} of job {report['job_id']}" for n in (1, 2)]
    assert (list(report["per_gpu"]), report["work"]) == (["0", "1", "2"], {"requests": 10})
    assert report["measured_sec"] >= 0.6
    assert (report["aborted"], report["exit_code"], report["host"]) == (False, 0, HOST)

    merged = wattlap("merge", ".", "--expect-nodes", 1, "-o", "round.json")
    assert merged.returncode == 0, merged.stderr
    for field in ("job_id", "energy_j", "serving_gpus", "work"):
        assert read_report("round.json")[field] == report[field]

    failing = execute(*on_node(), *srun, *RUN, "sh", "-c", "exit $((SLURM_LOCALID == 2 ? 7 : 0))")
    assert (failing.returncode, only_report()["exit_code"]) == (7, 7)
    assert only_report()["job_id"] != report["job_id"]


def test_mpirun_gives_one_report_for_all_of_a_nodes_ranks():
    mpirun = [*private_network("mpirun.openmpi"), "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]
    mpirun += [
        "--mca",
        "plm",
        "isolated",
        "--mca",
        "oob_tcp_if_include",
        "lo",
        "--bind-to",
        "none",
        "-np",
        "3",
    ]
    own_card = 'export RANK=$OMPI_COMM_WORLD_LOCAL_RANK; ROCR_VISIBLE_DEVICES=$((RANK * 2)) exec "$@"'
    result = execute(*on_node(), *mpirun, "sh", "-c", own_card, "sh", *RUN, "sh", "-c", TASK)
    assert result.returncode == 0, result.stderr
    report = only_report()
    assert (list(report["per_gpu"]), report["work"]) == (["0", "2", "4"], {"requests": 10})
    assert report["measured_sec"] >= 0.6
    assert (report["aborted"], report["exit_code"], report["job_id"]) == (False, 0, None)


def task(rank, tasks="2", **variables):
    step = {"SLURM_JOB_ID": "41", "SLURM_STEP_ID": "0", "SLURM_STEP_TASKS_PER_NODE": tasks}
    return step | {"SLURM_LOCALID": str(rank)} | variables


def join(script, env):
    return wattlap("run", "--", "sh", "-c", script, env=env)


def test_a_local_rank_copied_from_slurms_still_shares_a_recorder(smi):
    live = LiveRound(env=task(0, LOCAL_RANK="0"))
    assert join("echo $WATTLAP_SOCKET", task(1, LOCAL_RANK="1")).stdout.strip() == live.socket
    assert live.finish()["job_id"] == "41"


def test_the_nodes_own_task_count_is_taken_from_slurms_list(smi):
    place = {"tasks": "1(x3),2,1", "SLURM_NODEID": "3"}
    live = LiveRound(env=task(0, **place))
    assert join("exit 4", task(1, **place)).returncode == 4
    assert live.finish(expect=None)["exit_code"] == 4


def test_a_task_that_is_killed_outright_aborts_the_round(smi):
    live = LiveRound(env=task(0))
    words = [WATTLAP, "run", "--", "sh", "-c", "echo; read _"]
    with subprocess.Popen(words, env=os.environ | task(1), stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        other.kill()
        other.wait(PATIENCE_SEC)
    assert live.finish(expect=None)["aborted"]


def test_a_task_that_never_comes_adds_no_idle_tail(smi):
    # Tasks have 5 s to join. That time runs from the round's start, not from the command's end.
    result = wattlap("run", "--", "sleep", 4, env=task(0))
    assert result.returncode == 0, result.stderr
    report = read_report()
    assert report["measured_sec"] < 8.5
    assert "tasks_missing" in codes(report)


def test_slurms_repeated_masks_name_the_allocated_cards():
    masks = dict.fromkeys(("SLURM_STEP_GPUS", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), "2,3")
    execute(*on_node(), WATTLAP, "run", "--", "true", env=task(0, tasks="1", **masks))
    assert list(read_report()["per_gpu"]) == ["2", "3"]


def test_cards_that_rank_0_cannot_see_leave_no_total():
    def as_task(rank):
        variables = task(rank, SLURM_STEP_GPUS=str(rank), ROCR_VISIBLE_DEVICES="0")
        words = [*RUN, "wattlap-sim", "load", "--warmup", "0", "--duration", "0.3"]
        return shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), *words])

    execute(*on_node("--gpus 1"), "sh", "-c", f"{as_task(0)} & {as_task(1)}; wait")
    report = read_report(*Path().glob("gpu_power*"))
    assert "cards_hidden" in codes(report)
    assert (report["unread_gpus"], report["total_power_w"], report["energy_j"]) == ([1], None, None)


def has_socket(pid):
    return any(fd.is_socket() for fd in Path(f"/proc/{pid}/fd").iterdir())


def test_no_task_starts_where_the_first_is_refused(smi):
    smi.behave("sample", "touch refused; exit 1")
    words = [WATTLAP, "run", "--strict", "--", "touch", "ran"]
    with subprocess.Popen(words, env=os.environ | task(0), stderr=subprocess.DEVNULL) as first:
        wait_until(Path("refused").exists)
        late = execute(*words, env=task(1))
    assert "not started" in late.stderr
    assert (first.returncode, late.returncode, Path("ran").exists()) == (125, 125, False)


def test_a_task_that_is_stopped_while_it_waits_starts_nothing(smi):
    smi.behave("list", "until [ -e done ]; do sleep 0.01; done")
    words = [WATTLAP, "run", "--", "touch"]
    with subprocess.Popen([*words, "first"], env=os.environ | task(0), stderr=subprocess.DEVNULL) as first:
        wait_until(lambda: smi.calls("list"))
        with subprocess.Popen([*words, "ran"], env=os.environ | task(1)) as other:
            wait_until(lambda: has_socket(other.pid))
            other.terminate()
        first.terminate()
        Path("done").touch()
    assert (other.returncode, Path("ran").exists()) == (-signal.SIGTERM, False)
