"""Classes are added and replaced without training, and stored rows are found again."""

from dataclasses import replace

import numpy as np
import pytest
from commands import protoc as run
from commands import succeed
from models import clustered_model, digits, digits_model, write_csv
from sklearn.neighbors import NearestCentroid, NearestNeighbors

import protoc
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.model.validate import validate
from protoc.quantizer import quantize

X, Y, OTHERS, THEIR_CLASSES = digits()
FEW = np.concatenate([np.flatnonzero(digit == Y)[:5] for digit in (8, 9)])


@pytest.fixture(scope="module")
def eight_digits():
    whole = digits_model()
    weights = whole.layers[0].weights * 2.0**whole.scaling.exponents
    return clustered_model(X[Y < 8], Y[Y < 8], weights, 6, 0.15, whole.scaling)


def accuracy(model, rows):
    return np.mean(model.predict(OTHERS[rows]) == THEIR_CLASSES[rows].astype(str))


def as_a_blend(model):
    return replace(model, vote=Vote(np.eye(8)[model.vote.ballots], 0.15))


def with_metrics(model):
    return replace(model, metrics=np.stack([np.eye(12, 16) * (1 + c / 50) for c in range(8)]))


def on_a_grid(model):
    points = (np.floor(model.prototypes.points / 4).clip(-8, 7) + 0.5) * 4
    return replace(model, prototypes=Prototypes(points, 4, 4.0))


@pytest.mark.parametrize("kind", [replace, as_a_blend, with_metrics, on_a_grid])
def test_new_classes_are_recognised_and_the_old_ones_kept(eight_digits, kind):
    before = kind(eight_digits)
    before = replace(before, limits=replace(before.limits, budget=quantize(before).model_bytes))
    after = before.enroll(X[FEW], Y[FEW])
    validate(after)
    assert after.labels == tuple("0123456789")
    assert np.array_equal(after.transform(OTHERS), before.transform(OTHERS))
    assert accuracy(after, THEIR_CLASSES >= 8) > 0.5
    assert accuracy(after, THEIR_CLASSES < 8) > accuracy(before, THEIR_CLASSES < 8) - 0.03
    assert quantize(after).is_faithful  # and within its budget, which was full


def test_a_replaced_class_keeps_its_index_and_loses_its_prototypes(eight_digits):
    after = eight_digits.enroll(X[Y == 9], np.full(np.sum(Y == 9), "3"))
    assert after.labels == eight_digits.labels
    assert len(after.prototypes.points) == len(eight_digits.prototypes.points)
    assert np.mean(after.predict(OTHERS[THEIR_CLASSES == 9]) == "3") > 0.92
    assert np.mean(after.scores(after.sample.x).argmax(axis=1) == after.sample.classes) > 0.97


@pytest.mark.parametrize("how", ["only", "retrieval"])
def test_dropped_classes_are_named(eight_digits, how, tmp_path):
    with pytest.warns(UserWarning, match='no longer has "0", "1", .*"7"'):
        eight_digits.enroll(X[FEW], Y[FEW], **{how: True})
    eight_digits.save(tmp_path / "model.pt")
    files = tmp_path / "model.pt", write_csv(tmp_path / "new.csv", X[FEW], Y[FEW])
    assert 'no longer has "0"' in run("enroll", *files, f"--{how}", "-o", tmp_path / "new.pt").err


@pytest.mark.filterwarnings("error")
def test_a_class_that_is_crowded_out_is_named_and_no_other(eight_digits):
    eight_digits.enroll(X[FEW], Y[FEW])
    with pytest.warns(UserWarning, match='most rows of "3"\\.'):
        eight_digits.enroll(X[Y == 3], ["three"] * np.sum(Y == 3), per_class=100)


def test_a_class_that_the_kept_rows_lack_outlives_a_blend(eight_digits):
    sample = eight_digits.sample
    rows = eight_digits.scores(sample.x).argmax(axis=1) != 6
    sample = Sample.draw(sample.x[rows], sample.classes[rows], held_out=False)
    after = replace(as_a_blend(eight_digits), sample=sample).enroll(X[FEW], Y[FEW])
    assert accuracy(after, THEIR_CLASSES == 6) > 0.9


