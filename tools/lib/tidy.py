"""Runs clang-tidy over a compilation database, skipping what passed before and has not changed.

clang-tidy spends most of its time in the standard headers, so each target's files are checked in batches
that are included into one.

Usage: tidy.py CLANG_TIDY COMPILE_COMMANDS CACHE_FOLDER
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES_IN_A_BATCH = 48
# By default the analyser spends most of a minute on each batch's few largest functions, inside libraries.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=10000"]


@dataclass
class Batch:
    path: Path
    compiler: str
    flags: list[str]
    is_test: bool


def make_batches(database: Path) -> list[Batch]:
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for entry in json.loads(database.read_text()):
        words = shlex.split(entry["command"])
        target = words[words.index("-o") + 1].split(".dir/")[0]
        groups[(target, *words[: words.index("-o")])].append(entry["file"])
    batches: list[Batch] = []
    for (target, compiler, *flags), files in groups.items():
        for first in range(0, len(files), FILES_IN_A_BATCH):
            # The analyser looks into included sources only under this name.
            path = database.parent / f"UnifiedSource{len(batches)}{Path(files[0]).suffix}"
            path.write_text(
                "".join(f'#include "{file}"\n' for file in files[first : first + FILES_IN_A_BATCH])
            )
            batches.append(Batch(path, compiler, flags, target.startswith("tests/")))
    return batches


def fingerprint(batch: Batch, settings: bytes) -> str:
    """Covers the flags and every file included, wherever the checkout lies."""
    command = [batch.compiler, *batch.flags, "-M", str(batch.path)]
    rule = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    digest = hashlib.sha256(settings + " ".join(batch.flags).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.replace("\\\n", " "))[2:]:
        digest.update(Path(name).read_bytes())
    return digest.hexdigest()


def main(tidy: str, database: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.run([tidy, "--version"], capture_output=True, check=True).stdout
    settings += (ROOT / ".clang-tidy").read_bytes() + Path(__file__).read_bytes()

    def passes(batch: Batch) -> bool:
        stamp = cache / fingerprint(batch, settings)
        if stamp.exists():
            return True
        # The path-sensitive analyser spends minutes inside GoogleTest's macros.
        skipped = "-bugprone-suspicious-include" + (",-clang-analyzer-*" if batch.is_test else "")
        command = [tidy, "--quiet", f"--checks={skipped}", str(batch.path), "--", *batch.flags]
        result = subprocess.run(command + ANALYSER_BUDGET, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # The folders that come last change most often, so their findings come first.
        results = list(pool.map(passes, reversed(make_batches(database))))
    print(f"clang-tidy: {results.count(False)} of {len(results)} batches have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
