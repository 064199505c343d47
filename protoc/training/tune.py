"""A longer search with Optuna, over accuracy, bytes and cycles.

Trials take turns. One is Optuna's suggestion, which explores the whole front. The next changes one
thing in the most accurate recipe so far, because that end of the front is the one that is saved.
"""

import math
import time
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import optuna

from protoc.data.dataset import Dataset
from protoc.errors import InputError
from protoc.program.validate import MAX_WIDTH
from protoc.training.guess import rival_guess
from protoc.training.moves import changed, moves
from protoc.training.recipe import PROTOTYPE_BITS, WEIGHT_BITS, ClassWeight, Recipe, Settings
from protoc.training.search import Search
from protoc.training.shapes import MAX_CHOSEN_PROTOTYPES
from protoc.training.solvers import one_thread
from protoc.training.study import open_study, study_name
from protoc.training.target import Target
from protoc.training.task import Task
from protoc.training.train import SEARCH_SHARE, Job, Progress, Trained, allowance
from protoc.training.validation import summarize

DEFAULT_TRIALS = 60
FINAL_FIT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A finished trial. Its accuracy counts each row by its class's weight."""

    number: int
    recipe: Recipe
    accuracy: float
    model_bytes: int
    cycles_mean: int
    within_limits: bool
    loss: float
    right: np.ndarray

    @classmethod
    def of(cls, trial: optuna.trial.FrozenTrial) -> "Candidate":
        (accuracy, size, cycles), kept = trial.values, trial.user_attrs
        right = np.unpackbits(np.frombuffer(bytes.fromhex(kept["right"]), np.uint8))
        recipe, within_limits = Recipe(**kept["recipe"]), kept["within_limits"]
        figures = accuracy, int(size), int(cycles), within_limits, kept["loss"]
        return cls(trial.number, recipe, *figures, right)

    def beats(self, other: "Candidate") -> bool:
        """Whether it is no worse in any way, and either better in one or earlier."""
        mine, theirs = ((-c.accuracy, c.model_bytes, c.cycles_mean) for c in (self, other))
        no_worse = all(a <= b for a, b in zip(mine, theirs, strict=True))
        return no_worse and (mine != theirs or self.number < other.number)


@dataclass(frozen=True, eq=False)
class Tuned:
    """The final fit of the `best` trial, and the Pareto front, smallest first."""

    trained: Trained
    best: Candidate
    front: list[Candidate]
    trials: int
    new_trials: int


def tune(
    data: Dataset,
    target: Target | None = None,
    settings: Settings | None = None,
    *,
    storage: str,
    trials: int | None = None,
    seconds: float | None = None,
    class_weight: ClassWeight = None,
    seed: int = 0,
    device: str = "cpu",
    on_progress: Progress = lambda done: None,
) -> Tuned:
    """Add trials until `storage` has that many or time is up, then fit the best on all rows."""
    target, settings, started = target or Target(), settings or Settings(), time.monotonic()
    wanted = trials or (DEFAULT_TRIALS if seconds is None else math.inf)
    with one_thread():
        task = Task.of(data, target, class_weight, device)
        job = Job(task, target, settings, seed)
        identity = repr((target, settings, seed, task.rows.class_weights.tolist())).encode()
        arrays = (np.ascontiguousarray(part).data for part in (data.x, task.rows.classes))
        tuner = _Tuner(job, open_study(storage, study_name(identity, *arrays)))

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

        front = _front(finished)
        best = max(front, key=lambda candidate: candidate.accuracy)
        judge, count = job.judge, len(job.judge.classes)
        rivals = np.array([candidate.right[:count] for candidate in finished], np.float32)
        trained = job.finish(
            job.lengthened(best.recipe, allowance(len(data))),
            summarize(best.right[:count], rivals, judge.classes, judge.groups, len(judge.folds)),
            lambda done: on_progress(1 - FINAL_FIT_SHARE * (1 - done)),
        )
        return Tuned(trained, best, front, len(finished), new_trials)


def _front(candidates: list[Candidate]) -> list[Candidate]:
    allowed = [one for one in candidates if one.within_limits] or candidates
    front = [one for one in allowed if not any(other.beats(one) for other in allowed)]
    return sorted(front, key=lambda one: (one.model_bytes, one.cycles_mean))


