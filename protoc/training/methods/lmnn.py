"""Large-margin nearest neighbours (Weinberger and Saul, NIPS 2005 and ICML 2008)."""

from functools import partial
from typing import ClassVar

from protoc.training.assembly.changes import Space, Span
from protoc.training.assembly.method import Design
from protoc.training.assembly.neighbors import FIELDS, Metric, Neighbors, Projection
from protoc.training.parts.embeddings.metric_learning import (
    USUAL_ROWS,
    LearnedAxes,
    class_metrics,
    learning_work,
)
from protoc.training.parts.embeddings.projection import fixed_layer, used_features
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

MAX_ROWS = 20_000


class LargeMargin(Metric):
    """A metric that is learned to keep the rows of other classes a margin away."""

    space: ClassVar[Space] = {
        "targets": (2, 3, 5, 8),
        "push": Span(0.1, 2, log=True),
        "passes": (1, 4),
    }

    def learn(self, rows: Rows, recipe: Recipe, keeps_all: bool) -> Projection:
        axes = _axes(rows, recipe, keeps_all)
        layer = fixed_layer(rows, recipe, axes.of(rows))
        if recipe.metric == "shared":
            return layer, None
        if (key := (axes, recipe.bits_w)) not in rows.memo:
            chosen = rows.draw(MAX_ROWS)
            points, classes = layer(rows.levels[chosen]), rows.classes[chosen]
            rows.memo[key] = class_metrics(points, classes, rows.n_classes, recipe)
        return layer, rows.memo[key]

    def work(self, rows: Rows, recipe: Recipe, keeps_all: bool) -> float:
        axes = _axes(rows, recipe, keeps_all)
        if recipe.metric == "shared" or (axes, recipe.bits_w) in rows.memo:
            return axes.work(rows)
        return axes.work(rows) + learning_work(min(len(rows), MAX_ROWS), recipe.width, recipe, 2)


def _axes(rows: Rows, recipe: Recipe, keeps_all: bool) -> LearnedAxes:
    """Targets should lie about as far apart as the points that are stored, or nearer."""
    unused: tuple[int, ...] = ()
    if recipe.features < rows.n_features:
        unused = tuple((~used_features(rows, recipe)).nonzero()[:, 0].tolist())
    return LearnedAxes.asked(recipe, min(MAX_ROWS if keeps_all else USUAL_ROWS, len(rows)), unused)


_FIELDS = f"{FIELDS} metric targets push passes".split()
LMNN = Design("lmnn", "LMNN", _FIELDS, partial(Neighbors, metric=LargeMargin()))
