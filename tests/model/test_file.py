import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from models import digits, digits_model

import protoc
from protoc.model.parts import Prototypes
from protoc.model.sample import Sample
from protoc.support.errors import InputError
from protoc.support.limits import Limits, parse_size


def test_a_saved_model_comes_back_whole(tmp_path):
    model = replace(digits_model(), limits=Limits(4096, "uno", 2.5), notes={"kind": 1, "a": "b"})
    model.save(tmp_path / "model.pt")
    assert torch.load(tmp_path / "model.pt", weights_only=True)["version"] == 1
    loaded, x = protoc.load(tmp_path / "model.pt"), digits()[2]
    assert np.array_equal(loaded.scores(x), model.scores(x))
    assert np.array_equal(loaded.sample.x, model.sample.x)
    for field in ("labels", "feature_names", "limits", "notes"):
        assert getattr(loaded, field) == getattr(model, field)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_loading_runs_no_code(tmp_path):
    torch.save({"format": "protoc model", "model": MakesFolder(tmp_path / "ran")}, tmp_path / "m")
    with pytest.raises(InputError, match="not a protoc model"):
        protoc.load(tmp_path / "m")
    assert not (tmp_path / "ran").exists()


def test_damaged_and_newer_files_are_told_apart(tmp_path):
    path, model = tmp_path / "model.pt", digits_model()
    model.save(path)
    whole, stored = path.read_bytes(), torch.load(path)
    points = stored["tensors"]["prototypes.points"]

    def save_with(points):
        torch.save(stored | {"tensors": stored["tensors"] | {"prototypes.points": points}}, path)

    for spoil, message in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "cut short"),
        (lambda: torch.save(torch.zeros(3), path), "not a protoc model"),
        (lambda: torch.save(stored | {"version": 2}, path), "Upgrade protoc"),
        (lambda: torch.save(stored | {"tensors": {}}, path), "damaged"),
        (lambda: save_with(points * np.nan), "NaN"),
        (lambda: save_with(points[:, 1:]), "shape"),
    ]:
        spoil()
        with pytest.raises(InputError, match=message):
            protoc.load(path)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    model = digits_model()
    with pytest.raises(ValueError, match="NaN"):
        replace(model, prototypes=Prototypes(model.prototypes.points * np.nan)).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_sizes():
    assert [parse_size(size) for size in ("8kB", "1.5 KB", "2k", "300B", 77)] == [
        *(8192, 1536, 2048, 300, 77)
    ]
    with pytest.raises(InputError, match="not a size"):
        parse_size("8 apples")


def test_any_part_of_many_training_rows_is_recognised():
    x = np.random.default_rng(0).random((30_000, 3), np.float32)
    sample = Sample.draw(x[:20_000], np.zeros(20_000), held_out=False)
    assert sample.was_trained_on(x[:100]) and not sample.was_trained_on(x[19_000:])
