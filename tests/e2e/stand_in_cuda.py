"""For commands under test: the calls of a CUDA program, on the simulated CUPTI."""

import ctypes
import os
import time
import uuid

KERNEL, COPY, MEMSET, PEER_COPY = 10, 1, 2, 22
library = ctypes.CDLL(os.environ["SIMULATED_CUPTI"])


def start(*uuids):
    library.wattlap_sim_cuda_init()
    for device, text in enumerate(uuids):
        library.wattlap_sim_cuda_device(device, uuid.UUID(text.removeprefix("GPU-")).bytes)


def record(start_ns, end_ns, kind=KERNEL, device=0, count=1, step_ns=0):
    library.wattlap_sim_cuda_work(kind, device, *map(ctypes.c_uint64, (start_ns, end_ns, count, step_ns)))


def work(count=1, length_ns=100, **options):
    """Returns once the records' time has passed, as a program that synchronises does."""
    began = time.monotonic_ns()
    record(began, began + length_ns, count=count, step_ns=2 * length_ns, **options)
    while time.monotonic_ns() < began + 2 * count * length_ns:
        pass
    return began
