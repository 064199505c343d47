"""Gets each model as a user would, compiles it for an Uno, and measures it."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import protoc
from benchmarks.firmware import UNO, run_program
from benchmarks.float_c import measure_float
from protoc.data import Dataset
from protoc.device.elf import read_sizes
from protoc.errors import CheckFailed, ToolError
from protoc.model.model import Model

PROTOC = (sys.executable, "-m", "protoc")
# For what is slow to simulate: the float C, the portable C and a second encoding.
FEW_ROWS = 50


def trained(data: Path, budget: str, folder: Path) -> Path:
    """The model file for a budget such as `8kB` or `8kB-1ms`, named as tools/accuracy names it.

    Raises CheckFailed if no model can keep to the budget.
    """
    path = folder / f"{data.stem}_{budget}_0.pt"
    if not path.exists():
        size, _, limit = budget.partition("-")
        options = ["--budget", size, "--board", UNO.name, "--seed", "0"]
        options += ["--max-ms", limit.removesuffix("ms")] if limit else []
        command = [*PROTOC, "train", str(data), "-o", str(path), "--json", *options]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode:
            failure = CheckFailed if done.returncode == CheckFailed.exit_status else ToolError
            raise failure(json.loads(done.stdout)["error"])
    return path


def measure_model(model: Model, test: Dataset, folder: Path) -> dict[str, Any]:
    """The build goes in `folder`. The first few rows of `test` stand for all where that is slow."""
    started = time.monotonic()
    build = protoc.compile(model, UNO.name, folder, force=True)
    compile_seconds = time.monotonic() - started
    program, truth, few = build.program, test.classes(model.labels), test.x[:FEW_ROWS]
    run = run_program(program, test.x)
    stages = {stage: float(cycles.mean()) for stage, cycles in run.cycles.items()}
    encode_int = None
    if (few == few.round()).all():
        encode_int = run_program(program, few, np.int32).cycles["encode"].mean() / model.n_features
    return run.figures() | {
        "accuracy": float(np.mean(run.answers == truth)),
        "float_accuracy": float(np.mean(model.scores(test.x).argmax(axis=1) == truth)),
        "compile_seconds": compile_seconds,
        "width": program.search.width,
        "prototypes": program.search.rows,
        "model_bytes": build.manifest["model_bytes"],
        "library_flash": build.manifest["flash_bytes"],
        "code": read_sizes(folder / "firmware.elf").library_code,
        **_split(stages),
        "encode": stages["encode"] / model.n_features,
        "encode_int": encode_int,
        "takes_bytes": program.encode.is_identity,
        "few_rows_cycles": float(run.cycles["predict"][:FEW_ROWS].mean()),
        "portable_c": run_program(program, few, MODEL_PORTABLE=1).figures(),
        "float_c": measure_float(model, few),
    }


def _split(stages: dict[str, float]) -> dict[str, float | None]:
    """A stage that fell back on C may have been inlined, and then has no time of its own."""
    embed, search = stages.get("embed"), stages.get("search")
    if not (embed and search):
        return {"embed": None, "search": None, "vote": None}
    return {"embed": embed, "search": search, "vote": stages["predict"] - embed - search}
