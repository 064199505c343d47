"""Chooses a recipe on validation rows, fits it on all rows, and holds it to the target."""

from protoc.data.dataset import Dataset
from protoc.training.budgets import RowsFor, planned
from protoc.training.job import Job, Trained
from protoc.training.methods.registry import method_named
from protoc.training.parts.devices import one_thread
from protoc.training.parts.fit import Progress
from protoc.training.prepare.task import ClassWeight, Task
from protoc.training.search.climb import Search
from protoc.training.search.trials import Judge
from protoc.training.settings import Settings
from protoc.training.target import Target

SEARCH_SHARE = 0.72


def train(
    data: Dataset,
    target: Target | None = None,
    settings: Settings | None = None,
    *,
    method: str = "protonn",
    shape: str | None = None,
    class_weight: ClassWeight = None,
    seed: int = 0,
    device: str = "cpu",
    rows_for: RowsFor | None = None,
    on_progress: Progress = lambda done: None,
) -> Trained:
    """The most accurate model for the target or, if that has no budget, the smallest as good."""
    target, settings = target or Target(), settings or Settings()
    method_type = method_named(method, settings)

    def plan(data: Dataset, target: Target) -> Job:
        task = Task.of(data, target, class_weight, device, shape)
        return Job(task, target, method_type, settings, seed)

    with one_thread():
        job = planned(plan, data, target, rows_for)
        judge = Judge(job.task, seed, job.method.most_folds)
        job.judged_by(judge)

        total, share = job.method.allowance, 1 if job.method.keeps_trial else SEARCH_SHARE
        judge.on_work = lambda spent: on_progress(min(spent / total, share))
        search, first = Search(job.method, judge, share * total), job.first_recipe()
        best = search.most_accurate(first) if target.budget else search.smallest_as_good(first)
        start = min(judge.spent / total, share)
        return job.finish(
            best,
            judge.finished,
            (1 - start) * total,
            lambda done: on_progress(start + (1 - start) * done),
        )
