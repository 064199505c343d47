"""A tiny run of tools/benchmark, on random models whose answers turn on every table."""

import json
import subprocess
from pathlib import Path

import numpy as np

from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling

TOOL = Path(__file__).parents[1] / "tools" / "benchmark"
FEATURES, WIDTH, PROTOTYPES, CLASSES = 6, 4, 12, 3


def write_inputs(folder):
    """A model with class ballots and three voters, its own answers as data, and an export."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, (300, FEATURES)).astype(np.float32)
    weights = rng.normal(size=(WIDTH, FEATURES)) / 200
    points = rng.normal(size=(PROTOTYPES, WIDTH))
    parts = (
        Scaling.covering(np.zeros(FEATURES), np.full(FEATURES, 255)),
        (Linear(weights, -128 * weights.sum(axis=1)),),
        Prototypes(points),
        Vote(np.arange(PROTOTYPES) % CLASSES, gamma=0.7, neighbors=3),
        ("0", "1", "2"),
        None,
    )
    y = Model(*parts, Sample.draw(x, np.zeros(len(x)), True)).scores(x).argmax(axis=1)
    # With a sample that it gets all wrong, rounding loses nothing and the quantizer widens nothing.
    Model(*parts, Sample.draw(x, (y + 1) % CLASSES, True)).save(folder / "toy_2kB_0.pt")
    np.savez(folder / "toy.npz", x_train=x[:250], y_train=y[:250], x_test=x[250:], y_test=y[250:])

    export = folder / "edgeml" / "toy_4x12"
    export.mkdir(parents=True)
    z = rng.normal(size=(CLASSES, PROTOTYPES))
    for name, table in {"W": 70 * weights.T, "B": points.T, "Z": z, "gamma": 0.7}.items():
        np.save(export / f"{name}.npy", table)


def test_a_tiny_run_checks_each_version_and_prints_its_tables(tmp_path):
    write_inputs(tmp_path)
    options = ["--data", tmp_path, "--models", tmp_path, "-o", tmp_path / "out", "--budgets", "2kB"]
    skips = ["--skip", "timed", "forest", "kernels", "host", "plots"]
    done = subprocess.run([TOOL, *options, *skips], capture_output=True, text=True)
    # It fails if the float C, the portable C or the assembly differs from Python on any row.
    assert done.returncode == 0, done.stderr

    results = json.loads((tmp_path / "out" / "results.json").read_text())
    (trained,), (imported,) = results["trained"], results["imported"]
    assert trained["float_accuracy"] == 1 and trained["accuracy"] > 0.9
    assert f"| toy | 2 kB | {100 * trained['accuracy']:.2f} | 100.00 |" in done.stdout
    assert "| toy_4x12 | float C |" in done.stdout
    assert trained["cycles"] < trained["portable_c"]["cycles"]
    for one, build in ((trained, "toy_2kB_0"), (imported, "toy_4x12")):
        assert one["float_c"]["rows"] == 50
        assert one["cycles"] < one["float_c"]["cycles"]
        # The benchmark's stopwatch and the compiler's profiler are separate code.
        manifest = json.loads((tmp_path / "out" / build / "manifest.json").read_text())
        assert abs(one["cycles"] / manifest["cycles_mean"] - 1) < 0.1
