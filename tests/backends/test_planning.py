"""The costs that are planned for an outline, against those of the program that it becomes."""

from dataclasses import replace

import numpy as np
import pytest
from models import digits, digits_model
from networks import conv, dense, network_model
from quantizer.test_networks import numbered, with_metrics
from quantizer.test_quantizer import with_scores

from protoc.backends import Inputs, LayerOutline, Outline, backend_for
from protoc.model.layers import Conv, Linear, UnitLength
from protoc.model.parts import Vote
from protoc.quantizer import quantize
from protoc.quantizer.hidden import weights_of

UNO = backend_for("uno")
MODELS = {
    "projection": lambda: digits_model(),
    "blend": lambda: with_scores(digits_model()),
    "numbered rows": lambda: numbered(network_model(vote=Vote(None, 0.0, 5, inverse=True))),
    "class metrics": lambda: square(with_metrics(network_model(vote=Vote(None, 0.0, 3)))),
    "convolution": lambda: network_model(conv(8, 3, 2), dense(40, bits=4), vote=Vote(None, 0.0, 1)),
    "unit length": lambda: network_model(dense(30), unit_length=True, vote=Vote(None, 0.0, 1)),
}


def square(model):
    return replace(model, metrics=np.concatenate([model.metrics, model.metrics[:, :2] / 2], axis=1))


def outline_of(model):
    def layer_outline(layer):
        weights = weights_of(layer)
        outputs, inputs = weights.weights.shape
        return LayerOutline(inputs, outputs, weights.bits or 8, getattr(layer, "patches", None))

    vote = model.vote
    kind = "inverse" if vote.inverse else "gaussian" if vote.gamma else "plain"
    return Outline(
        Inputs(model.scaling, None, float(np.mean(model.scaling(model.sample.x) >= 0.5))),
        tuple(layer_outline(one) for one in model.layers if isinstance(one, Linear | Conv)),
        len(model.prototypes.points),
        len(model.labels),
        vote="blend" if vote.ballots.ndim == 2 else kind,
        neighbors=vote.neighbors,
        unit_length=isinstance(model.layers[-1], UnitLength),
        class_metrics=model.metrics is not None,
        row_numbers=model.prototypes.row_numbers is not None,
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_model_fits_the_bytes_planned_for_it_and_takes_about_the_cycles(name):
    model = MODELS[name]()
    planned = UNO.plan(outline_of(model))
    program = quantize(model, replace(model.limits, budget=planned.model_bytes)).program
    real = UNO.costs(program, digits()[2][:200])
    assert planned.model_bytes - 120 <= real.model_bytes
    assert real.needed_ram_bytes <= planned.needed_ram_bytes <= real.needed_ram_bytes + 120
    assert planned.encode_cycles == pytest.approx(real.encode_cycles, rel=0.1)
    assert 0.95 * real.cycles_mean <= planned.cycles_mean <= 1.45 * real.cycles_mean
    assert 0.95 * real.deadline_cycles <= planned.deadline_cycles <= 1.55 * real.deadline_cycles


@pytest.mark.parametrize("bits", [8, 4, 2])
@pytest.mark.parametrize("density", [0.03, 0.1, 0.3, 1])
def test_weights_anywhere_fit_the_bytes_planned_for_their_density(bits, density):
    mask = np.random.default_rng(0).permutation(16 * 400).reshape(16, 400) < density * 16 * 400
    planned = UNO.planned_weight_bytes(LayerOutline(400, 16, bits, density=density))
    assert 0.8 * planned <= UNO.weight_bytes(mask, bits) <= planned


@pytest.mark.parametrize("name", ["projection", "blend", "class metrics"])
def test_costs_rise_with_the_prototypes_so_that_they_can_be_bisected(name):
    outline = outline_of(MODELS[name]())
    plans = [UNO.plan(replace(outline, prototypes=count)) for count in range(300)]
    for field in ("model_bytes", "needed_ram_bytes", "deadline_cycles"):
        figures = np.array([getattr(plan, field) for plan in plans])
        # A blend gains a little speed where it becomes large enough to be unrolled.
        least = -0.01 * figures[1:] if (name, field) == ("blend", "deadline_cycles") else 0
        assert (np.diff(figures) >= least).all(), field
