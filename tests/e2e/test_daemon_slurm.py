"""The shipped prolog and epilog: under a real Slurm, and called as Slurm calls them."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import HOST, slurm_node
from harness import PATIENCE_SEC, WATTLAP, execute, parse_report, read_report, wait_until
from served_node import SHARE, ServedNode

NOBODY = 65534


class Site:
    """A copy of the scripts, with a site file beside them."""

    def __init__(self, gpus=2):
        self.node = ServedNode(gpus=gpus)
        self.scripts = Path(shutil.copytree(SHARE / "slurm", "slurm")).resolve()
        self.log = Path("hooks.log").resolve()
        # Not in the test's folder, since the modes of those above it are not ours to choose.
        self.reports = Path(os.environ["TMPDIR"]) / "reports"
        self.reports.parent.chmod(0o755)
        self.reports.mkdir(0o755)
        self.configure()

    def configure(self, **changes):
        kept = ("WATTLAP_", "LD_", "TMPDIR", "ASAN_", "UBSAN_")
        variables = {name: value for name, value in self.node.env.items() if name.startswith(kept)} | {
            "WATTLAP_PROGRAM": WATTLAP,
            "WATTLAP_REPORT_DIR": self.reports,
            "WATTLAP_HOOK_LOG": self.log,
            "WATTLAP_HOOK_TIMEOUT": PATIENCE_SEC,
        }
        lines = [f"{name}={shlex.quote(str(value))}\n" for name, value in (variables | changes).items()]
        (self.scripts / "wattlap.conf").write_text("".join(lines))

    def call(self, *scripts, status=0, **variables):
        env = {"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "1", "SLURM_JOB_UID": str(NOBODY)} | variables
        for name in scripts:
            result = subprocess.run(
                [self.scripts / name], env=env, capture_output=True, timeout=PATIENCE_SEC, check=False
            )
            assert (result.returncode, result.stdout, result.stderr) == (status, b"", b"")

    def jobs(self):
        return json.loads(self.node.ask("job", "list", "--json"))["jobs"]

    def report(self):
        return parse_report(self.node.ask("job", "show", "7", "--json"))


def test_a_slurm_job_gets_its_report_and_still_runs_when_the_daemon_is_down():
    site = Site(gpus=4)
    with slurm_node(f"Prolog={site.scripts}/prolog\nEpilog={site.scripts}/epilog\n") as slurm:

        def run(gpus, script):
            result = execute(*slurm, "srun", f"--gres=gpu:{gpus}", "sh", "-c", script, env=site.node.env)
            # The job is listed until its epilog has ended.
            wait_until(lambda: not execute(*slurm, "squeue", "-h").stdout)
            assert "drain" not in execute(*slurm, "sinfo", "-ho%T").stdout
            return result

        result = run(2, "echo $SLURM_JOB_ID; wattlap-sim load --duration 0.5 --no-marks >&2; exit 3")
        assert result.returncode == 3, result.stderr
        job = result.stdout.strip()
        report = read_report(site.reports / job / f"gpu_power.{HOST}.json")
        assert (report["job_id"], report["exit_code"], list(report["per_gpu"])) == (job, 3, ["0", "1"])
        assert report["measured_sec"] >= 0.5
        assert report["energy_j"] > 0

        batch = execute(*slurm, "sbatch", "--parsable", "--gres=gpu:1", "--wrap", "kill -9 $$")
        copy = site.reports / batch.stdout.strip() / f"gpu_power.{HOST}.json"
        wait_until(copy.exists)
        assert read_report(copy)["exit_code"] == 128 + signal.SIGKILL
        assert not site.log.exists()

        assert site.node.daemon.stop() == 0
        result = run(1, "echo ran")
        assert (result.returncode, result.stdout) == (0, "ran\n")
        assert site.log.read_text().count("no daemon answers") == 2


def test_a_wait_status_becomes_an_exit_code_and_a_requeued_job_starts_afresh():
    site = Site()
    for status, code in {"0": 0, "768": 3, "9": 137, "139": 139, "4294967294": None, "": None}.items():
        site.call("prolog", "epilog", SLURM_JOB_EXIT_CODE=status)
        assert site.report()["exit_code"] == code
    (job,) = site.jobs()
    assert (job["owner"], job["gpus"]) == (NOBODY, [1])
    assert not site.log.exists()


def test_a_job_without_gpus_is_skipped():
    site = Site()
    site.call("prolog", "epilog", SLURM_JOB_GPUS="")
    assert (site.jobs(), site.log.exists()) == ([], False)


def test_a_daemon_that_hangs_does_not_hold_the_job_up():
    site = Site()
    site.configure(WATTLAP_HOOK_TIMEOUT=1)
    site.node.daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, site.node.daemon.process.pid, os.WSTOPPED)
    site.call("prolog", "epilog")
    assert len(re.findall(r"job (start|stop) .* status (124|137)", site.log.read_text())) == 2


def test_a_broken_site_does_not_drain_the_node():
    site = Site()
    site.configure(WATTLAP_PROGRAM="/absent/wattlap")
    site.call("prolog", "epilog")
    assert "status 127" in site.log.read_text()
    site_file = site.scripts / "wattlap.conf"
    sound = site_file.read_text()
    for flaw in ("exit 1", "A='"):
        site_file.write_text(sound + flaw)
        site.call("prolog", "epilog")


@pytest.mark.parametrize("flaw", ["open", "open above", "a user's"])
def test_no_report_is_written_where_a_user_can_write(flaw):
    site = Site()
    if flaw == "open":
        site.reports.chmod(0o1777)
    elif flaw == "open above":
        site.reports.parent.chmod(0o777)
    elif os.geteuid() == 0:
        os.chown(site.reports, NOBODY, -1)
    else:
        pytest.skip("giving a folder away needs root")
    site.call("prolog", "epilog")
    assert list(site.reports.iterdir()) == []
    assert "another user can write" in site.log.read_text()
    assert site.report()["job_id"] == "7"


def test_the_epilog_restores_what_a_killed_round_left_and_leaves_targets_alone():
    site = Site()
    node = site.node
    node.ask("target", "set", "--gpus", "0", "--power-cap", "900")
    site.call("prolog")
    others = set(node.guardians())
    live = node.hold("--source sysfs --gpus 1 --power-cap 500")
    # The daemon may have a guardian of its own.
    (guardian,) = set(node.guardians()) - others
    os.kill(live.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, live.pid, os.WSTOPPED)
    os.kill(guardian, signal.SIGKILL)
    os.kill(live.pid, signal.SIGKILL)
    live.finish(expect=-signal.SIGKILL, path=None)
    wait_until(lambda: guardian not in node.guardians())
    assert node.each("power_cap_w") == [900, 500]
    site.call("epilog")
    assert node.each("power_cap_w") == [900, 700]


def test_a_failing_card_drains_the_node_only_when_health_is_asked_for():
    site = Site()
    site.configure(WATTLAP_HEALTH=1)
    site.node.set("--state", "pcie-lanes=8:1")
    site.call("prolog", "epilog")
    assert site.report()["health"]["status"] == "warn"

    site.call("prolog")
    site.node.set("--state", "uncorrectable=1:1")
    site.call("epilog", status=1)
    assert site.report()["health"]["status"] == "fail"
    site.call("prolog", status=1, SLURM_JOB_ID="8")
    assert "uncorrectable ECC error" in site.log.read_text()
    # The prolog judges the job's cards, and the epilog all of them.
    site.call("prolog", SLURM_JOB_GPUS="0")
    site.call("epilog", status=1, SLURM_JOB_GPUS="0")

    site.configure()
    site.call("prolog", "epilog")


def test_with_health_asked_for_nothing_but_a_failing_card_drains_the_node():
    site = Site()
    site.configure(WATTLAP_HEALTH=1)
    site.call("prolog", "epilog", SLURM_JOB_GPUS="9")
    assert site.node.daemon.stop() == 0
    site.call("prolog")
    site.configure(WATTLAP_HEALTH=1, WATTLAP_SYSFS_ROOT="/absent")
    site.call("epilog")
    site.configure(WATTLAP_HEALTH=1, WATTLAP_PROGRAM="/absent/wattlap")
    site.call("prolog", "epilog")
