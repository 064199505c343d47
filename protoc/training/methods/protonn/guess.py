"""The recipe that a search starts from, guessed from the size of the data and of the room."""

import math
from dataclasses import replace

import numpy as np

from protoc.support.limits import KB
from protoc.training.methods.projected import round_width
from protoc.training.methods.protonn.recipe import Recipe
from protoc.training.methods.protonn.ridge import DEFAULT_GAMMA
from protoc.training.methods.protonn.shapes import Shapes
from protoc.training.parts.rows import Rows
from protoc.training.settings import Settings

WEIGHT_SHARE = 0.55
# With fewer prototypes than this, twice as many coarse ones do better than fine ones.
FINE_PROTOTYPES_FROM = 400
# The other solvers learn less in each dimension.
WIDTH_FACTORS = {"joint": 1, "ridge": 1.35, "alternating": 2}
FIRST_WARP, FIRST_RELEVANCE = 0.06, 0.5
# Windows overlap, and a log has few people in it, so its rows say less than their number suggests.
WINDOW_NOISE, WINDOW_ROOM = 0.45, 2.7


def first_guess(shapes: Shapes, solver: str) -> Recipe | None:
    """W shrinks until it leaves room for enough prototypes. None if nothing fits at all."""
    cramped = []
    size = float(shapes.room.budget)
    while size > 8:
        if recipe := shapes.fill(_recipe_for(size, shapes, solver)):
            if _is_balanced(recipe, shapes):
                return recipe
            cramped.append(recipe)
        size *= 0.85
    if not cramped:
        return shapes.fill(shapes.smallest_for(solver))
    return max(cramped, key=lambda one: one.width * one.features * math.sqrt(one.prototypes))


def rival_guess(shapes: Shapes) -> Recipe | None:
    """A ridge recipe, if the choice of solver is open. It cannot learn from warps or variation."""
    is_open = not shapes.settings.beyond(["embedding"])
    is_augmented = shapes.rows.side or (shapes.rows.are_selected and not shapes.rows.are_varied)
    return first_guess(shapes, "ridge") if is_open and not is_augmented else None


def _recipe_for(size: float, shapes: Shapes, solver: str) -> Recipe:
    """A recipe whose W suits a model of `size` bytes."""
    rows, live = shapes.rows, _live_features(shapes.rows)
    # Selected features all matter, and their few prototypes leave the bytes for a wider W.
    are_selected = rows.are_selected and not (solver == "ridge" and rows.are_varied)
    roomier = WINDOW_ROOM if are_selected else 1
    width = shapes.settings.width or _width(roomier * size, live, solver)
    recipe = Recipe(solver, width, shapes.ample_prototypes(solver), rows.n_features)
    if solver == "alternating":
        return replace(recipe, prototypes=min(recipe.prototypes, 10 * rows.n_classes))

    bits_w, affordable = _weight_bits(size, width, live, shapes.settings)
    features = rows.n_varying
    if affordable < features and not shapes.settings.density_w:
        features = min(affordable, live)
    relevance = 0.0 if are_selected else FIRST_RELEVANCE
    recipe = replace(recipe, bits_w=bits_w, features=features, relevance=relevance)
    if solver == "ridge":
        return replace(recipe, gamma=DEFAULT_GAMMA)

    recipe = replace(
        recipe,
        noise=WINDOW_NOISE if rows.are_selected else _noise(rows, live),
        warp=FIRST_WARP if rows.side else 0.0,
        relevance=0.0 if rows.alike else relevance,
        variation=rows.first_variation,
    )
    return replace(recipe, bits_b=_prototype_bits(recipe, shapes))


def _live_features(rows: Rows) -> int:
    """How many features vary. Of many in one unit, the faintest do not count."""
    variances = np.sort(rows.deviation.astype(float)) ** 2
    faint = 0.02 * variances.sum() if rows.alike and len(variances) > 32 else 0
    return max(int(np.sum(np.cumsum(variances) > faint)), 1)


def _width(size: float, live: int, solver: str) -> int:
    """16 dimensions at 2 kB, 24 at 8 kB and 32 at 24 kB, if there are that many features."""
    widest = min(16 * (size / (2 * KB)) ** (0.3 if size > 2 * KB else 0.5), 64)
    # The joint solver can use a spare dimension as a bias for each prototype.
    spare = (live % 2 or 2 * (live < 8)) if solver == "joint" else 0
    return min(round_width(widest * WIDTH_FACTORS[solver]), live + spare)


def _weight_bits(size: float, width: int, live: int, fixed: Settings) -> tuple[int, int]:
    """W's bits, and how many features it can then afford."""
    share = 1 if fixed.fixes_shape else WEIGHT_SHARE
    affordable = {bits: int(share * size * 8 / bits / width) for bits in (8, 4, 2)}
    if fixed.bits_w:
        bits = fixed.bits_w
    elif fixed.density_w:
        bits = 8 if affordable[8] >= 4 * live * fixed.density_w else 4
    elif affordable[8] >= live * (1 if fixed.fixes_shape else 2):
        bits = 8
    else:
        bits = 4 if affordable[4] >= 0.7 * live or size < KB else 2
    return bits, affordable[bits]


def _prototype_bits(recipe: Recipe, shapes: Shapes) -> int:
    fine, coarse = (shapes.fill(replace(recipe, bits_b=bits)) for bits in (7, 4))
    if not (fine and coarse):
        return 4
    return 7 if fine.prototypes >= min(FINE_PROTOTYPES_FROM, 0.7 * coarse.prototypes) else 4


def _noise(rows: Rows, live: int) -> float:
    """Rows lie farther apart where they are few, and where they have many features."""
    noise = 0.15 * (live / 16) ** (0.35 if live > 16 else 0.7) * (16_000 / len(rows)) ** 0.2
    return round(min(max(noise * (0.7 if rows.side else 1), 0.04), 0.6), 2)


def _is_balanced(recipe: Recipe, shapes: Shapes) -> bool:
    """Whether the prototypes have all that they want, or a fair share of what is scarce."""
    enough = recipe.prototypes >= 2 * shapes.rows.n_classes
    return not shapes.is_full(recipe) or (enough and shapes.projection_load(recipe) < 0.8)
