"""Runs `wattlap diag` on a simulated node, with PoCL's devices standing for its cards."""

import fcntl
import functools
import json
import os
import shlex

import pytest
from harness import BUILD_DIR, WATTLAP, execute
from sim_node import Node

LOAD = BUILD_DIR / "bin/wattlap-load"
SHIM = BUILD_DIR / "tests/libopencl_shim.so"
POCL_ICD = "/etc/OpenCL/vendors/pocl.icd"
SMALL = "--memory 1M --matrix-size 64 --duration 1ms"
POCL = {
    # PoCL alone: no test may load a real card.
    "OCL_ICD_VENDORS": POCL_ICD,
    "POCL_DEVICES": "pthread pthread pthread",
    "POCL_MAX_PTHREAD_COUNT": "1",
    "POCL_CACHE_DIR": str(BUILD_DIR / "tests/pocl-cache"),
    "POCL_WORK_GROUP_SPECIALIZATION": "0",
}
AS_CARDS = {"WATTLAP_OPENCL_LIBRARY": str(SHIM), "SHIM_BUSES": "5,21,37", "SHIM_QUERY": "khr"}


@functools.cache
def opencl():
    """PoCL's variables. One process at a time fills its kernel cache, which the tests then only read."""
    if not os.path.exists(POCL_ICD) or not SHIM.exists():
        pytest.skip("no OpenCL; install pocl-opencl-icd and ocl-icd-libopencl1, and build again")
    words = (
        "library=libOpenCL.so.1 device=0 device-address=- peer=1 peer-address=- free=1 matrix=64 seconds=0"
    )
    with open(BUILD_DIR / "tests/pocl-cache.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for job in ("memory", "host_copy", "peer_copy", "matrix", "memory_bandwidth", "power"):
            result = execute(LOAD, job, *words.split(), "memory=1048576", env=POCL)
            assert "wattlap-load done" in result.stdout, result.stdout + result.stderr
    return POCL


class Diagnosis:
    def __init__(self, result):
        assert result.stdout, result.stderr
        self.exit, self.stderr = result.returncode, result.stderr
        self.json = json.loads(result.stdout)
        self.tests = {(test["name"], test["gpu"]): test for test in self.json["tests"]}
        assert len(self.tests) == len(self.json["tests"])
        assert all(test["message"] for test in self.json["tests"])
        assert self.exit == {"pass": 0, "warn": 0, "fail": 1, "skip": 3}[self.json["status"]]

    def each(self, name):
        return [test["status"] for test in self.json["tests"] if test["name"] == name]

    def having(self, status):
        return {key for key, test in self.tests.items() if test["status"] == status}

    def says(self, name, gpu=0):
        return self.tests[name, gpu]["message"]

    def figures(self, name, gpu=0):
        return self.tests[name, gpu]["figures"]


class Rig(Node):
    """Has no OpenCL, unless `kernels`."""

    def __init__(self, face="sysfs", options="", gpus=1, kernels=False):
        variables = opencl() | AS_CARDS if kernels else {"WATTLAP_OPENCL_LIBRARY": "/absent/libOpenCL.so.1"}
        super().__init__(f"--faces {face} {options}", gpus=gpus)
        self.env |= variables

    def diag(self, words="", **variables):
        return Diagnosis(execute(*self.words(words), env=self.env | variables))

    def words(self, words):
        return [WATTLAP, "diag", "--json", *shlex.split(f"{SMALL} {words}")]

    def stress(self, script, words=""):
        return self.diag(f"--level 3 {words} --stress-command " + shlex.quote(f"sh -c '{script}'"))
