"""The time and the memory that it takes to read many small files. See docs/sources.md."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CLASSES, SAMPLES, PERIOD_MS = 10, 50, 20
# Runs in a process of its own, so that the peak is the reader's. Linux counts kB, and macOS bytes.
_READ = """
import json, resource, sys, time
from protoc.data import read_for_training

wall, cpu = time.perf_counter(), time.process_time()
data, _ = read_for_training(sys.argv[1], is_log=False)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(json.dumps([int(data.recordings[-1]) + 1, wall, cpu, peak]))
"""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("tools/benchmark sources", description=__doc__)
    parser.add_argument(
        "--files", nargs="+", type=int, default=[10_000, 100_000], help="default: 10000 100000"
    )
    counts = parser.parse_args(arguments).files
    if min(counts) < 2 * CLASSES:
        parser.error(f"give --files {2 * CLASSES} or more")
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores.")
    print(f"Each file has {SAMPLES} samples of a time and three channels.\n")
    print("| Files | Source | Time | CPU time | Peak memory |")
    print("|--:|---|--:|--:|--:|")
    for count in counts:
        with tempfile.TemporaryDirectory(prefix="protoc-") as scratch:
            folder = _write_takes(Path(scratch) / "takes", count)
            archive = Path(shutil.make_archive(str(folder), "zip", folder))
            for kind, source in (("folder", folder), ("zip", archive)):
                print(f"| {count:,} | {kind} | {_measure(source, count)} |", flush=True)


def _write_takes(folder: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    form = "ms,x,y,z\n" + "".join(f"{at * PERIOD_MS},%.2f,%.2f,%.2f\n" for at in range(SAMPLES))
    for number in range(count):
        path = folder / f"gesture{number % CLASSES}" / f"{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(form % tuple(rng.normal(0, 5, 3 * SAMPLES).tolist()), encoding="utf-8")
    return folder


def _measure(source: Path, count: int) -> str:
    done = subprocess.run([sys.executable, "-c", _READ, source], stdout=subprocess.PIPE, check=True)
    takes, wall, cpu, peak = json.loads(done.stdout)
    assert takes == count
    return f"{wall:.1f} s | {cpu:.1f} s | {peak / 2**20:,.0f} MB"
