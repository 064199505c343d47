"""k nearest neighbours, among all the rows or among what they are condensed to."""

from functools import partial

from protoc.training.assembly.method import Design
from protoc.training.assembly.neighbors import FIELDS, Metric, Neighbors

KNN = Design("knn", "kNN", FIELDS.split(), partial(Neighbors, metric=Metric()))
