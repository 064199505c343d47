"""Measures kNN and LMNN on letter: condensed to 8 kB, and with every row beside metric-learn."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from protoc.data import Dataset, read_for_training
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.program import simulator
from protoc.support.limits import KB, Limits
from protoc.training.parts.devices import one_thread
from protoc.training.plan import plan
from protoc.training.prepare.task import Options, prepare
from protoc.training.settings import Settings
from protoc.training.train import train

PARTS = ("rows", "condensed")
FEW_ROWS, NEIGHBORS, RANDOM_DRAWS = 4000, 3, 5
ROOMY = Limits(1000 * KB)
METRIC_LEARN = f"""
import sys, time, numpy, metric_learn
rows, started = numpy.load(sys.argv[1]), time.process_time()
lmnn = metric_learn.LMNN(n_neighbors={NEIGHBORS}, random_state=0).fit(rows["x"], rows["y"])
print(time.process_time() - started)
from sklearn.neighbors import KNeighborsClassifier
knn = KNeighborsClassifier({NEIGHBORS}).fit(lmnn.transform(rows["x"]), rows["y"])
print(knn.score(lmnn.transform(rows["new_x"]), rows["new_y"]))
"""


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("tools/benchmark neighbors", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="holds letter.npz")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--metric-learn", metavar="PYTHON", help="has metric-learn, and scikit-learn before 1.6")
    add("--models", type=Path, metavar="DIR", help="where to save the condensed models")
    options = parser.parse_args(argv)
    known, new = read_for_training(options.data / "letter.npz", None)
    if not new:
        parser.error("letter.npz needs a test part")

    if "rows" in options.parts:
        print("| Rows | Metric | Accuracy | Seconds |\n|--:|---|--:|--:|")
        for line in with_every_row(known, new, options.metric_learn):
            print(line, flush=True)
        print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // KB:,} MB\n")
    if "condensed" in options.parts:
        print("| Options | Points | Bytes | Accuracy | Random subset | Cycles | Seconds |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for line in condensed(known, new, options.models):
            print(line, flush=True)


def with_every_row(known: Dataset, new: Dataset, python: str | None) -> Iterator[str]:
    """Float accuracy of a plain vote, and the processor time of one fit with no search."""
    kinds = {
        "LMNN, one pass as published": Settings(passes=1, push=1),
        "LMNN": Settings(),
        "LMNN, one for each class": Settings(metric="class"),
    }
    for data in (known.take(slice(FEW_ROWS)), known):
        for name, settings in kinds.items():
            started = time.process_time()
            model = _fitted_once(data, replace(settings, neighbors=NEIGHBORS, vote="plain"))
            seconds = time.process_time() - started
            yield f"| {len(data):,} | {name} | {_accuracy(model, new):.2f} | {seconds:.1f} |"
        yield _searched(data, new)
        if python and len(data) == FEW_ROWS:
            seconds, accuracy = _metric_learn(python, data, new)
            yield f"| {len(data):,} | metric-learn | {100 * accuracy:.2f} | {seconds:.1f} |"


def condensed(known: Dataset, new: Dataset, folder: Path | None) -> Iterator[str]:
    """Integer accuracy of `train --budget 8kB --board uno`, beside as many rows drawn by chance."""
    for method, how in (("knn", None), ("knn", "cluster"), ("knn", "select"), ("lmnn", None)):
        started = time.process_time()
        trained = train(known, Limits(8 * KB, "uno"), Settings(condense=how), method=method)
        seconds, model, real = time.process_time() - started, trained.model, trained.costs
        if folder and not how:
            model.save(folder / f"letter_8kB_{method}.pt")
        right = simulator.predict(trained.program, new.x) == new.classes(model.labels)
        subsets = [
            _accuracy(_random_subset(model, known, seed), new) for seed in range(RANDOM_DRAWS)
        ]
        options = f"--method {method}" + (f" --condense {how}" if how else "")
        yield (
            f"| `{options}` | {len(model.prototypes.points):,} | {real.model_bytes:,} | "
            f"{100 * right.mean():.2f} | {np.mean(subsets):.2f} | {real.cycles_mean:,.0f} | "
            f"{seconds:.0f} |"
        )


def _searched(data: Dataset, new: Dataset) -> str:
    started = time.process_time()
    model = train(data, ROOMY, method="lmnn").model
    seconds = time.process_time() - started
    return f"| {len(data):,} | All of `train` | {_accuracy(model, new):.2f} | {seconds:.1f} |"


def _fitted_once(data: Dataset, settings: Settings) -> Model:
    with one_thread():
        task = prepare(data, ROOMY, Options())
        _, [method] = plan(task, ["lmnn"], settings)
        recipe = method.sizing.first_guess()
        assert recipe and recipe.prototypes == len(data)
        return task.model(method.solve(task.rows, recipe, 0, lambda done: None))


def _metric_learn(python: str, known: Dataset, new: Dataset) -> tuple[float, float]:
    labels = known.labels()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.npz")
        np.savez(path, x=known.x, y=known.classes(labels), new_x=new.x, new_y=new.classes(labels))
        output = subprocess.check_output([python, "-c", METRIC_LEARN, path], text=True)
    seconds, accuracy = map(float, output.split())
    return seconds, accuracy


def _random_subset(model: Model, data: Dataset, seed: int) -> Model:
    """The model with as many rows for its prototypes, of which the nearest decides."""
    rows = data.take(np.random.default_rng(seed).permutation(len(data))[: len(model.vote.ballots)])
    vote = Vote(rows.classes(model.labels), 0.0, 1)
    return replace(model, prototypes=Prototypes(model.transform(rows.x)), vote=vote)


def _accuracy(model: Model, data: Dataset) -> float:
    return 100 * float(np.mean(model.predict(data.x) == data.y))


if __name__ == "__main__":
    main(sys.argv[1:])
