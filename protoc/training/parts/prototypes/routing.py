"""Gives a fit a router, and trains its prototypes to be right among those that they meet.

Each round grows a tree that predicts a point's nearest prototype of its own class, chooses what its
leaves list, and then moves the prototypes by gradient descent through those lists.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import torch

from protoc.model.direct import CENTRE
from protoc.model.layers import through
from protoc.model.listing import claims, nearest_own, strongest
from protoc.model.trees import Router, Trees
from protoc.support.batches import in_batches
from protoc.training.parts.fit import Fit
from protoc.training.parts.grids import on_coordinates
from protoc.training.parts.optimizers import Adam, one_cycle
from protoc.training.parts.pool import Pool
from protoc.training.recipe import Recipe

ROUNDS, BATCH, RATE = 2, 512, 0.03
# Each round takes this share of the recipe's steps.
STEP_SHARE = 0.3
# A list is chosen among this many more prototypes than it holds.
SPARE_CANDIDATES = 10
# These are added to a point's chance of being right, so that no hopeless point decides anything.
LISTING_FLOOR, DESCENT_FLOOR = 0.3, 0.1
# How much a prototype's claim on a leaf counts beside the loss. It settles the empty leaves.
CLAIM_WEIGHT = 0.1
# Lists are judged on no more points than make this many distances, a few of them at a time.
MOST_DISTANCES, CHUNK_ROWS = 5_000_000, 4000


def with_router(fit: Fit, pool: Pool, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """The fit's prototypes must lie on a grid of 7 bits."""
    step = fit.prototypes.step
    assert step
    embedded = in_batches(lambda x: through(fit.layers, x.astype(np.float32)), pool.levels)
    points = on_coordinates(embedded / step).points.astype(np.float32)
    prototypes, owners, gamma = (
        fit.prototypes.points / step,
        fit.vote.ballots,
        fit.vote.gamma * step,
    )
    for _ in range(ROUNDS):
        wanted = nearest_own(points, pool.classes, prototypes, owners)
        tree = _grown(points, wanted, recipe.router_depth)
        arrays = gamma * points, pool.classes, tree.leaves(points)[:, 0], owners
        routed = _Routed(*map(torch.as_tensor, arrays))
        start = torch.as_tensor(gamma * prototypes, dtype=torch.float32)
        lists = routed.best_lists(start, claims(tree, points, wanted, len(owners)), recipe.tried)
        prototypes = routed.descend(start, lists, round(STEP_SHARE * recipe.steps), rng) / gamma
    router = Router(replace(tree, thresholds=tree.thresholds * step), lists)
    stored = replace(on_coordinates(prototypes, step), router=router)
    return Fit(fit.layers, stored, replace(fit.vote, neighbors=1))


def routing_work(recipe: Recipe, n_points: int) -> float:
    growing = recipe.router_depth * (recipe.width * 6e-8 + recipe.prototypes * 1.5e-9)
    listing = min(n_points * (recipe.tried + SPARE_CANDIDATES), MOST_DISTANCES) * 3e-7
    step = 4e-4 + BATCH * recipe.tried * recipe.width * 8e-9
    return ROUNDS * (n_points * growing + listing + STEP_SHARE * recipe.steps * step)


def _grown(points: np.ndarray, wanted: np.ndarray, depth: int) -> Trees:
    """Points lie halfway between whole numbers, so each threshold is a whole one."""
    from sklearn.tree import DecisionTreeClassifier

    learner = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of very many classes
        tree = learner.fit(points, wanted).tree_
    nodes, features, thresholds = np.zeros(1, np.int64), [], []
    for _ in range(depth):
        # A branch that ended early sends everything to its first child.
        has_ended, children = (
            tree.children_left[nodes] < 0,
            (tree.children_left, tree.children_right),
        )
        features.append(np.where(has_ended, 0, tree.feature[nodes]))
        thresholds.append(np.where(has_ended, CENTRE + 0.5, np.floor(tree.threshold[nodes])))
        nodes = np.column_stack(
            [np.where(has_ended, nodes, one[nodes]) for one in children]
        ).ravel()
    return Trees(np.concatenate(features, dtype=np.int64)[None], np.concatenate(thresholds)[None])


@dataclass(frozen=True, eq=False)
class _Routed:
    """Labelled points in a space where gamma is 1, their leaves, and each prototype's class."""

    points: torch.Tensor
    classes: torch.Tensor
    leaves: torch.Tensor
    owners: torch.Tensor

    def best_lists(self, prototypes: torch.Tensor, claimed: np.ndarray, tried: int) -> np.ndarray:
        """Starts from each leaf's strongest claims, and drops those whose absence harms least."""
        candidates = strongest(claimed, tried + SPARE_CANDIDATES)
        some = slice(MOST_DISTANCES // candidates.shape[1])
        points, classes, leaves = self.points[some], self.classes[some], self.leaves[some]
        rows = torch.as_tensor(candidates)[leaves]
        chunks = zip(points.split(CHUNK_ROWS), rows.split(CHUNK_ROWS), strict=True)
        distances = torch.cat([torch.cdist(x, prototypes).gather(1, to) ** 2 for x, to in chunks])
        weights = (distances.amin(1, keepdim=True) - distances).clamp_(min=-25).double().exp_()
        is_own = self.owners[rows] == classes[:, None]
        claim = torch.as_tensor(np.take_along_axis(claimed, candidates, axis=1))
        is_listed = torch.ones(candidates.shape, dtype=torch.bool)
        spare = candidates.shape[1] - tried
        while spare:
            own = weights * is_own
            others = (weights.sum(1, keepdim=True) - weights).clamp_(min=1e-15)
            chances = (own.sum(1, keepdim=True) - own).div_(others).clamp_(0, 1)
            merits = (-CLAIM_WEIGHT * claim).index_add_(0, leaves, (chances + LISTING_FLOOR).log_())
            count = max(spare // 3, 1)
            is_listed.scatter_(
                1, merits.masked_fill_(~is_listed, -torch.inf).topk(count).indices, False
            )
            weights *= is_listed[leaves]
            spare -= count
        return candidates[is_listed.numpy()].reshape(-1, tried)

    def descend(
        self, start: torch.Tensor, lists: np.ndarray, steps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The prototypes after descent on the loss of a soft vote among those that are listed."""
        adam, listed = Adam(start), torch.as_tensor(lists)
        adam.rates[0].fill_(RATE)
        for step in range(steps):
            batch = torch.as_tensor(rng.integers(len(self.points), size=BATCH))
            rows = listed[self.leaves[batch]]
            gaps = adam.values[0][rows] - self.points[batch, None]
            weights = gaps.square().sum(2).neg_().softmax(1)
            own = weights * (self.owners[rows] == self.classes[batch, None])
            chances = own.sum(1, keepdim=True)
            slopes = (own - chances * weights) / (chances + DESCENT_FLOOR)
            pulls = (slopes[:, :, None] * gaps).flatten(0, 1)
            adam.gradients[0].zero_().index_add_(0, rows.flatten(), pulls)
            adam.step(one_cycle(step / steps))
        return adam.values[0].numpy()
