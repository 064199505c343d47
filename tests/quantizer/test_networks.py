"""Networks, class metrics and fixed votes keep the float model's answers and distances."""

from dataclasses import replace

import numpy as np
import pytest
from models import digits
from networks import conv, dense, network_model, pool
from sklearn.neighbors import KNeighborsClassifier

from protoc.backends import backend_for
from protoc.backends.avr.routes.ball_tree import BallTree
from protoc.backends.portable.network import filters_of
from protoc.model.layers import UnitLength
from protoc.model.parts import Vote
from protoc.model.validate import validate as validate_model
from protoc.program import simulator
from protoc.quantizer import pack_down, quantize
from protoc.quantizer.frame import reorient
from protoc.quantizer.hidden import weights_of
from protoc.quantizer.lower import lower
from protoc.quantizer.pack.cuts import CUTS
from protoc.support.errors import CheckFailed, InputError
from protoc.support.limits import Limits

X, UNO = digits()[2], backend_for("uno")


def with_metrics(model):
    metrics = np.eye(10)[:8] + np.random.default_rng(0).normal(0, 0.15, (10, 8, 10))
    return replace(model, metrics=metrics)


def rectified(model):
    model = replace(model, layers=(replace(model.layers[0], relu=True),))
    points = model.transform(digits()[0][:300])
    return replace(model, prototypes=replace(model.prototypes, points=points))


MODELS = {
    "wide mlp": lambda: network_model(dense(300)),
    "signed": lambda: network_model(conv(6, 3, relu=False), conv(9, 3, 2, padding=1, fill=-0.5)),
    "pools": lambda: network_model(conv(8, 3, padding=1), pool(False), conv(30, 2), pool(True)),
    "grids": lambda: network_model(conv(8, 3, bits=2, ceiling=2.0), dense(40, bits=4), bits=4),
    "unit length": lambda: network_model(unit_length=True),
    "unit length on a grid": lambda: network_model(dense(50), unit_length=True, bits=4),
    "rectified embedding": lambda: rectified(network_model()),
    "metrics": lambda: with_metrics(network_model()),
    "plain vote": lambda: network_model(vote=Vote(None, 0.0, 5)),
    "inverse vote": lambda: network_model(vote=Vote(None, 0.0, 9, inverse=True)),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_program_answers_and_measures_as_the_float_model_does(name):
    model = MODELS[name]()
    program = lower(model, n_probes=50)
    UNO.validate(program)
    assert np.mean(simulator.predict(program, X) == model.scores(X).argmax(axis=1)) >= 0.985
    _, near = simulator.retrieve(program, X, 1)
    lengths = np.sqrt(model.distances(model.transform(X)).min(axis=1)) / program.search.unit
    # Rounding both ends of a distance to whole coordinates alone gives an error of 0.33.
    assert np.abs(np.sqrt(near[:, 0]) - lengths).mean() < 0.5


@pytest.mark.parametrize(
    ("name", "bits"), [("grids", [2, 4, 4]), ("unit length on a grid", [8, 4])]
)
def test_recorded_grids_are_kept(name, bits):
    model = MODELS[name]()
    ops = lower(model, n_probes=50).layers[: len(bits)]
    assert [filters_of(op).matrix.bits for op in ops] == bits
    for op, layer in zip(ops, map(weights_of, model.layers), strict=False):
        if layer.bits:  # The last layer's rows come in another order.
            levels = np.round(layer.weights / layer.steps[:, None])
            assert sorted(filters_of(op).matrix.values.tolist()) == sorted(levels.tolist())


@pytest.mark.parametrize("vote", [Vote(None, 0.0, 5), Vote(None, 0.0, 5, inverse=True)])
def test_fixed_votes_score_as_scikit_learn_does(vote):
    program = lower(network_model(vote=vote), n_probes=50)
    trace = simulator.trace(program, X)
    classes = np.searchsorted(program.vote.class_ends, np.arange(300), side="right")
    peer = KNeighborsClassifier(5, weights="distance" if vote.inverse else "uniform")
    _, near = simulator.retrieve(program, X, 6)
    untied = near[:, 4] < near[:, 5]
    expected = peer.fit(program.search.points, classes).predict_proba(trace.points[untied])
    shares = trace.scores / trace.scores.sum(axis=1, keepdims=True)
    assert shares[untied] == pytest.approx(expected, abs=0.01)


def test_a_fixed_vote_gives_up_no_neighbours_to_meet_a_budget():
    model = network_model(vote=Vote(None, 0.0, 9))
    with pytest.raises(CheckFailed, match="budget"):
        quantize(model, Limits(UNO.model_bytes(UNO.smallest(lower(model))) - 1))


def test_a_short_vector_reaches_unit_length_as_precisely_as_a_long_one():
    op = lower(MODELS["unit length"](), n_probes=50).layers[-1]
    rng = np.random.default_rng(0)
    vectors = rng.integers(-2047, 2048, (500, 10)) >> rng.integers(0, 12, (500, 1))
    vectors[0] = 0
    exact = (UnitLength()(vectors) * op.radius + op.origin) / 2**op.shift - 0.5
    assert np.abs(simulator.embed((op,), vectors) - exact.clip(0, 127)).max() < 0.53


def numbered(model, first=1000):
    return replace(model, prototypes=replace(model.prototypes, row_numbers=first + np.arange(300)))


def test_stored_rows_retrieve_their_own_numbers_in_every_order_of_search():
    program = lower(numbered(network_model()), n_probes=50)
    stored = digits()[0][:300]
    points = simulator.trace(program, X[:50]).points
    searches = [program.search, *BallTree().candidates(program.search, program.vote, points)]
    assert len(searches) > 1
    for search in searches:
        rows, _ = simulator.retrieve(replace(program, search=search), stored, 1)
        assert rows[:, 0].tolist() == list(range(1000, 1300))


def test_row_numbers_past_16_bits_are_refused():
    with pytest.raises(InputError, match="row number 65,599"):
        quantize(numbered(network_model(), first=65_300))


@pytest.mark.parametrize(
    ("name", "floor"), [("pools", 0.81), ("unit length", 0.965), ("metrics", 0.91)]
)
def test_every_cut_gives_a_valid_model_that_mostly_agrees(name, floor):
    model = reorient(numbered(MODELS[name]()))
    answers = model.scores(X).argmax(axis=1)
    smaller = [candidate for cut in CUTS for candidate in cut(model)]
    assert len(smaller) >= 5
    for candidate in smaller:
        validate_model(candidate)
        assert np.mean(candidate.scores(X).argmax(axis=1) == answers) > floor


def test_a_network_packs_down_to_its_budget():
    model = network_model(conv(8, 3, 2), dense(40))
    model = replace(model, sample=model.sample.head(200))
    budget = UNO.model_bytes(lower(model, n_probes=50)) * 2 // 3
    packed = pack_down(model, Limits(budget))
    assert packed.model_bytes <= budget
    assert np.mean(simulator.predict(packed.program, X) == model.scores(X).argmax(axis=1)) > 0.9
