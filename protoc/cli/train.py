"""protoc train"""

from pathlib import Path

from protoc.cli import training_options as options
from protoc.cli.frame import Json, Label, progress, show, warn


def train(
    data: options.Data,
    output: options.Output = Path("model.pt"),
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
    """Train the most accurate model that fits. With no budget, the smallest that is as good.

    Example: protoc train data.csv --budget 8kB --board uno -o model.pt
    """
    rows, test_rows, target, settings = options.read_options(locals())
    with progress("Training") as on_progress:
        from protoc.reporting.training import report_training
        from protoc.training.train import train

        trained = train(
            rows,
            target,
            settings,
            class_weight=class_weight,
            seed=seed,
            device=device,
            on_progress=on_progress,
        )
    trained.model.save(output)
    for warning in trained.warnings:
        warn(warning)
    fields, lines = report_training(trained, target, test_rows, output)
    show(as_json, fields, *lines)
