"""Chooses a recipe within a fixed amount of work, by changing one thing at a time."""

import math
from typing import Any

from protoc.support.limits import KB
from protoc.training.methods.method import Method
from protoc.training.search.changes import Change
from protoc.training.search.trials import Judge, Trial

# Given no budget, the search starts at this size and then looks above and below it.
MIDDLE_BUDGET = 8 * KB
# It looks no higher than this, which an Uno holds beside a sketch.
LARGE_BUDGET = 24 * KB
# The standard errors by which the rival guess's best must win.
RIVAL_MARGIN = 0.5
# Takes that the first guess gets this right need no rival, which copes worse with a new grip.
SETTLED = 0.98
# To be twice as slow on the chip, a change must also cut the loss by this share, or by this much.
SLOWNESS_SHARE, SLOWNESS_LOSS = 0.15, 0.004


class Search:
    """`allowance` is the work that all the trials together may take."""

    def __init__(self, method: Method, judge: Judge, allowance: float) -> None:
        self.method, self.judge, self.allowance = method, judge, allowance
        self.tried: set[Any] = set()

    def most_accurate(self, first: Any, share: float = 1) -> Trial:
        """The best recipe that turns up within that share of the allowance."""
        best = self._try(self.for_trials(first))
        is_settled = self.method.rows.are_varied and best.right.mean() >= SETTLED
        guess = None if is_settled else self.method.rival_guess()
        rival = self._try(guess) if guess else None
        if rival and rival.loss < 1.7 * best.loss + 0.002:
            rival = self._climb(rival, self.judge.spent + 0.25 * share * self.allowance)
        best = self._climb(best, share * self.allowance)
        if rival:
            lead, error = rival.lead_over(best)
            return rival if lead > RIVAL_MARGIN * error else best
        return best

    def smallest_as_good(self, first: Any) -> Trial:
        """The smallest recipe that is as good as the best, within noise."""
        whole, middle = self.method, self.method.within(MIDDLE_BUDGET)
        if whole.settings.fixes_shape or not whole.tries_sizes:
            return self.most_accurate(first)
        if smaller_first := middle.first_guess():
            self.method, first = middle, smaller_first
        best = self.most_accurate(first, share=0.65)
        self.method = whole
        size = whole.plan(best.recipe).bytes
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

    def for_trials(self, recipe: Any) -> Any:
        return self.method.for_trials(recipe, self.allowance, self._work)

    def _work(self, recipe: Any) -> float:
        return self.judge.work(self.method, recipe)

    def _try(self, recipe: Any, rival: Trial | None = None) -> Trial:
        self.tried.add(recipe)
        return self.judge.try_recipe(self.method, recipe, rival)

    def _climb(self, best: Trial, until: float) -> Trial:
        """Go through the moves, repeating each change that wins, until none does."""
        before = None
        while best is not before:
            before = best
            for move in self.method.moves(best.recipe):
                start = best
                for change in move:
                    while better := self._improve(best, change, until):
                        best = better
                    if best is not start:
                        break
        return best

    def _improve(self, best: Trial, change: Change, until: float) -> Trial | None:
        recipe = self.method.changed(best.recipe, change)
        if not recipe or recipe in self.tried or self.judge.spent + self._work(recipe) > until:
            return None
        trial = self._try(recipe, best)
        return trial if self._wins(trial, best) else None

    def _wins(self, trial: Trial, best: Trial) -> bool:
        if len(trial.losses) < len(best.losses):
            return False
        lead, error = trial.lead_over(best)
        margin = self.method.margin(trial.recipe, best.recipe)
        if margin < 0:
            return lead >= margin * error
        new, old = (self.method.plan(one.recipe).mean_cycles for one in (trial, best))
        price = max(math.log2(new / old), 0) * min(SLOWNESS_SHARE * best.loss, SLOWNESS_LOSS)
        return lead > margin * error + price

    def _resized(self, best: Trial, method: Method) -> Trial | None:
        """The trial of a shape for another budget, trained as `best` was."""
        recipe = method.resized(best.recipe)
        if not recipe:
            return None
        return best if recipe == best.recipe else self._try(recipe, best)
