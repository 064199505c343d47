"""Chooses a recipe on validation rows, fits it on all rows, and holds it to the target."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from protoc.data.dataset import Dataset
from protoc.errors import InputError
from protoc.model.model import Model
from protoc.training.guess import first_guess
from protoc.training.recipe import ClassWeight, Recipe, Settings
from protoc.training.search import Search, steps_within
from protoc.training.shapes import Shapes
from protoc.training.solvers import one_thread, solve, work
from protoc.training.target import Footprint, Target
from protoc.training.task import Task
from protoc.training.trials import Judge
from protoc.training.validation import Validation, duplicate_groups

SEARCH_SHARE = 0.72
# The final fit has up to this many times a trial's steps. More would overfit, except on images.
LONGER, LONGER_WITH_WARPS = 1.5, 6
MAX_REFITS = 8
GENTLE_SHRINK = 0.92
PILOT_STEPS = 600
MAX_SEED = 2**31 - 1

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, how it was made, how well that did in validation, and what it costs."""

    model: Model
    recipe: Recipe
    validation: Validation
    footprint: Footprint
    warnings: tuple[str, ...]


def train(
    data: Dataset,
    target: Target | None = None,
    settings: Settings | None = None,
    *,
    class_weight: ClassWeight = None,
    seed: int = 0,
    device: str = "cpu",
    on_progress: Progress = lambda done: None,
) -> Trained:
    """The most accurate model for the target or, if that has no budget, the smallest as good."""
    target, total = target or Target(), allowance(len(data))
    with one_thread():
        job = Job(Task.of(data, target, class_weight, device), target, settings or Settings(), seed)
        job.judge.on_work = lambda spent: on_progress(min(spent / total, SEARCH_SHARE))
        search = Search(job.shapes, job.judge, SEARCH_SHARE * total)
        first = job.first_recipe()
        best = search.most_accurate(first) if target.budget else search.smallest_as_good(first)
        start = min(job.judge.spent / total, SEARCH_SHARE)
        return job.finish(
            job.lengthened(best.recipe, (1 - start) * total),
            job.judge.validation(best),
            lambda done: on_progress(start + (1 - start) * done),
        )


def allowance(n_rows: int) -> float:
    """The work that training may take, in about the seconds of one slow core."""
    return float(np.interp(n_rows, [2000, 4000, 16_000, 60_000, 500_000], [10, 30, 50, 130, 240]))


class Job:
    """What any search needs: the shapes that meet the target, their judge, and the final fit."""

    def __init__(self, task: Task, target: Target, settings: Settings, seed: int) -> None:
        if seed not in range(MAX_SEED + 1):
            raise InputError(f"--seed cannot be {seed}. Give a whole number from 0 to {MAX_SEED}.")
        task.check(settings)
        self.task, self.target, self.seed = task, target, seed
        self.shapes = Shapes(task.rows, target.room(task.costs, task.limits), settings)
        first = self.first_recipe()
        self.judge = Judge(task.rows, duplicate_groups(task.data.x), seed)
        if target.max_ms:
            # How soon the search leaves a prototype depends on the data, so time a rough model.
            pilot = task.model(solve(task.rows, replace(first, steps=PILOT_STEPS), seed))
            self._correct(first, self.measure(pilot))

    def first_recipe(self) -> Recipe:
        solver = self.shapes.settings.first_solver
        if recipe := first_guess(self.shapes, solver):
            return recipe
        raise self.target.refusal(self.shapes.room, self.shapes.smallest(solver))

    def measure(self, model: Model) -> Footprint:
        """The model's real costs. A deadline is checked on every validation row."""
        rows = model.sample.x[:200]
        if self.target.max_ms:
            rows = np.concatenate([model.sample.x, self.task.data.x[self.judge.held_out]])
        return self.target.measure(model, rows)

    def lengthened(self, recipe: Recipe, allowance: float) -> Recipe:
        """A trial's recipe, with the steps of a final fit."""
        if self.shapes.settings.steps or recipe.solver == "ridge":
            return recipe
        affordable = steps_within(allowance, recipe, partial(work, self.task.rows))
        longest = int(recipe.steps * (LONGER_WITH_WARPS if recipe.warp else LONGER))
        return replace(recipe, steps=max(min(affordable, longest), recipe.steps))

    def finish(self, recipe: Recipe, validation: Validation, on_progress: Progress) -> Trained:
        """Fit on all the rows. Should the real program miss the target, shrink it and fit again."""
        task, chosen = self.task, recipe
        for attempt in range(MAX_REFITS):
            model = task.model(solve(task.rows, recipe, self.seed, on_progress))
            real = self.measure(model)
            if self.target.is_met(real, task.limits):
                break
            self._correct(recipe, real)
            smaller = self.shapes.fill(recipe) or replace(self.first_recipe(), steps=recipe.steps)
            # The slowest row's time varies much from fit to fit, so at first give up only a little.
            if self.target.max_ms and attempt < MAX_REFITS // 2 and smaller.width == recipe.width:
                gentle = int(GENTLE_SHRINK * recipe.prototypes)
                smaller = replace(smaller, prototypes=max(smaller.prototypes, gentle))
            recipe = smaller
        else:
            raise self.target.refusal(self.shapes.room, recipe)

        if recipe != chosen:
            self.judge.on_work = lambda spent: None
            validation = self.judge.validate_alone(recipe)
        notes = {"method": "protonn", "seed": self.seed, **asdict(recipe)}
        model = replace(model, notes=notes | {"validation_accuracy": validation.accuracy})
        return Trained(model, recipe, validation, real, task.warnings)

    def _correct(self, recipe: Recipe, real: Footprint) -> None:
        room = self.target.corrected(self.shapes.room, recipe, real, self.task.limits)
        self.shapes = replace(self.shapes, room=room)
