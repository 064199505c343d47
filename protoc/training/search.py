"""Chooses a recipe within a fixed amount of work, by changing one thing at a time."""

import math
from collections.abc import Callable
from dataclasses import replace

from protoc.limits import KB
from protoc.training.guess import first_guess, rival_guess
from protoc.training.moves import Change, changed, moves
from protoc.training.recipe import Recipe
from protoc.training.shapes import Shapes
from protoc.training.trials import Judge, Trial

# Given no budget, the search starts at this size and then looks above and below it.
MIDDLE_BUDGET = 8 * KB
# It looks no higher than this, which an Uno holds beside a sketch.
LARGE_BUDGET = 24 * KB
MIN_STEPS, MAX_STEPS = 300, 3000
# A change must win by this many standard errors, or the search would follow chance. Gradient
# descent brings chance of its own.
MARGINS = {"joint": 1.2, "ridge": 0.5}
# Variation helps most on styles that no fold has seen, so it wins a tie.
VARIATION_MARGIN = -0.3
# To be twice as slow on the chip, it must also cut the loss by this share, or by this much.
SLOWNESS_SHARE, SLOWNESS_LOSS = 0.15, 0.004


class Search:
    """`allowance` is the work that all the trials together may take."""

    def __init__(self, shapes: Shapes, judge: Judge, allowance: float) -> None:
        self.shapes, self.judge, self.allowance = shapes, judge, allowance
        self.tried: set[Recipe] = set()

    def most_accurate(self, first: Recipe, share: float = 1) -> Trial:
        """The best recipe that turns up within that share of the allowance."""
        best = self.try_recipe(self.with_trial_steps(first))
        rival = rival_guess(self.shapes)
        ridge = self.try_recipe(rival) if rival else None
        if ridge and ridge.loss < 1.7 * best.loss + 0.002:
            ridge = self._climb(ridge, self.judge.spent + 0.25 * share * self.allowance)
        best = self._climb(best, share * self.allowance)
        if ridge:
            # Ridge models are the slower kind, and only the others gain from the longer final fit.
            lead, error = ridge.lead_over(best)
            return ridge if lead > MARGINS["ridge"] * error else best
        return best

    def smallest_as_good(self, first: Recipe) -> Trial:
        """The smallest recipe that is as good as the best, within noise."""
        whole, middle = self.shapes, self.shapes.within(MIDDLE_BUDGET)
        if whole.settings.fixes_shape:
            return self.most_accurate(first)
        if smaller_first := first_guess(middle, first.solver):
            self.shapes, first = middle, smaller_first
        best = self.most_accurate(first, share=0.65)
        self.shapes = whole
        size = whole.room.costs.bytes(best.recipe)
        is_cramped = size > 0.9 * MIDDLE_BUDGET
        if is_cramped and (larger := self._resized(best, whole.within(LARGE_BUDGET))):
            lead, error = larger.lead_over(best)
            if lead > error:
                return larger
        chosen = best
        while smaller := self._resized(best, whole.within(size := size // 2)):
            lead, error = smaller.lead_over(best)
            if lead < -error or len(smaller.losses) < len(best.losses):
                break
            chosen = smaller
        return chosen

    def with_trial_steps(self, recipe: Recipe) -> Recipe:
        """`recipe` with steps that let the allowance cover a useful number of trials."""
        if self.shapes.settings.steps:
            return recipe
        trials = 9 if len(self.judge.folds) == 1 else 7
        # The published solver has nothing to search, and converges slowly.
        trials, most = (2, 10_000) if recipe.solver == "alternating" else (trials, MAX_STEPS)
        steps = steps_within(self.allowance / trials, recipe, self.judge.work)
        return replace(recipe, steps=min(max(steps, MIN_STEPS), most))

    def try_recipe(self, recipe: Recipe, rival: Trial | None = None) -> Trial:
        self.tried.add(recipe)
        return self.judge.try_recipe(recipe, rival)

    def _climb(self, best: Trial, until: float) -> Trial:
        """Go through the moves, repeating each change that wins, until none does."""
        before = None
        while best is not before:
            before = best
            for move in moves(self.shapes, best.recipe.solver):
                start = best
                for change in move:
                    while better := self._improve(best, change, until):
                        best = better
                    if best is not start:
                        break
        return best

    def _improve(self, best: Trial, change: Change, until: float) -> Trial | None:
        recipe = changed(best.recipe, change, self.shapes)
        if not recipe or recipe in self.tried or self.judge.spent + self.judge.work(recipe) > until:
            return None
        trial = self.try_recipe(recipe, best)
        return trial if self._wins(trial, best) else None

    def _wins(self, trial: Trial, best: Trial) -> bool:
        if len(trial.losses) < len(best.losses):
            return False
        lead, error = trial.lead_over(best)
        if trial.recipe.variation > best.recipe.variation:
            return lead >= VARIATION_MARGIN * error
        cycles = self.shapes.room.costs.cycles
        doublings = max(math.log2(cycles(trial.recipe) / cycles(best.recipe)), 0)
        price = doublings * min(SLOWNESS_SHARE * best.loss, SLOWNESS_LOSS)
        return lead > MARGINS[trial.recipe.solver] * error + price

    def _resized(self, best: Trial, shapes: Shapes) -> Trial | None:
        """The trial of a shape for another budget, trained as `best` was."""
        old, shape = best.recipe, first_guess(shapes, best.recipe.solver)
        if not shape:
            return None
        sizes = ("width", "prototypes", "features", "bits_w", "bits_b", "density_w")
        recipe = replace(old, **{name: getattr(shape, name) for name in sizes})
        return best if recipe == old else self.try_recipe(recipe, best)


def steps_within(allowance: float, recipe: Recipe, work: Callable[[Recipe], float]) -> int:
    """The most steps, in fifties, for which the recipe's work is within the allowance."""
    steps = 50
    while steps < 10**6 and work(replace(recipe, steps=steps + 50)) <= allowance:
        steps += 50
    return steps
