"""The options that `train` and `tune` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from protoc.errors import InputError
from protoc.limits import parse_size

if TYPE_CHECKING:
    from protoc.data import Dataset
    from protoc.training.recipe import Settings
    from protoc.training.target import Target

METHODS = ("protonn",)


def _limit(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Limits", show_default=False)


def _setting(metavar: str, text: str) -> Any:
    panel = "Settings, chosen on validation rows unless given"
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Data = Annotated[Path, typer.Argument(help="Labelled rows: CSV, libsvm or .npz.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to save the model.")]
Test = Annotated[
    Path | None,
    typer.Option(metavar="DATA", help="Rows to score the finished model on. They decide nothing."),
]
Method = Annotated[str, typer.Option(metavar="NAME", help="The kind of classifier.")]
ClassWeight = Annotated[
    str | None, typer.Option(metavar="WEIGHTS", help="balanced, or pairs such as fall=10,walk=1.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same model.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="cpu or cuda.")]

Budget = Annotated[str | None, _limit("SIZE", "The most model bytes, such as 8kB.")]
Board = Annotated[str | None, _limit("NAME", "The board that must hold the model and a sketch.")]
MaxMs = Annotated[float | None, _limit("MS", "The longest time to encode and predict a row.")]
ReserveFlash = Annotated[str | None, _limit("SIZE", "Flash to leave for a sketch. Default: 4kB.")]
ReserveRam = Annotated[str | None, _limit("SIZE", "RAM to leave for a sketch. Default: 400.")]

Solver = Annotated[str | None, _setting("NAME", "joint, ridge, or the published alternating.")]
Width = Annotated[int | None, _setting("N", "The dimensions of the projection W.")]
Prototypes = Annotated[int | None, _setting("N", "The number of prototypes B.")]
Features = Annotated[int | None, _setting("N", "The most features that W may read.")]
BitsW = Annotated[int | None, _setting("N", "Bits for a weight: 8, 4 or 2.")]
BitsB = Annotated[int | None, _setting("N", "Bits for a prototype's coordinate: 7, 4 or 2.")]
DensityW = Annotated[float | None, _setting("F", "The share of W that may be non-zero.")]
DensityB = Annotated[float | None, _setting("F", "The share of B that may be non-zero.")]
DensityZ = Annotated[float | None, _setting("F", "The share of the scores Z that may be non-zero.")]
Gamma = Annotated[float | None, _setting("G", "A prototype's vote is exp(−G²·distance²).")]
Neighbors = Annotated[int | None, _setting("N", "The most prototypes that vote on a row.")]
Noise = Annotated[float | None, _setting("F", "Noise on training rows, in standard deviations.")]
Variation = Annotated[float | None, _setting("F", "Noise in the directions that a class varies.")]
Warp = Annotated[float | None, _setting("F", "How far square images are distorted in training.")]
Relevance = Annotated[float | None, _setting("F", "How far weak features are turned down: 0 to 2.")]
Penalty = Annotated[float | None, _setting("F", "The ridge solver's regularisation.")]
Steps = Annotated[int | None, _setting("N", "Gradient steps in each fit.")]


def read_options(given: dict[str, Any]) -> tuple["Dataset", "Dataset | None", "Target", "Settings"]:
    """The training rows, test rows, target and settings that a command's arguments stand for."""
    from dataclasses import fields

    from protoc.data import Schema, read_for_model, read_for_training
    from protoc.training.recipe import Settings

    if given["method"] not in METHODS:
        raise InputError(f'There is no method "{given["method"]}". Choose {", ".join(METHODS)}.')
    settings = Settings(**{field.name: given[field.name] for field in fields(Settings)})
    names = ("budget", "reserve_flash", "reserve_ram")
    sizes = {name: parse_size(given[name]) for name in names if given[name] is not None}
    _check_output(given["output"], [given["data"], given["test"]])

    data, test = read_for_training(given["data"], given["label"])
    if given["test"]:
        schema = Schema(data.x.shape[1], data.feature_names)
        test = read_for_model(given["test"], schema, given["label"])
        if test.y is None:
            raise InputError(f"{given['test']} has no labels to score. Add them, or drop --test.")

    from protoc.training.target import Target

    return data, test, Target(board=given["board"], max_ms=given["max_ms"], **sizes), settings


def _check_output(output: Path, inputs: list[Path | None]) -> None:
    """Say now what would otherwise lose the data, or the training."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as {output / 'model.pt'}.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"The model would overwrite the data in {output}. Give another --output.")
    if blocking := next((parent for parent in output.parents if parent.is_file()), None):
        raise InputError(
            f"{blocking} is a file, so {output} cannot be in it. Give another --output."
        )
