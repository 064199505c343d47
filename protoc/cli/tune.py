"""protoc tune"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli import training_options as options
from protoc.cli.frame import Json, Label, progress, show, warn


def tune(
    data: options.Data,
    output: options.Output = Path("model.pt"),
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Trials in all, with earlier runs' and other workers'. Default: 60.",
        ),
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Start no trial after this long.")
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A database or file that workers share. Default: beside the model."
        ),
    ] = None,
    label: Label = None,
    test: options.Test = None,
    method: options.Method = "protonn",
    class_weight: options.ClassWeight = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    budget: options.Budget = None,
    board: options.Board = None,
    max_ms: options.MaxMs = None,
    reserve_flash: options.ReserveFlash = None,
    reserve_ram: options.ReserveRam = None,
    solver: options.Solver = None,
    width: options.Width = None,
    prototypes: options.Prototypes = None,
    features: options.Features = None,
    bits_w: options.BitsW = None,
    bits_b: options.BitsB = None,
    density_w: options.DensityW = None,
    density_b: options.DensityB = None,
    density_z: options.DensityZ = None,
    gamma: options.Gamma = None,
    neighbors: options.Neighbors = None,
    noise: options.Noise = None,
    variation: options.Variation = None,
    warp: options.Warp = None,
    relevance: options.Relevance = None,
    penalty: options.Penalty = None,
    steps: options.Steps = None,
    as_json: Json = False,
) -> None:
    """Search longer than `train`, and show what accuracy costs in bytes and cycles.

    Run it again to resume, or on several machines with one --storage to share the work.

    Example: protoc tune data.csv --budget 8kB --board uno --trials 100
    """
    rows, test_rows, target, settings = options.read_options(locals())
    with progress("Tuning") as on_progress:
        from protoc.reporting.training import report_front, report_training
        from protoc.training.tune import tune

        tuned = tune(
            rows,
            target,
            settings,
            storage=storage or f"{output}.trials",
            trials=trials,
            seconds=time,
            class_weight=class_weight,
            seed=seed,
            device=device,
            on_progress=on_progress,
        )
    tuned.trained.model.save(output)
    for warning in tuned.trained.warnings:
        warn(warning)
    fields, lines = report_training(tuned.trained, target, test_rows, output)
    front_fields, table = report_front(tuned)
    show(as_json, fields | front_fields, table, *lines)
