from dataclasses import replace

import numpy as np
import pytest
from models import clustered_model, digits, digits_model

from protoc.backends import Inputs, LayerOutline, Outline, backend_for
from protoc.backends.avr import cycles
from protoc.model.layers import Linear
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling
from protoc.program import simulator
from protoc.quantizer import pack_down, quantize
from protoc.quantizer.lower import lower
from protoc.support.errors import CheckFailed
from protoc.support.limits import Limits

_, _, X_TEST, Y_TEST = digits()
UNO = backend_for("uno")


def agreement(model, program, x=X_TEST):
    return np.mean(model.scores(x).argmax(axis=1) == simulator.predict(program, x))


def with_scores(model):
    """The same model, with a row of scores for each prototype."""
    noise = np.random.default_rng(0).normal(0, 0.03, (len(model.vote.ballots), 10))
    return replace(model, vote=Vote(np.eye(10)[model.vote.ballots] + noise, model.vote.gamma))


@pytest.mark.parametrize("model", [digits_model(), with_scores(digits_model())])
def test_integers_answer_as_floats_do(model):
    quantized = quantize(model)
    assert quantized.is_faithful and quantized.widened == ()
    assert agreement(model, quantized.program) >= 0.99


@pytest.mark.parametrize("parts", [["inputs"], ["weights"], ["prototypes"], ["vote"]])
def test_each_part_can_be_widened_alone(parts):
    for model in (digits_model(), with_scores(digits_model())):
        assert agreement(model, lower(model, parts)) >= 0.99


def test_the_grids_that_a_model_was_trained_for_are_kept():
    model = digits_model()
    [layer], points = model.layers, model.prototypes.points
    steps = np.abs(layer.weights).max(axis=1) / 7
    codes, step = np.round(layer.weights / steps[:, None]), np.abs(points).max() / 8
    point_codes = np.floor(points / step).clip(-8, 7)
    model = replace(
        model,
        layers=(Linear(codes * steps[:, None], layer.bias, 4, steps),),
        prototypes=Prototypes((point_codes + 0.5) * step, 4, step),
    )
    program = lower(model)
    matrix = program.layers[0].matrix
    assert (matrix.bits, program.search.bits) == (4, 4)
    assert sorted(matrix.values.tolist()) == sorted(codes.tolist())
    assert sorted(program.search.points.T.tolist()) == sorted((8 * point_codes.T + 64).tolist())
    assert agreement(model, program) >= 0.99
    outline = Outline(Inputs(model.scaling), (LayerOutline(64, 16, 4),), 60, 10, prototype_bits=4)
    planned = UNO.plan(outline).model_bytes
    assert planned - 100 <= UNO.model_bytes(quantize(model, Limits(planned)).program) <= planned


def test_sparse_weights_stay_sparse_and_take_less_room():
    dense = digits_model()
    [layer] = dense.layers
    kept = np.abs(layer.weights) > np.quantile(np.abs(layer.weights), 0.8)
    sparse = replace(dense, layers=(replace(layer, weights=layer.weights * kept),))
    program = quantize(sparse).program
    assert program.layers[0].matrix.layout.startswith("sparse")
    assert np.count_nonzero(program.layers[0].matrix.values) <= kept.sum()
    assert UNO.model_bytes(program) < UNO.model_bytes(quantize(dense).program) - 400


def test_sparse_prototypes_are_stored_so_when_the_budget_needs_it():
    model = digits_model(per_class=20)
    points = model.prototypes.points
    points = points * (np.abs(points) > np.quantile(np.abs(points), 0.7))
    model = replace(model, prototypes=Prototypes(points))
    roomy = quantize(model).program
    tight = quantize(model, Limits(UNO.model_bytes(roomy) - 1000)).program
    assert tight.search.sparse and not roomy.search.sparse
    assert agreement(model, tight) >= 0.98