class _Tuner:
    def __init__(self, job: Job, study: optuna.Study) -> None:
        self.job, self.study, self.shapes = job, study, job.shapes
        search = Search(job.shapes, job.judge, SEARCH_SHARE * allowance(len(job.task.data)))
        self.first = search.with_trial_steps(job.first_recipe())
        self.starts = {
            start.solver: start for start in (self.first, rival_guess(job.shapes)) if start
        }

    def candidates(self) -> list[Candidate]:
        """Every worker's finished trials. One that was interrupted is simply not among them."""
        finished = self.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        try:
            return [Candidate.of(trial) for trial in finished]
        except (KeyError, TypeError, ValueError):
            raise InputError("The stored trials are damaged. Give --storage a new file.") from None

    def run_trial(self, finished: list[Candidate]) -> None:
        job, trial = self.job, self.study.ask()
        # Seeding by the trial's number keeps workers, and resumed runs, from repeating each other.
        rng = np.random.default_rng([job.seed, trial.number])
        planned = self._planned(trial.number, finished, rng)
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
            fixed = asdict(planned) if planned else self.shapes.settings.fixed
            self.study.sampler = optuna.samplers.PartialFixedSampler(fixed, sampler)
            suggested = self._suggest(trial)
        recipe = planned or self._fitted(suggested)

        result = job.judge.try_recipe(recipe)
        real = job.measure(job.task.model(result.fit))
        trial.set_user_attr("recipe", asdict(recipe))
        trial.set_user_attr("loss", result.loss)
        trial.set_user_attr("right", np.packbits(result.right).tobytes().hex())
        trial.set_user_attr("within_limits", job.target.is_met(real, job.task.limits))
        accuracy = float(np.average(result.right, weights=job.judge.weights))
        self.study.tell(trial, [accuracy, real.model_bytes, round(real.cycles_mean)])

    def _planned(
        self, number: int, finished: list[Candidate], rng: np.random.Generator
    ) -> Recipe | None:
        """The recipe for this trial, unless it is Optuna's turn."""
        if number < len(self.starts):
            return list(self.starts.values())[number]
        if number % 2 or not finished:
            return None
        best = min(finished, key=lambda one: (not one.within_limits, one.loss)).recipe
        changes = [change for move in moves(self.shapes, best.solver) for change in move]
        tried = {None, *(one.recipe for one in finished)}
        new = [
            one for change in changes if (one := changed(best, change, self.shapes)) not in tried
        ]
        return new[rng.integers(len(new))] if new else None

    def _suggest(self, trial: optuna.Trial) -> Recipe:
        rows, first = self.shapes.rows, self.first
        solver = trial.suggest_categorical("solver", list(self.starts))
        most = max(min(len(rows), MAX_CHOSEN_PROTOTYPES, 3 * first.prototypes), rows.n_classes)
        values: dict[str, Any] = {
            "width": trial.suggest_int("width", 2, min(2 * first.width + 2, MAX_WIDTH), step=2),
            "prototypes": trial.suggest_int("prototypes", rows.n_classes, most, log=True),
            "relevance": trial.suggest_float("relevance", 0, 1, step=0.25),
        }
        if solver != "alternating":
            fewest = max(first.features // 3, 1)
            values["features"] = trial.suggest_int("features", fewest, rows.n_features)
            values["bits_w"] = trial.suggest_categorical("bits_w", WEIGHT_BITS)
            values["bits_b"] = trial.suggest_categorical("bits_b", PROTOTYPE_BITS)
        if solver == "ridge":
            values["gamma"] = trial.suggest_float("gamma", 0.4, 5, log=True)
            values["penalty"] = trial.suggest_float("penalty", 0.01, 40, log=True)
        if solver == "joint":
            values["noise"] = trial.suggest_float("noise", 0.02, 1.5, log=True)
            values["variation"] = trial.suggest_float("variation", 0, 0.5)
        if solver == "joint" and rows.side:
            values["warp"] = trial.suggest_float("warp", 0, 0.15)
        return replace(self.starts[solver], **values)

    def _fitted(self, recipe: Recipe) -> Recipe:
        """`recipe`, with fewer prototypes and then a smaller W until it is within the limits."""
        while not (fitting := self.shapes.fill(recipe)) and recipe.width > 2:
            recipe = replace(recipe, width=recipe.width - 2, features=recipe.features * 9 // 10)
        return fitting or self.first
