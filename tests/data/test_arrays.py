"""Arrays and DataFrames get the warnings and the refusals that files do."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from commands import protoc, succeed

from protoc import KNN, ProtocError, compile

CLASSES = np.arange(40) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(CLASSES[:, None] * 5, size=(40, 2)))
X.columns, Y = ["acc_x", "acc_y"], np.array(["up", "down"])[CLASSES]


@pytest.fixture(scope="module")
def fitted():
    with warnings.catch_warnings(action="error"):
        return KNN(neighbors=1).fit(X, Y)


@pytest.fixture(scope="module")
def build(fitted, tmp_path_factory):
    return compile(fitted, "uno", tmp_path_factory.mktemp("arrays"), learn=2, build=False)


def test_ids_and_labels_that_are_nearly_the_same_are_pointed_out():
    with pytest.warns(UserWarning) as told:
        knn = KNN(neighbors=1).fit(X.assign(sample_id=CLASSES + 7), ["Up", "Up", *Y[2:]])
    assert [str(one.message) for one in told] == list(knn.warnings_[:2])
    assert '"sample_id" looks like an id' in knn.warnings_[0]
    assert '"Up" and "up"' in knn.warnings_[1]
    assert {one.filename for one in told} == {__file__}
    with pytest.warns(UserWarning, match="Feature 3 only rises"):
        KNN(neighbors=1).fit(np.c_[X, np.arange(40)], Y)


def test_another_unit_gets_a_warning(fitted, build):
    model = fitted.model_
    for use in (
        *(fitted.predict, model.predict, model.nearest, build.predict, build.classify),
        lambda x: model.enroll(x, Y),
        lambda x: build.teach(x, Y, offline=True),
    ):
        with warnings.catch_warnings(action="error"):
            use(X)
        with pytest.warns(UserWarning, match='"acc_x" runs from .* far outside') as told:
            use(X * 1000)
        assert told[0].filename == __file__
    with pytest.warns(UserWarning, match=r"x\[0, 1\] is nan"):
        build.predict([[1, np.nan]])


def test_columns_are_matched_by_name(fitted):
    moved = pd.DataFrame({"note": "a", "Acc Y": X["acc_y"] - 5, "ACC_X": X["acc_x"]})
    assert np.array_equal(fitted.model_.transform(moved), fitted.transform(X - [0, 5]))


def test_the_cure_for_a_single_row_works(fitted):
    with pytest.raises(ProtocError, match=re.escape("Give numpy.reshape(x, (1, -1)).")):
        fitted.model_.predict(X.iloc[1])
    assert fitted.model_.predict(np.reshape(X.iloc[1], (1, -1))).tolist() == ["down"]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, ""])
def test_a_missing_label_is_no_class(fitted, missing):
    with pytest.raises(ProtocError, match="row 1 has no label"):
        fitted.model_.enroll(X[:2], pd.Series(["None", missing], dtype=object))


def test_a_counter_of_any_name_and_a_test_file_in_another_order(tmp_path):
    table, train, test = X.assign(Zeile=range(40)), tmp_path / "train.csv", tmp_path / "test.csv"
    table.insert(0, "kind", Y)
    table.to_csv(train, index=False)
    table.iloc[:, ::-1].to_csv(test, index=False)
    options = "--label", 1, "--method", "knn", "--neighbors", 1, "-o", tmp_path / "model.pt"
    assert '"Zeile" only rises' in protoc("train", train, *options).err
    trained = succeed("train", train, *options, "--ignore", "Zeile", "--test", test)
    assert (trained["test_accuracy"], trained["warnings"]) == (1, [])
