"""What protoc itself takes on this computer."""

import os
import platform
import subprocess
import tempfile
import timeit
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import protoc
from benchmarks.models import PROTOC
from protoc.program import Program, simulator
from protoc.quantizer import quantize

# Each time is the best of this many, since other programs can only add to it.
REPEATS = 3


def measure_host(to_compile: Path, to_simulate: Path, x: np.ndarray) -> dict[str, Any]:
    program = quantize(protoc.load(to_simulate)).program
    with tempfile.TemporaryDirectory(prefix="protoc-") as folder:
        compile_seconds = _seconds("compile", str(to_compile), "--board", "uno", "-o", folder)
    return {
        "machine": f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores",
        "help_seconds": _seconds("--help"),
        "compile_seconds": compile_seconds,
        "simulator": [_simulate(program, np.tile(x, (copies, 1))) for copies in (1, 4)],
    }


def _seconds(*arguments: str) -> float:
    def run() -> None:
        subprocess.run([*PROTOC, *arguments], capture_output=True, check=True)

    return min(timeit.repeat(run, number=1, repeat=REPEATS))


def _simulate(program: Program, x: np.ndarray) -> dict[str, float]:
    with threadpool_limits(1):
        times = timeit.repeat(lambda: simulator.predict(program, x), number=1, repeat=REPEATS)
        tracemalloc.start()
        simulator.predict(program, x)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return {"rows": len(x), "seconds": min(times), "peak_bytes": peak}
