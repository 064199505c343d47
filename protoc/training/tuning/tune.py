"""A longer search with Optuna, across methods, over accuracy, bytes and cycles.

Each method's first guess is tried, and then trials take turns. One is Optuna's suggestion, which
explores the whole front. The next changes one thing in the most accurate recipe so far, because
that end of the front is the one that is saved.
"""

import json
import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import optuna

from protoc.data.dataset import Dataset
from protoc.support import records
from protoc.support.errors import CheckFailed, InputError
from protoc.training.budgets import RowsFor, planned
from protoc.training.job import Job, Trained
from protoc.training.methods.method import Method
from protoc.training.methods.registry import method_named, methods_for
from protoc.training.parts.devices import one_thread
from protoc.training.parts.fit import Progress
from protoc.training.prepare.task import ClassWeight, Task
from protoc.training.search.changes import Span
from protoc.training.search.climb import Search
from protoc.training.search.trials import Judge
from protoc.training.settings import Settings
from protoc.training.target import Target
from protoc.training.train import SEARCH_SHARE
from protoc.training.tuning.front import Candidate, pareto_front
from protoc.training.tuning.study import open_study, storing, study_name

DEFAULT_TRIALS = 60
FINAL_FIT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Tuned:
    """The final fit of the `best` trial, and the Pareto front, smallest first."""

    trained: Trained
    best: Candidate
    front: list[Candidate]
    methods: dict[str, Method]
    trials: int
    new_trials: int


def tune(
    data: Dataset,
    target: Target | None = None,
    settings: Settings | None = None,
    *,
    storage: str,
    methods: Sequence[str] = (),
    trials: int | None = None,
    seconds: float | None = None,
    shape: str | None = None,
    class_weight: ClassWeight = None,
    seed: int = 0,
    device: str = "cpu",
    rows_for: RowsFor | None = None,
    on_progress: Progress = lambda done: None,
) -> Tuned:
    """Add trials until `storage` has that many or time is up, then fit the best on all rows.

    With no `methods` named, all compete that take the settings and can meet the target.
    """
    target, settings, started = target or Target(), settings or Settings(), time.monotonic()
    wanted = trials or (DEFAULT_TRIALS if seconds is None else math.inf)

    def plan(data: Dataset, target: Target) -> tuple[Task, dict[str, Job]]:
        task = Task.of(data, target, class_weight, device, shape)
        return task, _jobs(task, target, methods, settings, seed)

    with one_thread(), storing(storage):
        task, jobs = planned(plan, data, target, rows_for)
        most_folds = max(job.method.most_folds for job in jobs.values())
        judge = Judge(task, seed, most_folds)
        for job in jobs.values():
            job.judged_by(judge)
        weights = task.rows.class_weights.tolist()
        # Defaults are left out, so that a release that adds a setting still finds its studies.
        given = records.flatten((list(jobs), target, settings.fixed, shape, seed, weights))[0]
        identity = json.dumps(given, sort_keys=True)
        parts = (task.data.x, task.rows.classes, judge.held_out)
        name = study_name(identity.encode(), *(np.ascontiguousarray(part).data for part in parts))
        tuner = _Tuner(jobs, open_study(storage, name), seed)

        new_trials = 0
        while True:
            finished = tuner.candidates()
            late = 0 if seconds is None else (time.monotonic() - started) / max(seconds, 1e-9)
            done = max(len(finished) / wanted, late)
            on_progress(min(done, 1) * (1 - FINAL_FIT_SHARE))
            if finished and done >= 1:
                break
            tuner.run_trial(finished)
            new_trials += 1

        front = pareto_front(finished)
        best = max(front, key=lambda candidate: candidate.accuracy)
        job = jobs[best.method]
        trained = job.finish(
            judge.try_recipe(job.method, best.recipe),  # A study keeps no fits.
            [candidate.right[: len(judge.held_out)] for candidate in finished],
            job.method.allowance,
            lambda done: on_progress(1 - FINAL_FIT_SHARE * (1 - done)),
        )
        competing = {name: job.method for name, job in jobs.items()}
        return Tuned(trained, best, front, competing, len(finished), new_trials)


def _jobs(
    task: Task, target: Target, names: Sequence[str], settings: Settings, seed: int
) -> dict[str, Job]:
    if names or not methods_for(settings):
        named = (method_named(name, settings) for name in names or ["protonn"])
        return {method.name: Job(task, target, method, settings, seed) for method in named}
    jobs, refusals = {}, []
    for method in methods_for(settings):
        try:
            jobs[method.name] = Job(task, target, method, settings, seed)
        except (CheckFailed, InputError) as refusal:
            refusals.append(refusal)
    if not jobs:
        raise refusals[0]
    return jobs


