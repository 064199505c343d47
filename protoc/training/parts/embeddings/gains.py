"""No projection: some of the features, each with a gain that is learned with the prototypes."""

import numpy as np
import torch
from torch.nn import functional

from protoc.model.direct import CENTRE, GAIN_TOP, Gains
from protoc.model.parts import Vote
from protoc.training.parts.batches import Batches
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.grids import on_coordinates
from protoc.training.parts.objectives.vote import VoteLoss
from protoc.training.parts.optimizers import Adam, one_cycle, rounds
from protoc.training.parts.prototypes.clusters import class_clusters
from protoc.training.parts.prototypes.learned import ROUNDS, LearnedPrototypes
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

START_NORM, RATE, GAIN_RATE = 6.0, 0.03, 0.005
# Training starts with this many times the features that it will keep, and drops them by this round.
SPARE, DROPPED_BY = 2, 20


def fit_gains(rows: Rows, recipe: Recipe, rng: np.random.Generator, on_progress: Progress) -> Fit:
    """Works in a space where gamma is 1."""
    spreads = rows.gains(1).cpu().numpy() * rows.deviation
    features = rows.tensor(np.sort(np.argsort(-spreads, kind="stable")[: SPARE * recipe.width]))
    start = START_NORM / min(recipe.width, len(features)) ** 0.5
    picking = functional.one_hot(features, rows.n_features).float()
    points, classes = class_clusters(rows, recipe, start * picking, rng)
    adam = Adam(torch.zeros_like(points[0]), points)
    (logarithms, points), (in_logarithms, in_points) = adam.values, adam.gradients
    adam.rates[0].fill_(GAIN_RATE)
    loss = VoteLoss(classes, rows.n_classes)
    learned = LearnedPrototypes(points, adam.rates[1].fill_(RATE), loss, None, rng)
    batches, is_kept = Batches(rows, recipe, rng, is_quick=True), torch.ones_like(logarithms)
    deviations = (rows.gains(recipe.relevance) * rows.tensor(rows.deviation))[features]

    def embed(x: torch.Tensor) -> torch.Tensor:
        return x.index_select(1, features) * (start * logarithms.exp() * is_kept)

    def draw(most: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        x, numbers = zip(*(batches.draw() for _ in range(most // batches.size)), strict=True)
        clean = rows.standardized(torch.cat(numbers).cpu().numpy(), recipe.relevance)
        return embed(clean), embed(torch.cat(x)), batches.classes[torch.cat(numbers)]

    for number, stretch in rounds(recipe.steps, ROUNDS):
        spare = max(len(features) - recipe.width, 0) * min(2 - 2 * number / DROPPED_BY, 1)
        weakest = (logarithms.exp() * deviations * is_kept).argsort(descending=True, stable=True)
        is_kept[weakest[recipe.width + max(round(spare), 0) :]] = 0
        points *= is_kept
        learned.prepare_round(number, draw)
        for step in stretch:
            x, targets = batches.draw_labelled()
            embedded = embed(x)
            in_embedded, slope = learned.loss.gradients(embedded, points, targets)
            in_points.copy_(slope)
            # A gain stretches its axis, prototypes and all.
            in_logarithms.copy_((in_embedded * embedded).sum(0) + (slope * points).sum(0))
            before = logarithms.clone()
            adam.step(one_cycle(step / recipe.steps))
            points *= (logarithms - before).exp()
        on_progress((number + 1) / ROUNDS)

    kept = is_kept.bool()
    factors = start * logarithms.exp() * rows.gains(recipe.relevance)[features]
    levels = points / factors + rows.mean[features]
    tensors = features[kept], factors[kept], levels[:, kept], learned.loss.classes
    return _rounded(*(one.cpu().numpy() for one in tensors))


def _rounded(
    features: np.ndarray, factors: np.ndarray, levels: np.ndarray, classes: np.ndarray
) -> Fit:
    """`levels` are the prototypes, and `factors` take levels to the space where gamma is 1."""
    # The widest coordinates come first, so that a scan can leave a row early.
    order = np.argsort(-factors * levels.std(axis=0), kind="stable")
    features, factors, levels = features[order], factors[order], levels[:, order]
    gains = np.round(factors / factors.max() * GAIN_TOP).astype(np.int64)
    points = on_coordinates(levels * gains / 256 - 0.5 - CENTRE)
    return Fit(
        (Gains(features, gains),), points, Vote(classes, float(factors.max()) * 256 / GAIN_TOP)
    )
