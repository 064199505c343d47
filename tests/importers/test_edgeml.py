import numpy as np
import pytest
from commands import protoc, succeed
from models import digits, write_csv

from protoc import load

X, Y, X_TEST, _ = digits()
SCALINGS = {
    "standard": (X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)),
    "min-max": (X.min(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)),
}


def export(scaling):
    """W, B, Z and gamma in the Python trainer's shapes, and their answers by EdgeML's formula."""
    centre, scale = SCALINGS[scaling]
    rows = (X - centre) / scale
    w = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).Vh[:12].T
    b = np.array([(rows @ w)[label == Y].mean(axis=0) for label in range(10)]).T
    z, gamma = np.eye(10) - 0.05, 1 / b.std() / 3
    distances = (((X_TEST - centre) / scale @ w)[:, :, None] - b) ** 2
    answers = (np.exp(-(gamma**2) * distances.sum(axis=1)) @ z.T).argmax(axis=1)
    return {"W": w, "B": b, "Z": z, "gamma": np.array(gamma)}, answers


def import_and_compare(folder, answers):
    data = write_csv(folder / "train.csv", X, Y)
    result = succeed("import", folder, "--data", data, "-o", folder / "model.pt")
    assert result["agreement"] > 0.995 and result["accuracy"] > 0.8
    assert np.mean(load(folder / "model.pt").predict(X_TEST) == answers.astype(str)) > 0.995
    return result["scaling"]


@pytest.mark.parametrize("has_statistics", [True, False])
def test_python_export(tmp_path, has_statistics):
    arrays, answers = export("standard")
    if has_statistics:
        arrays["mean"], arrays["std"] = SCALINGS["standard"]
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    assert ("recomputed" in import_and_compare(tmp_path, answers)) != has_statistics


def test_cpp_export(tmp_path):
    arrays, answers = export("min-max")
    arrays |= {"W": arrays["W"].T, "minMaxParams": [X.min(axis=0), X.max(axis=0)]}
    for name, array in arrays.items():
        np.savetxt(tmp_path / name, np.atleast_2d(array), delimiter="\t", newline="\t\n")
    assert "minMaxParams" in import_and_compare(tmp_path, answers)


def test_no_input_is_overwritten(tmp_path):
    (tmp_path / "data").mkdir()
    table = write_csv(tmp_path / "data" / "train.csv", X, Y)
    arrays, _ = export("min-max")
    for name, array in (arrays | {"W": arrays["W"].T}).items():
        np.savetxt(tmp_path / name, np.atleast_2d(array))
    command = "import", tmp_path, "--data", table.parent, "-o"
    for path in (tmp_path / "W", table):
        protoc(*command, path).assert_failed(2, "would overwrite")
    for _ in range(2):  # A model that was saved beside the export is no part of it.
        succeed(*command, tmp_path / "model.pt")


def test_what_does_not_belong_together_is_refused(tmp_path):
    data = write_csv(tmp_path / "train.csv", X, Y)
    protoc("import", tmp_path, "--data", data).assert_failed(2, "not an EdgeML export")
    for name, array in export("standard")[0].items():
        np.save(tmp_path / name, array)
    narrow = write_csv(tmp_path / "narrow.csv", X[:, :9], Y)
    protoc("import", tmp_path, "--data", narrow).assert_failed(2, "takes 64 features")
    merged = write_csv(tmp_path / "merged.csv", X, Y // 2)
    protoc("import", tmp_path, "--data", merged).assert_failed(2, "10 classes")
    np.save(tmp_path / "B", np.zeros((3, 3)))
    protoc("import", tmp_path, "--data", data).assert_failed(2, "not one model")


def test_an_outlier_does_not_take_the_resolution(tmp_path):
    arrays, _ = export("standard")
    arrays["mean"], arrays["std"] = SCALINGS["standard"]
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    spoiled = X.copy()
    spoiled[0, 20] = 99_999
    np.save(tmp_path / "train.npy", np.column_stack([Y, spoiled]))
    succeed("import", tmp_path, "--data", tmp_path / "train.npy", "-o", tmp_path / "model.pt")
    assert load(tmp_path / "model.pt").scaling.exponents[20] >= 2
