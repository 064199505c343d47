"""What `train` and `tune` share: a method held to the target, and its final fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoc.data import Dataset
from protoc.data.events import EventScore
from protoc.model.calibration import Calibration, calibrate_on_folds
from protoc.model.model import Model
from protoc.support.errors import CheckFailed, InputError
from protoc.training.methods.method import Method
from protoc.training.parts.fit import Progress
from protoc.training.prepare.task import Task
from protoc.training.search.trials import Judge, Trial
from protoc.training.search.validation import Validation, idle_class
from protoc.training.settings import Settings
from protoc.training.target import Footprint, Target

MAX_REFITS = 8
MAX_SEED = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, how it was made, how well that did in validation, and what it costs."""

    model: Model
    method: Method
    recipe: Any
    validation: Validation
    footprint: Footprint
    warnings: tuple[str, ...]
    data: Dataset


class Job:
    """Refuses at once what cannot be done. Its `method` has the room that is known to be left."""

    def __init__(
        self, task: Task, target: Target, method: type[Method], settings: Settings, seed: int
    ) -> None:
        if seed not in range(MAX_SEED + 1):
            raise InputError(f"--seed cannot be {seed}. Give a whole number from 0 to {MAX_SEED}.")
        n_classes = len(task.labels)
        if settings.prototypes and settings.prototypes < n_classes:
            raise InputError(f"{n_classes} classes need --prototypes {n_classes} or more.")
        self.task, self.target, self.seed = task, target, seed
        self.method = method(task.rows, target.room(task.costs, task.limits), settings)
        self.method.check()
        self.first_recipe()

    def first_recipe(self) -> Any:
        if recipe := self.method.first_guess():
            return recipe
        raise self._refusal(self.method.smallest())

    def judged_by(self, judge: Judge) -> None:
        """Take the folds and, under a deadline, time a rough model on them.

        How soon the search leaves a prototype depends on the data, so no plan can say.
        """
        self.judge, first = judge, self.first_recipe()
        if self.target.max_ms and (rough := self.method.for_timing(first)):
            self._correct(first, self.measure(self._fitted(rough, lambda done: None)))

    def measure(self, model: Model) -> Footprint:
        """The model's real costs. A deadline is checked on every validation row."""
        rows = model.sample.x[:200]
        if self.target.max_ms:
            rows = np.concatenate([model.sample.x, self.task.data.x[self.judge.held_out]])
        return self.target.measure(model, rows)

    def finish(
        self, best: Trial, rivals: list[np.ndarray], allowance: float, on_progress: Progress
    ) -> Trained:
        """Fit on all the rows. Should the real program miss the target, shrink it and fit again."""
        judge = self.judge
        judge.on_work = lambda spent: None
        keeps_trial = self.method.keeps_trial
        chosen = best.recipe if keeps_trial else self.method.for_final_fit(best.recipe, allowance)
        recipe = chosen
        for attempt in range(MAX_REFITS):
            if keeps_trial:
                best = judge.try_recipe(self.method, recipe) if attempt else best
                model = self.task.model(best.fits[0], judge.parts[0])
            else:
                model = self._fitted(recipe, on_progress)
            real = self.measure(model)
            if self.target.is_met(real, self.task.limits):
                break
            self._correct(recipe, real)
            # The slowest row's time varies much from fit to fit, so at first give up only a little.
            gently = bool(self.target.max_ms) and attempt < MAX_REFITS // 2
            recipe = self.method.shrunk(recipe, gently) or self.first_recipe()
        else:
            raise self._refusal(recipe)

        if recipe != chosen:
            best = best if keeps_trial else judge.try_recipe(self.method, recipe)
            rivals = [best.right]
        validation = replace(judge.validation(best, rivals), events=self._events(best))
        notes = {"method": self.method.name, "seed": self.seed, **self.method.applied(recipe)}
        notes["validation_accuracy"] = validation.accuracy
        model = replace(model, notes=notes, calibration=self._calibration(model, best))
        warnings = (*self.task.warnings, *self._idle_warnings(best, validation))
        return Trained(model, self.method, recipe, validation, real, warnings, self.task.data)

    def _idle_warnings(self, trial: Trial, validation: Validation) -> list[str]:
        classes, luck = self.judge.classes, trial.right.mean() - validation.accuracy
        weights = self.judge.weights
        if (idle := idle_class(trial.right, luck, classes, weights, trial.groups)) is None:
            return []
        return [
            "In validation the model is no better than always giving the commonest class, "
            f'"{self.task.labels[idle]}", which is right for {np.mean(classes == idle):.1%} of the '
            "rows. Check the labels, and add rows or features that tell the classes apart."
        ]

    def _calibration(self, model: Model, trial: Trial) -> Calibration:
        """Confidence and thresholds come from each fold's model, on the rows that it never saw."""
        task, folds = self.task, zip(trial.fits, self.judge.parts, strict=True)
        siblings = [(task.model(fit, part), part) for fit, part in folds]
        data, originals = task.data, slice(task.data.n_originals)
        found = calibrate_on_folds(model, data.x[originals], task.rows.classes[originals], siblings)
        if not data.cuts:
            return found
        firsts, ends = data.cuts.spans[self.judge.held_out].T
        return replace(found, independent_rows=len(np.unique(firsts // (ends - firsts))))

    def _events(self, trial: Trial) -> EventScore | None:
        """What the folds would have announced in the takes that they held out."""
        if not (events := self.task.data.events):
            return None
        classes = np.full(len(events.takes), -1)
        classes[self.judge.held_out] = trial.answers
        return events.score(np.array([*self.task.labels, ""])[classes], classes >= 0)

    def _fitted(self, recipe: Any, on_progress: Progress) -> Model:
        return self.task.model(self.method.solve(self.task.rows, recipe, self.seed, on_progress))

    def _correct(self, recipe: Any, real: Footprint) -> None:
        method = self.method
        room = self.target.corrected(method.room, method.plan(recipe), real, self.task.limits)
        self.method = replace(method, room=room)

    def _refusal(self, recipe: Any) -> CheckFailed:
        method = self.method
        return self.target.refusal(method.room, method.plan(recipe), self.task.limits.budget)
