"""Models that are trained for a time limit, alone and in the flash and cycles of a forest."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import protoc
from benchmarks.firmware import run_program
from benchmarks.models import FEW_ROWS, measure_on_chip, trained
from protoc.data import Dataset
from protoc.program import Program
from protoc.program.ops import Forest
from protoc.support.limits import KB

BUDGET = "16kB"
# Encoding many features takes more than a millisecond by itself, and their trees need more time.
MANY_FEATURES = 100
LIMITS = {
    False: ("1500cycles", "4000cycles", "1ms"),
    True: ("1500cycles", "3000cycles", "6000cycles"),
}
FOREST_FLASHES = (4 * KB, 10 * KB, 26 * KB)
# The flash that the minimal firmware takes beside the model bytes: its vectors and the fixed code.
FIRMWARE_BYTES = 900


def timed_budgets(n_features: int) -> list[str]:
    return [f"{BUDGET}-{limit}" for limit in LIMITS[n_features >= MANY_FEATURES]]


def matching_budget(forest: dict[str, Any]) -> str:
    """The forest's flash, and its mean cycles as the limit for every input."""
    return f"{forest['flash'] - FIRMWARE_BYTES}B-{int(forest['cycles'])}cycles"


def measure_forests(data: Path, rows: np.ndarray) -> Iterator[dict[str, Any]]:
    with np.errstate():  # Importing emlearn makes NumPy raise on any underflow.
        from benchmarks.forest import Forests

    forests = Forests(data)
    return (forests.measure(flash, rows) for flash in FOREST_FLASHES)


def measure_timed(
    data: Path, budget: str, test: Dataset, models: Path, output: Path
) -> dict[str, Any]:
    path = trained(data, budget, models)
    build, _, figures = measure_on_chip(protoc.load(path), test, output / path.stem)
    portable = run_program(build.program, test.x[:FEW_ROWS], MODEL_PORTABLE=1)
    return figures | {
        "data": data.stem,
        "budget": budget,
        "design": _design(build.program),
        "cycles_bound": build.manifest["cycles_bound"],
        "features_read": len(build.program.features_read),
        "portable_cycles": portable.figures()["cycles"],
    }


def _design(program: Program) -> str:
    search, embedding = program.search, "no projection" if program.direct else "projection"
    if isinstance(op := program.direct, Forest):
        embedding = f"{op.trees.count} trees of depth {op.trees.depth}"
    return f"{embedding}, width {search.width}, {search.tried} of {search.rows}"
