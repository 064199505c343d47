"""Networks, class metrics and fixed votes keep the float model's answers and distances."""

from dataclasses import replace

import numpy as np
import pytest
from models import digits
from networks import conv, dense, network_model, pool

from protoc.model.parts import Vote
from protoc.program import simulator
from protoc.program.validate import validate
from protoc.quantizer.lower import lower

X = digits()[2]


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
    validate(program)
    assert np.mean(simulator.predict(program, X) == model.scores(X).argmax(axis=1)) >= 0.985
    _, near = simulator.retrieve(program, X, 1)
    lengths = np.sqrt(model.distances(model.transform(X)).min(axis=1)) / program.search.unit
    # Rounding both ends of a distance to whole coordinates alone gives an error of 0.33.
    assert np.abs(np.sqrt(near[:, 0]) - lengths).mean() < 0.5
