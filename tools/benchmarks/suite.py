"""Takes every measurement, and returns plain values that can be kept as JSON."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import protoc
from benchmarks import kernels, speed
from benchmarks.host import measure_host
from benchmarks.models import measure_model, measure_on_chip, trained
from protoc.data import Dataset, read_for_training
from protoc.importers.edgeml import import_edgeml
from protoc.support.errors import CheckFailed, InputError, ToolError

FORMAT = 2
COMPARED_BUDGET = "8kB"
METHODS = ("protonn", "knn", "lmnn", "nca", "ncm", "nca-mlp", "ncm-mlp")


@dataclass(frozen=True)
class Suite:
    """The options of tools/benchmark."""

    data: Path
    sets: list[str] | None
    budgets: list[str]
    compare_on: list[str]
    rows: int | None
    skip: list[str]
    models: Path
    output: Path

    def run(self) -> dict[str, Any]:
        if "forest" not in self.skip and not find_spec("emlearn"):
            raise ToolError(
                "The forest needs emlearn. Install it with: pip install -e '.[benchmark]', "
                "or pass --skip forest."
            )
        results: dict[str, Any] = {"format": FORMAT, "trained": [], "imported": [], "quoted": []}
        results |= {"methods": [], "timed": [], "forests": []}
        tests = {}
        for path, train, test in self._data_sets():
            rows = np.random.default_rng(0).permutation(len(test))[: self.rows]
            results["trained"] += self._trained(path, test.take(rows))
            if "timed" not in self.skip:
                budgets = speed.timed_budgets(test.x.shape[1])
                results["timed"] += filter(
                    None, (self._timed(path, one, test.take(rows)) for one in budgets)
                )
            if "forest" not in self.skip:
                results["forests"] += self._forests(path, test, rows)
            results["imported"] += self._imported(path.stem, train, test.take(rows))
            results["quoted"] += _quoted(path.stem)
            if path.stem in self.compare_on and "methods" not in self.skip:
                results["methods"] += self._methods(path, test.take(rows))
            tests[path.stem] = test.x
        if not results["trained"]:
            raise InputError(
                f"There is nothing to measure in {self.data}. It needs NAME.npz files with "
                "x_train, y_train, x_test and y_test, and --budgets that a model can keep to."
            )

        if "kernels" not in self.skip:
            _say("Kernels")
            results |= {"dense": kernels.measure_dense(), "encoding": kernels.measure_encoding()}
            results["trees"] = kernels.measure_trees()
        if "host" not in self.skip:
            _say("Host")
            results["host"] = self._host(results["trained"], tests)
        return results

    def _host(self, models: list[dict[str, Any]], tests: dict[str, np.ndarray]) -> dict[str, Any]:
        """On the worst cases: the slowest to compile, and the largest model of the largest data."""
        slowest = max(models, key=lambda one: one["compile_seconds"])
        largest = max(models, key=lambda one: (tests[one["data"]].size, one["flash"]))
        to_compile, to_simulate = (
            trained(self.data / f"{one['data']}.npz", one["budget"], self.models)
            for one in (slowest, largest)
        )
        figures = measure_host(to_compile, to_simulate, tests[largest["data"]])
        return figures | {"compiled": slowest, "simulated": largest}

    def _data_sets(self) -> Iterator[tuple[Path, Dataset, Dataset]]:
        for name in self.sets or sorted(path.stem for path in self.data.glob("*.npz")):
            path = self.data / f"{name}.npz"
            train, test = read_for_training(path)
            if test and (test.classes(train.labels()) >= 0).all():
                yield path, train, test
            else:
                _say(f"{name}: left out, as it has no test part of the classes that it trains.")

    def _trained(self, path: Path, test: Dataset) -> Iterator[dict[str, Any]]:
        for budget in self.budgets:
            _say(f"{path.stem} {budget}")
            try:
                model = trained(path, budget, self.models)
            except CheckFailed as refusal:
                _say(f"  left out: {refusal}")
                continue
            figures = measure_model(protoc.load(model), test, self.output / model.stem)
            yield {"data": path.stem, "budget": budget, **figures}

    def _timed(self, path: Path, budget: str, test: Dataset) -> dict[str, Any] | None:
        _say(f"{path.stem} {budget}")
        try:
            return speed.measure_timed(path, budget, test, self.models, self.output)
        except CheckFailed as refusal:
            _say(f"  left out: {refusal}")
            return None

    def _forests(self, path: Path, test: Dataset, rows: np.ndarray) -> Iterator[dict[str, Any]]:
        for forest in speed.measure_forests(path, rows):
            ours = self._timed(path, speed.matching_budget(forest), test.take(rows))
            yield {"data": path.stem, **forest, "ours": ours}

    def _methods(self, path: Path, test: Dataset) -> Iterator[dict[str, Any]]:
        for method in METHODS:
            _say(f"{path.stem} {method}")
            model = trained(path, COMPARED_BUDGET, self.models, method)
            _, _, figures = measure_on_chip(protoc.load(model), test, self.output / model.stem)
            yield {"data": path.stem, "method": method, **figures}

    def _imported(self, name: str, train: Dataset, test: Dataset) -> Iterator[dict[str, Any]]:
        for export in sorted((self.data / "edgeml").glob(f"{name}_*/")):
            _say(export.name)
            model = import_edgeml(export, train).model
            figures = measure_model(model, test, self.output / export.name)
            yield {"data": name, "export": export.name, **figures}


def _quoted(name: str) -> list[dict[str, Any]]:
    """Figures that were measured separately, on the standard split of the data of this name."""
    lines = Path(__file__).with_name("quoted.csv").read_text(encoding="utf-8").splitlines()
    return [
        row | {field: float(row[field]) for field in ("accuracy", "flash", "cycles")}
        for row in csv.DictReader(lines)
        if row["data"] == name
    ]


def _say(text: str) -> None:
    print(text, file=sys.stderr)
