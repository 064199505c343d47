import numpy as np
import pytest

from protoc.program import simulator
from protoc.quantizer import quantize
from protoc.training.parts.devices import one_thread
from protoc.training.recipe import Recipe
from protoc.training.settings import SOLVERS
from training.support import accuracy, digits, method_for, task_of

TRAIN, TEST = digits()
TASK = task_of(TRAIN)
PROTONN = method_for("protonn", TASK)


def fitted(solver="joint", seed=0, **settings):
    noise = 0.3 if solver == "joint" else 0
    steps = 900 if solver == "alternating" else 300
    recipe = {"width": 16, "prototypes": 40, "features": 64, "noise": noise, "steps": steps}
    with one_thread():
        recipe = Recipe(solver=solver, **recipe | settings)
        return TASK.model(PROTONN.solve(TASK.rows, recipe, seed, lambda done: None))


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_learns_and_depends_only_on_its_seed(solver):
    assert accuracy(fitted(solver), TEST) > 0.96
    first, again, other = (fitted(solver, seed, steps=50).scores(TEST.x) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("solver", SOLVERS)
def test_caps_on_non_zeros_hold(solver):
    model = fitted(solver, density_w=0.2, density_b=0.7, density_z=0.3)
    ballots = model.vote.ballots
    z = np.eye(10)[ballots] if ballots.ndim == 1 else ballots
    assert np.mean(model.layers[0].weights != 0) <= 0.2
    assert np.mean(model.prototypes.points != 0) <= 0.7
    assert np.mean(z != 0) <= 0.3
    assert accuracy(model, TEST) > (0.83 if solver == "ridge" else 0.96)


def test_a_sparse_w_stays_sparse_and_smaller_in_the_program():
    sparse, dense = (quantize(fitted(density_w=share)).program for share in (0.2, 1))
    assert np.mean(sparse.layers[0].matrix.values != 0) <= 0.2
    assert TASK.rows.backend.model_bytes(sparse) < TASK.rows.backend.model_bytes(dense) - 400


def test_whole_features_are_dropped():
    model = fitted(features=24)
    assert 18 <= model.layers[0].weights.any(axis=0).sum() <= 24
    assert accuracy(model, TEST) > 0.955


@pytest.mark.parametrize(("bits_w", "bits_b", "least"), [(8, 7, 0.96), (4, 4, 0.95), (2, 2, 0.88)])
def test_training_ends_on_the_grid_that_the_program_keeps(bits_w, bits_b, least):
    model = fitted(bits_w=bits_w, bits_b=bits_b)
    layer, prototypes = model.layers[0], model.prototypes
    weights, points = layer.weights / layer.steps[:, None], prototypes.points / prototypes.step
    for counts, bits in ((weights, bits_w), (points - 0.5, bits_b)):
        assert counts == pytest.approx(counts.round(), abs=1e-6)
        assert -(2 ** (bits - 1)) <= counts.round().min() <= counts.round().max() < 2 ** (bits - 1)

    program = quantize(model).program
    assert (program.layers[0].matrix.bits, program.search.bits) == (bits_w, bits_b + (bits_b == 7))
    assert np.mean(simulator.predict(program, TEST.x) == TEST.classes(model.labels)) > least


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_given_gamma_is_the_models(solver):
    model = fitted(solver, gamma=0.8)
    assert model.vote.gamma == 0.8
    assert accuracy(model, TEST) > 0.96
