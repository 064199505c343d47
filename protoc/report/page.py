"""Gathers a report's figures and writes the page."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from protoc.backends.portable.streams import stream_of
from protoc.build.simulation import Simulation
from protoc.model.model import Model
from protoc.report import costs
from protoc.report import map as maps
from protoc.report.accuracy import Confusion, Rounding
from protoc.support.errors import InputError
from protoc.support.files import write_atomically

if TYPE_CHECKING:
    from protoc.build.build import Build

# Hues this far apart stay distinct for as long as any can.
_GOLDEN_ANGLE = 137.508


class Report:
    """`result` holds the chip's answers for the raw rows `x`. `model` is the float model.

    For a model with a trigger, `announced` holds its answers when the same data is pushed.
    """

    def __init__(
        self,
        build: "Build",
        data_name: str | None,
        x: np.ndarray,
        result: Simulation,
        model: Model | None = None,
        announced: Simulation | None = None,
    ) -> None:
        program, board, manifest = build.program, build.board, build.manifest
        if model and model.digest != manifest.get("source_hash"):
            raise InputError(
                f"{build.folder} was compiled from another model. Give --model the one that was."
            )
        self.result, self._events = result, announced and announced.events
        self._build, self._data_name, self._x = build, data_name, x
        self._confusion = self._rounding = None
        if result.truth is not None:
            self._confusion = Confusion(result.truth, result.classes, len(program.labels))
            self._rounding = model and Rounding.of(model, program, x, result.truth)
        self._flash = costs.flash(program, board, manifest)
        self._ram = costs.ram(program, board, manifest)
        self._time = costs.time(program, board, manifest, x)

    def fields(self) -> dict[str, Any]:
        """The figures that `--json` prints."""
        figures = ("rows", "recall", "precision", "f1")
        classes = self._confusion and [
            {"label": self.result.labels[each.index]} | {f: getattr(each, f) for f in figures}
            for each in self._confusion.classes
        ]
        return self.result.fields() | {
            "classes": classes,
            "float_accuracy": self._rounding and self._rounding.float_accuracy,
            "flash": self._flash.parts,
            "ram": self._ram.parts,
            "cycles": self._time and self._time.parts,
            **({"events": self._events.fields()} if self._events else {}),
        }

    def html(self) -> str:
        """The page. It has no scripts, and loads nothing."""
        build, result = self._build, self.result
        chart = maps.Map.of(build.program, self._x)
        # Rows with no labels take the colour of their answers.
        shown = (result.classes if result.truth is None else result.truth)[chart.rows]
        page = _environment().get_template("page.html")
        return page.render(
            name=build.name,
            board=build.board,
            program=build.program,
            labels=result.labels,
            facts=build.manifest,
            data_name=self._data_name,
            result=result,
            events=self._events,
            stream=build.program.window and stream_of(build.program.window),
            confusion=self._confusion,
            rounding=self._rounding,
            flash=self._flash,
            ram=self._ram,
            time=self._time,
            maps=maps,
            map=chart,
            map_classes=shown,
            map_is_wrong=shown != result.classes[chart.rows],
        )

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.html().encode(errors="replace"))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,.0f}".format,
        "percent": lambda share, digits=1: "–" if share is None else f"{share:.{digits}%}",
        "px": "{:.1f}".format,
        "hue": lambda index: round((250 + index * _GOLDEN_ANGLE) % 360),
        "cut": lambda text, length: text if len(text) <= length else text[: length - 1] + "…",
    }
    return environment
