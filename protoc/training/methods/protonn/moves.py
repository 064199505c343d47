"""The changes to a recipe that are worth a trial."""

from typing import Any

from protoc.training.methods.projected import (
    coarser_weights,
    fewer_features,
    finer_weights,
    is_heavy,
    more_features,
    round_width,
    widen,
)
from protoc.training.methods.protonn.costs import planned_weight_bytes
from protoc.training.methods.protonn.recipe import Recipe
from protoc.training.methods.protonn.shapes import Shapes
from protoc.training.search.changes import Change, Move, plus, times, to


def moves(shapes: Shapes, solver: str) -> list[Move]:
    """What to try, with the likeliest gains first."""
    relevance = (_add("relevance", 0.5, 1), _add("relevance", -0.5, 1))
    prototypes = (times("prototypes", 0.35), times("prototypes", 2))
    if solver == "alternating":
        return []
    if solver == "ridge":
        gamma = (times("gamma", 1.6, 0.4, 5), times("gamma", 1 / 1.6, 0.4, 5))
        penalty = (times("penalty", 5, 0.01, 40), times("penalty", 0.2, 0.01, 40))
        return [gamma, penalty, relevance, prototypes, (widen(0.5), widen(1.5))]

    variation: Move = (_add("variation", 0.16, 0.5),)
    if shapes.rows.are_selected:
        # Where a class falls into groups that lie far apart, any variation at all ruins it.
        variation = _add("variation", -0.35, 0.5), to(variation=0.0)
    noise = (times("noise", 1.6, 0.02, 1.5), times("noise", 1 / 1.6, 0.02, 1.5))
    warp = (times("warp", 1.5, 0, 0.15), times("warp", 0, 0))
    if shapes.settings.fixes_shape:
        return [warp if shapes.rows.side else relevance, variation, noise]
    width, bits_b = (widen(1.35), widen(0.7)), (_other_prototype_bits,)
    weights: list[Move] = [(coarser_weights, finer_weights), (fewer_features, more_features)]
    drastic = (_scattered_weights, _two_bit_prototypes)
    if shapes.rows.side:
        return [variation, noise, width, warp, *weights, bits_b, prototypes, drastic]
    if shapes.room.cycles:
        # The slowest row reads most of each prototype, so under a deadline width is dear.
        return [width[::-1], noise, variation, relevance, bits_b, *weights, prototypes]
    return [variation, relevance, noise, prototypes, width, bits_b, *weights, drastic]


def _add(name: str, step: float, most: float) -> Change:
    change = plus(name, step, most)
    return lambda recipe, shapes: change(recipe, shapes) if recipe.features > 1 else {}


def _scattered_weights(recipe: Recipe, shapes: Shapes) -> dict[str, Any]:
    """Spend W's bytes on single weights rather than on whole features."""
    n_features = shapes.rows.n_features
    density = 0.8 * planned_weight_bytes(recipe, n_features) / (recipe.width * n_features)
    if recipe.density_w < 1 or density > 0.2 or not is_heavy(recipe, shapes):
        return {}
    return {"features": n_features, "bits_w": 4, "density_w": round(density, 4)}


def _other_prototype_bits(recipe: Recipe, shapes: Shapes) -> dict[str, Any]:
    applies = shapes.rows.side or shapes.is_full(recipe)
    return {"bits_b": 7 if recipe.bits_b == 4 else 4} if applies else {}


def _two_bit_prototypes(recipe: Recipe, shapes: Shapes) -> dict[str, Any]:
    changes = {"bits_b": 2, "width": round_width(1.35 * recipe.width)}
    return changes if recipe.bits_b == 4 and shapes.is_full(recipe) else {}