def small_difference_model():
    """The class lies in a difference between two readings that is 1/500 of their range."""
    rng = np.random.default_rng(0)
    y, common = rng.integers(0, 2, 600), rng.uniform(0, 1000, 600)
    x = np.column_stack([common, common + 2 * y + rng.normal(0, 0.2, 600)]).astype(np.float32)
    return clustered_model(x, y, np.array([[1.0, -1.0]]), 1, 1.0)


def test_what_loses_accuracy_is_widened():
    model = small_difference_model()
    assert agreement(model, lower(model), model.sample.x) < 0.9
    quantized = quantize(model)
    assert quantized.widened == ("inputs",) and quantized.integer_accuracy > 0.995


def test_a_loss_that_cannot_be_mended_within_the_budget_is_reported():
    y = np.arange(200).repeat(3)
    x = (y + np.tile([-0.1, 0, 0.1], 200)).astype(np.float32)[:, None]
    model = clustered_model(x, y, np.ones((1, 1)), 1, 3.0)
    assert "prototypes" in quantize(model).widened
    tight = quantize(model, Limits(budget=500))
    assert not tight.is_faithful and tight.model_bytes <= 500


def test_logarithmic_features_follow_the_float_model():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 600)
    x = np.exp(rng.normal(2 * y[:, None], 0.5, (600, 3))).astype(np.float32)
    scaling = Scaling(np.full(3, 6), np.zeros(3, int), np.array([True, True, False]))
    model = clustered_model(x, y, np.diag([64.0, 64, 1]), 2, 0.05, scaling)
    assert agreement(model, quantize(model).program, x) >= 0.99


def test_a_model_that_sees_nothing_still_compiles():
    model = digits_model()
    blind = replace(model, layers=(Linear(np.zeros((16, 64)), np.zeros(16)),))
    assert agreement(blind, quantize(blind).program) == 1


def crowded_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, (3000, 3)).astype(np.float32)
    return x, (np.sin(x / 12).sum(axis=1) > 0).astype(int)


def crowded_model():
    """Many prototypes in few dimensions."""
    x, y = crowded_rows()
    model = clustered_model(x[:20], y[:20], np.eye(3), 1, 1.0, Scaling.covering([0] * 3, [100] * 3))
    return replace(
        model,
        prototypes=Prototypes(model.transform(x[:2000])),
        vote=Vote(y[:2000], 1.0, neighbors=1),
        sample=Sample.draw(x[2000:], y[2000:], held_out=True),
    )


def test_a_tree_is_grown_where_it_pays_and_changes_no_answer():
    model = crowded_model()
    quantized = quantize(model)
    program, plain = quantized.program, lower(model, quantized.widened)
    assert program.search.tree.sizes.max() > 5
    rows = model.sample.x[:200]
    assert (
        cycles.predict_cycles(program, rows).mean() < cycles.predict_cycles(plain, rows).mean() / 2
    )
    assert np.array_equal(simulator.predict(program, rows), simulator.predict(plain, rows))


def test_without_a_budget_to_pack_to_an_oversized_model_is_refused():
    with pytest.raises(CheckFailed, match="budget is 1,000 B"):
        quantize(digits_model(), Limits(1000))


@pytest.mark.parametrize("model", [digits_model(), with_scores(digits_model())])
def test_packing_down_to_half_costs_little_and_says_what(model):
    packed = pack_down(model, Limits(1024))
    assert packed.model_bytes <= 1024 < packed.packed.from_bytes / 2
    assert packed.packed.changes
    before = np.mean(model.scores(X_TEST).argmax(axis=1) == Y_TEST)
    assert np.mean(simulator.predict(packed.program, X_TEST) == Y_TEST) > before - 0.018


def test_an_impossible_budget_is_refused_with_one_that_works():
    model = digits_model(width=4, per_class=2)
    with pytest.raises(CheckFailed, match="smallest possible") as refusal:
        pack_down(model, Limits(10))
    least = refusal.value.details["smallest_budget"]
    assert UNO.model_bytes(pack_down(model, Limits(least)).program) <= least
    with pytest.raises(CheckFailed):
        pack_down(model, Limits(least - 1))