class _Tuner:
    """A start is a method's first or rival guess. Each has Optuna parameters of its own."""

    def __init__(self, jobs: dict[str, Job], study: optuna.Study, seed: int) -> None:
        self.jobs, self.study, self.seed = jobs, study, seed
        self.starts: list[tuple[Job, Any]] = []
        for job in jobs.values():
            search = Search(job.method, job.judge, SEARCH_SHARE * job.method.allowance)
            self.starts.append((job, search.for_trials(job.first_recipe())))
        self.starts += [(job, one) for job in jobs.values() if (one := job.method.rival_guess())]

    def candidates(self) -> list[Candidate]:
        """Every worker's finished trials. One that was interrupted is simply not among them."""
        recipe_types = {name: job.method.recipe_type for name, job in self.jobs.items()}
        try:
            finished = self.study.get_trials(False, [optuna.trial.TrialState.COMPLETE])
            return [Candidate.of(trial, recipe_types) for trial in finished]
        except (LookupError, TypeError, ValueError, AttributeError, AssertionError):
            raise InputError(
                "The stored trials are damaged, or from a newer protoc. Give --storage a new file."
            ) from None

    def run_trial(self, finished: list[Candidate]) -> None:
        trial = self.study.ask()
        # Seeding by the trial's number keeps workers, and resumed runs, from repeating each other.
        rng = np.random.default_rng([self.seed, trial.number])
        job, recipe = self._suggest(trial, self._planned(trial.number, finished, rng), rng)

        result = job.judge.try_recipe(job.method, recipe)
        real = job.measure(job.task.model(result.fits[0], job.judge.parts[0]))
        trial.set_user_attr("method", job.method.name)
        trial.set_user_attr("recipe", asdict(recipe))
        trial.set_user_attr("loss", result.loss)
        trial.set_user_attr("right", np.packbits(result.right).tobytes().hex())
        trial.set_user_attr("within_limits", job.target.is_met(real, job.task.limits))
        accuracy = float(np.average(result.right, weights=job.judge.weights))
        self.study.tell(trial, [accuracy, real.model_bytes, round(real.cycles_mean)])

    def _planned(
        self, number: int, finished: list[Candidate], rng: np.random.Generator
    ) -> tuple[int, Any] | None:
        """The start and the recipe for this trial, unless it is Optuna's turn."""
        if number < len(self.starts):
            return number, self.starts[number][1]
        if number % 2 or not finished:
            return None
        best = min(finished, key=lambda one: (not one.within_limits, one.loss))
        method = self.jobs[best.method].method
        changes = [change for move in method.moves(best.recipe) for change in move]
        tried = {None, *(one.recipe for one in finished)}
        changed = (method.changed(best.recipe, change) for change in changes)
        new = [recipe for recipe in changed if recipe not in tried]
        return (best.start, new[rng.integers(len(new))]) if new else None

    def _suggest(
        self, trial: optuna.Trial, step: tuple[int, Any] | None, rng: np.random.Generator
    ) -> tuple[Job, Any]:
        """A planned recipe passes through Optuna too, which then learns from its result."""
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
            fixed: dict[str, Any] = {}
            if step:
                at, recipe = step
                job, start = self.starts[at]
                # Small changes can lead beyond the choices, and Optuna refuses to be told of those.
                for name, choices in job.method.space(start).items():
                    if isinstance(choices, Span) or getattr(recipe, name) in choices:
                        fixed[f"{at}.{name}"] = getattr(recipe, name)
                fixed["start"] = at
            self.study.sampler = optuna.samplers.PartialFixedSampler(fixed, sampler)
            index = trial.suggest_categorical("start", range(len(self.starts)))
            job, start = self.starts[index]
            values = {
                name: _draw(trial, f"{index}.{name}", choices)
                for name, choices in job.method.space(start).items()
                if name not in job.method.settings.fixed
            }
        if step:
            return job, step[1]
        # The sizes come first. They go back to the start's, one by one, until the recipe fits.
        while values and not job.method.fill(replace(start, **values)):
            del values[next(iter(values))]
        return job, job.method.fill(replace(start, **values)) or start


def _draw(trial: optuna.Trial, name: str, choices: Span | tuple[Any, ...]) -> Any:
    if not isinstance(choices, Span):
        return trial.suggest_categorical(name, choices)
    low, high, step, log = choices.low, choices.high, choices.step, choices.log
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(name, low, high, step=int(step or 1), log=log)
    return trial.suggest_float(name, low, high, step=step, log=log)
