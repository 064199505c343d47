"""Gets each model as a user would, compiles it for an Uno, and measures it."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import protoc
from benchmarks.firmware import UNO, Run, run_program
from benchmarks.float_c import measure_float
from protoc.build import Build
from protoc.data import Dataset
from protoc.device.avr.elf import read_sizes
from protoc.model.model import Model
from protoc.support.errors import CheckFailed, ToolError

PROTOC = (sys.executable, "-m", "protoc")
# For what is slow to simulate: the float C, the portable C and a second encoding.
FEW_ROWS = 50


def trained(data: Path, budget: str, folder: Path, method: str = "protonn") -> Path:
    """The model file for a budget such as `8kB`, `8kB-1ms` or `8kB-1500cycles`.

    It is named as tools/accuracy names it. `method` may name an embedding too, as in `nca-mlp`.
    Raises CheckFailed if no model can keep to the budget.
    """
    suffix = "" if method == "protonn" else f"_{method}"
    path = folder / f"{data.stem}_{budget}{suffix}_0.pt"
    if not path.exists():
        size, _, limit = budget.partition("-")
        options = ["--budget", size, "--board", UNO.name, "--seed", "0"]
        if limit:
            unit = limit.lstrip("0123456789.")
            options += [f"--max-{unit}", limit.removesuffix(unit)]
        method, _, embedding = method.partition("-")
        options += ["--method", method, *(["--embedding", embedding] if embedding else [])]
        command = [*PROTOC, "train", str(data), "-o", str(path), "--json", *options]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode:
            failure = CheckFailed if done.returncode == CheckFailed.exit_status else ToolError
            raise failure(json.loads(done.stdout)["error"])
    return path


def measure_on_chip(model: Model, test: Dataset, folder: Path) -> tuple[Build, Run, dict[str, Any]]:
    """The build, which goes in `folder`, its run over all of `test`, and the figures of both."""
    started = time.monotonic()
    build = protoc.compile(model, UNO.name, folder, force=True)
    compile_seconds = time.monotonic() - started
    run, truth = run_program(build.program, test.x), test.classes(model.labels)
    figures = run.figures() | {
        "accuracy": float(np.mean(run.answers == truth)),
        "float_accuracy": float(np.mean(model.scores(test.x).argmax(axis=1) == truth)),
        "compile_seconds": compile_seconds,
        "width": build.program.search.width,
        "prototypes": build.program.search.rows,
        "model_bytes": build.manifest["model_bytes"],
        "library_flash": build.manifest["flash_bytes"],
        "code": read_sizes(folder / "firmware.elf").library_code,
    }
    return build, run, figures


def measure_model(model: Model, test: Dataset, folder: Path) -> dict[str, Any]:
    """Adds the stages and the baselines. The first few rows stand for all where that is slow."""
    build, run, figures = measure_on_chip(model, test, folder)
    program, few = build.program, test.x[:FEW_ROWS]
    stages = {stage: float(cycles.mean()) for stage, cycles in run.cycles.items()}
    encode_int = None
    if (few == few.round()).all():
        encode_int = run_program(program, few, np.int32).cycles["encode"].mean() / model.n_features
    return figures | {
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