def test_one_row_can_win_a_plain_vote(eight_digits):
    plain = replace(eight_digits, vote=Vote(eight_digits.vote.ballots, 0.0, neighbors=5))
    assert plain.enroll(X[FEW[:1]], ["eight"]).predict(X[FEW[:1]]) == ["eight"]


@pytest.mark.filterwarnings("ignore:The new model no longer")
def test_one_prototype_for_each_class_is_scikit_learns_centroid(eight_digits):
    after = eight_digits.enroll(X[FEW], Y[FEW], only=True, per_class=1)
    centroids = NearestCentroid().fit(eight_digits.transform(X[FEW]), Y[FEW]).centroids_
    assert after.labels == ("8", "9")
    assert np.allclose(after.prototypes.points, centroids)


def test_the_command_says_what_changed_and_learns_from_the_training_part(eight_digits, tmp_path):
    eight_digits.save(tmp_path / "model.pt")
    rows = np.append(FEW, np.argmax(Y == 0))
    np.savez(tmp_path / "few.npz", x_train=X[rows], y_train=Y[rows], x_test=X[:9], y_test=Y[:9])
    said = succeed("enroll", tmp_path / "model.pt", tmp_path / "few.npz", "-o", tmp_path / "new.pt")
    assert (said["added"], said["replaced"], said["dropped"]) == (["8", "9"], ["0"], [])
    assert said["prototypes"] == 7 * 6 + 11
    assert 0.9 < said["other_classes_accuracy"] <= said["other_classes_accuracy_before"] + 0.01
    assert protoc.load(tmp_path / "new.pt").labels[-1] == "9"

    options = "--board", "uno", "--no-build", "-o", tmp_path / "build"
    compiled = succeed("compile", tmp_path / "new.pt", *options)
    inspected = [succeed("inspect", tmp_path / name) for name in ("new.pt", "build")]
    assert {one["model_bytes"] for one in (compiled, *inspected)} == {said["model_bytes"]}


def test_unlabelled_rows_are_found_by_their_numbers(eight_digits, tmp_path):
    eight_digits.save(tmp_path / "model.pt")
    arguments = "enroll", tmp_path / "model.pt", write_csv(tmp_path / "rows.csv", X[:300])
    run(*arguments, "-o", tmp_path / "new.pt").assert_failed(2, "no labels", "--retrieval")
    assert "Stored 300 rows" in run(*arguments, "-o", tmp_path / "new.pt", "--retrieval").out

    model = protoc.load(tmp_path / "new.pt")
    found = model.nearest(OTHERS, 3)
    distances, rows = (
        NearestNeighbors().fit(model.transform(X[:300])).kneighbors(model.transform(OTHERS), 3)
    )
    assert np.array_equal(found.rows, rows) and np.allclose(found.distances, distances**2)

    build = protoc.compile(model, "generic", tmp_path / "build")
    assert np.array_equal(build.nearest(X[:300]).rows[:, 0], np.arange(300))
    assert np.mean(build.nearest(OTHERS).rows == rows[:, :1]) > 0.93
    packed = protoc.compile(model, "generic", tmp_path / "build", budget="2kB")
    assert packed.manifest["nearest_agreement"] < build.manifest["nearest_agreement"] - 0.05


def test_a_model_that_cannot_be_compiled_can_still_be_inspected(eight_digits, tmp_path):
    points = eight_digits.prototypes.points
    too_far = Prototypes(points, row_numbers=np.arange(len(points)) + 70_000)
    replace(eight_digits, prototypes=too_far).save(tmp_path / "model.pt")
    assert succeed("inspect", tmp_path / "model.pt")["prototypes"] == len(points)


def test_labelled_rows_keep_their_numbers_though_the_chip_sorts_them(eight_digits, tmp_path):
    model = eight_digits.enroll(X[:200], Y[:200], retrieval=True)
    build = protoc.compile(model, "generic", tmp_path / "build")
    assert np.array_equal(build.nearest(X[:200], 2).rows[:, 0], np.arange(200))
    assert np.array_equal(build.predict(X[:200]), Y[:200].astype(str))
