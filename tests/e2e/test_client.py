"""Marks from code: the C interface and the Python module."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE_DIR, WATTLAP, execute, read_report

MODULE = {"PYTHONPATH": str(SOURCE_DIR / "tools/python"), "PYTHONDONTWRITEBYTECODE": "1"}
NAME = 'a "b"\\\né'
C_BENCHMARK = r"""
#include <stdio.h>
#include <wattlap/wattlap.h>

int main(void) {
  const struct wattlap_work work[] = {{"output_tokens", 4000}, {"requests", 2}, {"output_tokens", 96}};
  const struct wattlap_work nameless = {"", 1}, huge = {"requests", UINT64_MAX};
  if (wattlap_mark("lunch") != WATTLAP_BAD_ARGUMENT || wattlap_mark(NULL) != WATTLAP_BAD_ARGUMENT ||
      wattlap_mark_with("eval", NULL, NULL, 1, 0) != WATTLAP_BAD_ARGUMENT ||
      wattlap_mark_with("eval", NULL, &nameless, 1, 0) != WATTLAP_BAD_ARGUMENT ||
      wattlap_mark_with("eval", NULL, &huge, 1, 0) != WATTLAP_BAD_ARGUMENT)
    return 1;
  printf("%d", wattlap_mark_with("warmup", NULL, NULL, 0, WATTLAP_NO_WAIT) == WATTLAP_OK);
  printf("%d", wattlap_mark_with("measured", "a \"b\"\\\né", NULL, 0, 0) == WATTLAP_OK);
  printf("%d", wattlap_mark_with("finished", NULL, work, 3, 0) == WATTLAP_OK);
  return 0;
}
"""
PYTHON_BENCHMARK = f"""
import wattlap

for phase, count in [("lunch", 1), ("eval", -1), ("eval", float("nan")), ("eval", 1e19)]:
    try:
        wattlap.mark(phase, work={{"requests": count}})
    except ValueError:
        continue
    raise SystemExit(1)
print(wattlap.mark("warmup", wait=False), end="")
with wattlap.measured({NAME!r}) as window:
    window.add(output_tokens=4000, requests=2)
    window.add(output_tokens=96)
"""


@pytest.fixture(params=["c", "python"])
def benchmark(request):
    """Its command, and what it prints inside a round, outside one, and after one."""
    if request.param == "python":
        return [sys.executable, "-c", PYTHON_BENCHMARK], ("True", "False", "False")
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    Path("main.c").write_text(C_BENCHMARK, encoding="utf-8")
    built = execute(
        "cc", "-Wall", "-Werror", f"-I{SOURCE_DIR}/include", "main.c", SOURCE_DIR / "src/client/client.c"
    )
    assert built.returncode == 0, built.stderr
    return ["./a.out"], ("111", "111", "000")


def test_marks_make_a_window_with_its_name_and_work(smi, benchmark):
    command, (inside, _, _) = benchmark
    result = execute(WATTLAP, "run", "--", *command, env=MODULE)
    assert (result.returncode, result.stdout) == (0, inside), result.stderr
    report = read_report()
    assert (report["window_source"], [window["name"] for window in report["windows"]]) == ("marks", [NAME])
    assert report["work"] == {"output_tokens": 4096, "requests": 2}
    assert "warmup" in report["phases"]


def test_another_rank_adds_work_but_moves_no_phase(smi, benchmark):
    assert execute(WATTLAP, "run", "--", "env", "LOCAL_RANK=1", *benchmark[0], env=MODULE).returncode == 0
    report = read_report()
    assert ("warmup" in report["phases"], report["work"]["output_tokens"]) == (False, 4096)


def test_without_a_round_the_benchmark_runs_on_in_silence(benchmark):
    command, (_, outside, gone) = benchmark
    for socket, printed in [(None, outside), ("", outside), ("absent", gone), ("x" * 300, gone)]:
        result = execute(*command, env=MODULE | ({} if socket is None else {"WATTLAP_SOCKET": socket}))
        assert (result.returncode, result.stdout, result.stderr) == (0, printed, "")


def test_an_exception_closes_the_window_and_is_not_swallowed(smi):
    script = (
        "import wattlap\nwith wattlap.measured() as window:\n window.add(requests=1)\n raise SystemExit(9)"
    )
    assert execute(WATTLAP, "run", "--", sys.executable, "-c", script, env=MODULE).returncode == 9
    report = read_report()
    assert (report["work"], report["windows_total"]) == ({"requests": 1}, 1)


def test_the_module_installs_offline_with_its_types():
    if not all(map(importlib.util.find_spec, ("pip", "setuptools", "wheel"))):
        pytest.skip("no pip, setuptools or wheel")
    shutil.copytree(SOURCE_DIR / "tools/python", "copy")
    flags = ["--no-build-isolation", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]
    result = execute(sys.executable, "-m", "pip", "install", *flags, "--target", "site", "./copy")
    assert result.returncode == 0, result.stderr
    assert Path("site/wattlap/py.typed").exists()
    script = "import wattlap; print(wattlap.mark('eval'))"
    assert execute(sys.executable, "-S", "-c", script, env={"PYTHONPATH": "site"}).stdout == "False\n"
