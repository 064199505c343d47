"""Gathers a report's figures and writes the page."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from protoc.backends.portable.streams import stream_of
from protoc.boards import Board
from protoc.data.events import EventScore
from protoc.model.model import Model
from protoc.program import Program
from protoc.report import costs, tradeoffs
from protoc.report import map as maps
from protoc.report.accuracy import Confusion, Rounding
from protoc.simulation.result import Simulation
from protoc.support.files import check_output, write_atomically

# Hues this far apart stay distinct for as long as any can.
_GOLDEN_ANGLE = 137.508


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    """`result` holds the chip's answers for the raw rows `x`."""

    name: str
    board: Board
    program: Program
    manifest: dict[str, Any]
    x: np.ndarray
    result: Simulation
    # None for the rows that are kept with the model.
    data_name: str | None
    # The float model, if it was given.
    model: Model | None
    # For a model with a trigger: how it fares when the same data is pushed as a stream.
    events: EventScore | None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.result.warnings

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
            **{name: cost and cost.parts for name, cost in self._costs.items()},
            **({"events": self.events.fields()} if self.events else {}),
        }

    def html(self) -> str:
        """The page. It has no scripts, and loads nothing."""
        result, chart = self.result, maps.Map.of(self.program, self.x)
        # Rows with no labels take the colour of their answers.
        shown = (result.classes if result.truth is None else result.truth)[chart.rows]
        page = _environment().get_template("page.html")
        return page.render(
            vars(self),
            labels=result.labels,
            stream=self.program.window and stream_of(self.program.window),
            confusion=self._confusion,
            rounding=self._rounding,
            **self._costs,
            charts=tradeoffs,
            tradeoffs=tradeoffs.Tradeoffs.of(self.manifest),
            maps=maps,
            map=chart,
            map_classes=shown,
            map_is_wrong=shown != result.classes[chart.rows],
        )

    def save(self, path: str | Path) -> None:
        check_output(Path(path), self.result.inputs)
        write_atomically(Path(path), self.html().encode(errors="replace"))

    @cached_property
    def _confusion(self) -> Confusion | None:
        truth, n_classes = self.result.truth, len(self.program.labels)
        return None if truth is None else Confusion(truth, self.result.classes, n_classes)

    @cached_property
    def _rounding(self) -> Rounding | None:
        if self.model is None or self.result.truth is None:
            return None
        return Rounding.of(self.result.output, self.model, self.program, self.x, self.result.truth)

    @cached_property
    def _costs(self) -> dict[str, costs.Breakdown | None]:
        build = self.program, self.board, self.manifest
        cycles = costs.time(*build, self.x)
        return {"flash": costs.flash(*build), "ram": costs.ram(*build), "cycles": cycles}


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
