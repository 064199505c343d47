"""Assembles the methods for a task, and refuses at once what cannot be done."""

from collections.abc import Sequence
from dataclasses import replace

from protoc.support.errors import CheckFailed, InputError
from protoc.training.assembly.method import Method
from protoc.training.limits import TIME_MARGIN
from protoc.training.methods.registry import design_named, designs_for
from protoc.training.prepare.task import Task
from protoc.training.recipe import Recipe
from protoc.training.search.trials import Folds
from protoc.training.settings import Settings

_SMALLEST = "The smallest model for this data and these settings"


def plan(task: Task, names: Sequence[str], settings: Settings) -> tuple[Folds, list[Method]]:
    """The folds and the named methods. With no names, all that take the settings and can fit.

    A refusal suggests only a budget that has been tried, because the smallest model grows with the
    budget: a larger one buys a scale for each feature, and a richer stream.
    """
    trying = task
    while True:
        try:
            methods = _assembled(trying, names, settings)
            break
        except CheckFailed as refused:
            if (needed := refused.details.get("smallest_budget", 0)) <= trying.limits.budget:
                raise
            trying = task.with_budget(needed)
    if trying is not task:
        raise _over_budget(trying.limits.budget, task.limits.budget)
    efforts = [method.effort(first_recipe(method, task)) for method in methods]
    folds = Folds(task, max(effort.folds for effort in efforts))
    return folds, [_timed(method, folds) if task.limits.max_ms else method for method in methods]


def first_recipe(method: Method, task: Task) -> Recipe:
    if recipe := method.sizing.first_guess():
        return recipe
    raise refusal(method, method.sizing.smallest(), task)


def refusal(method: Method, smallest: Recipe, task: Task) -> CheckFailed:
    """Why not even the smallest recipe fits, and what would make it fit."""
    gauge, costs = method.gauge, method.sizing.plan(smallest)
    size, budget, board = costs.model_bytes, gauge.limits.budget, gauge.backend.board
    if size > task.limits.budget:
        return _over_budget(size, budget)
    if size > budget:
        cure = f"The {board.title} has no more: lower --reserve-flash or use another board"
        return _over_budget(size, budget, cure)
    if not gauge.has_ram_for(costs):
        return CheckFailed(
            f"{_SMALLEST} needs {costs.needed_ram_bytes:,} B of RAM with its inputs, and the "
            f"{board.title} has {max(gauge.ram or 0, 0):,} B beside a sketch. Drop features, lower "
            "--reserve-ram, or use a larger board."
        )
    ms = 1000 * costs.deadline_cycles / TIME_MARGIN / board.clock_hz
    return CheckFailed(
        f"{_SMALLEST} takes about {max(ms, 1.1 * (task.limits.max_ms or 0)):.2f} ms on the "
        f"{board.title}, with the encoding of its {task.rows.n_features:,} features. "
        "Raise --max-ms, or drop features."
    )


def _assembled(task: Task, names: Sequence[str], settings: Settings) -> list[Method]:
    fitting = [] if names else designs_for(settings)
    named = [] if fitting else dict.fromkeys(names or ["protonn"])
    designs = fitting or [design_named(name, settings) for name in named]
    if (settings.prototypes or task.rows.n_classes) < (n_classes := task.rows.n_classes):
        raise InputError(f"{n_classes} classes need --prototypes {n_classes} or more.")
    methods, refusals = [], []
    for design in designs:
        method = design.frame(design, task.rows, task.gauge, settings)
        try:
            method.check()
            first_recipe(method, task)
            methods.append(method)
        except (CheckFailed, InputError) as refused:
            refusals.append(refused)
    if refusals and (names or not methods):
        raise refusals[0]
    return methods


def _timed(method: Method, folds: Folds) -> Method:
    """Time a rough model, since the data decides how soon the chip can rule a prototype out."""
    task, first = folds.task, first_recipe(method, folds.task)
    rough = replace(first, steps=method.effort(first).timing_steps)
    model = task.model(method.solve(task.rows, rough, task.options.seed, lambda done: None))
    return method.corrected(first, folds.measure(model)[1])


def _over_budget(size: int, budget: int, cure: str | None = None) -> CheckFailed:
    return CheckFailed(
        f"{_SMALLEST} needs {size:,} B, and the budget is {budget:,} B. "
        f"{cure or f'Give --budget {size}'}.",
        {"smallest_budget": size, "budget": budget},
    )
