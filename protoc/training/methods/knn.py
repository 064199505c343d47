"""k nearest neighbours, among all the rows or among what they are condensed to."""

from functools import partial

from protoc.model.layers import Linear
from protoc.training.assembly.changes import Space
from protoc.training.assembly.method import Design
from protoc.training.assembly.neighbors import FIELDS, Neighbors
from protoc.training.parts.embeddings.projection import fixed_layer, used_features
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe


class PrincipalAxes:
    """All the axes together only rotate the standardized rows, and keep their distances."""

    def __init__(self) -> None:
        self.space: Space = {}

    def learn(self, rows: Rows, recipe: Recipe, keeps_all: bool) -> tuple[Linear, None]:
        axes = rows.axes(recipe.relevance)[: recipe.width] * used_features(rows, recipe)
        return fixed_layer(rows, recipe, axes), None

    def work(self, rows: Rows, recipe: Recipe, keeps_all: bool) -> float:
        return 0


KNN = Design("knn", "kNN", FIELDS.split(), partial(Neighbors, metric=PrincipalAxes()))
