"""Prints as the benchmark clients of vLLM, SGLang and AIPerf do: never flushing, and with a late banner.

Its work is done by `wattlap-sim load`, so it must run on a simulated node.
"""

import argparse
import json
import subprocess
import sys
import time

REQUESTS = 1342
INPUT_TOKENS = 51200
OPENING_LINES = {
    "vllm": (
        "Starting initial single prompt test run...",
        "Initial test run completed.\nStarting main benchmark run...",
    ),
    "sglang": (
        "Starting warmup with 1 sequences...",
        "Warmup completed with 1 sequences. Starting main benchmark run...",
    ),
    "aiperf": (
        "17:59:01.120 NOTICE   Phase warmup (warmup) started | target: 10 requests",
        "17:59:31.680 NOTICE   Phase profiling (profiling) started | target: 3600.0s duration",
    ),
}


def work(seconds):
    """Returns the tokens made, and the time that the client's own timer shows."""
    began = time.monotonic()
    words = ["wattlap-sim", "load", "--no-marks", "--duration", str(seconds)]
    tokens = int(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout.split()[2])
    return tokens, time.monotonic() - began


def print_results(client, tokens, duration):
    rows = {
        "Successful requests:": REQUESTS,
        "Benchmark duration (s):": f"{duration:.2f}",
        "Total input tokens:": INPUT_TOKENS,
        "Total generated tokens:": tokens,
        "Output token throughput (tok/s):": f"{tokens / duration:.2f}",
        "Mean TTFT (ms):": "81.25",
        "P99 TTFT (ms):": "212.50",
        "Median ITL (ms):": "9.75",
    }
    if client == "sglang":
        rows["Total input text tokens:"] = INPUT_TOKENS
        rows["Total generated tokens (retokenized):"] = tokens - 7
        rows["Mean E2E Latency (ms):"] = "1500.00"
    else:
        rows["P99.9 E2EL (ms):"] = "1900.00"
    print(f"{' Serving Benchmark Result ':=^50}")
    for name, value in rows.items():
        print(f"{name:<40} {value:<10}")
    print("=" * 50)


def save_results(client, path, tokens, duration):
    record = {
        "request_rate": float("inf") if client == "sglang" else "inf",
        "duration": duration,
        "completed": REQUESTS,
        "total_input_tokens": INPUT_TOKENS,
        "total_output_tokens": tokens,
        "p99_ttft_ms": 212.5049,
        "std_ttft_ms": 3.0,
    }
    with open(path, "a" if client == "sglang" else "w") as file:
        file.write(json.dumps(record) + ("\n" if client == "sglang" else ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", choices=OPENING_LINES)
    parser.add_argument("--duration", type=float, default=0.5)
    parser.add_argument("--tail", type=float, default=1.5, help="seconds from the work's end to the banner")
    parser.add_argument("--lead", type=float, default=0, help="seconds from the opening line to the timer")
    parser.add_argument("--result-file")
    options = parser.parse_args()

    warmup, start = OPENING_LINES[options.client]
    print(warmup)
    time.sleep(0.1)
    print(start)
    time.sleep(options.lead + (1 if options.client == "sglang" else 0))
    sys.stderr.write("\r  0%|          | 0/1342")
    if options.client == "aiperf":
        print("19:00:00.000 NOTICE   Phase profiling (profiling) sending complete | sent=1,342, completed=1")
    tokens, duration = work(options.duration)
    sys.stderr.write("\r100%|##########| 1342/1342\n")
    if options.client == "aiperf":
        print(
            f"19:00:01.681 NOTICE   Phase profiling (profiling) complete | completed={REQUESTS:,}, errors=0"
        )
        return
    time.sleep(options.tail)
    print_results(options.client, tokens, duration)
    if options.result_file:
        save_results(options.client, options.result_file, tokens, duration)


if __name__ == "__main__":
    main()
