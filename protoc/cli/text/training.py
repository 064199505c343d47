"""What `train` and `tune` print, for people and as JSON."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table

from protoc.cli.text.events import describe_events
from protoc.cli.text.stream import report_rows
from protoc.data import Dataset
from protoc.program import simulator
from protoc.training.job import Trained
from protoc.training.search.validation import Validation, balanced_accuracy
from protoc.training.target import Target

if TYPE_CHECKING:
    from protoc.training.tuning.tune import Tuned

# Balanced accuracy is worth printing where it differs from accuracy by this much.
NOTABLE_GAP = 0.01


def report_training(
    trained: Trained, target: Target, test: Dataset | None, path: Path
) -> tuple[dict[str, Any], list[str]]:
    model, validation, footprint = trained.model, trained.validation, trained.footprint
    row_fields, row_lines = report_rows(trained.data)
    noun = "take" if model.schema.is_for_takes else "row"
    is_timed = target.chip in (None, target.timed_on)
    fields = {
        "output": str(path),
        "method": model.notes["method"],
        "labels": list(model.labels),
        "n_features": model.n_features,
        "accuracy": validation.accuracy,
        "accuracy_interval": list(validation.interval),
        "balanced_accuracy": validation.balanced_accuracy,
        "validation_rows": validation.rows,
        "folds": validation.folds,
        "model_bytes": footprint.model_bytes,
        "budget": model.limits.budget,
        "cycles_mean": round(footprint.cycles_mean) if is_timed else None,
        "ms_max": footprint.slowest_ms if is_timed else None,
        "settings": trained.method.applied(trained.recipe),
        "warnings": list(trained.warnings),
        **row_fields,
    }
    lines = [
        *row_lines,
        f"{trained.method.title} for {len(model.labels):,} classes and {model.n_features:,} "
        f"features: {trained.method.describe(trained.recipe)}.",
        f"Size: {footprint.model_bytes:,} B of a budget of {model.limits.budget:,} B.",
        f"Time: up to {footprint.slowest_ms:.2f} ms a {noun} on the {target.timed_on.title}, "
        "by the cycle model.",
        _describe_validation(validation, "events" if validation.events else f"{noun}s"),
    ]
    if validation.events:
        fields["events"] = validation.events.fields()
        lines += describe_events(validation.events, "Events in validation")
    if (cost := validation.condensing_cost) is not None:
        fields["condensing_cost"] = cost
        lines.append(
            f"Condensing the rows to {len(model.prototypes.points):,} prototypes "
            f"{'cost' if cost >= 0 else 'gained'} {100 * abs(cost):.2f} points of that."
        )
    if test and test.y is not None:
        fields |= _test_fields(trained, test)
        lines.append(
            f"Test accuracy: {fields['test_accuracy']:.2%} in integers, on {len(test):,} {noun}s"
            f"{_balance(fields['test_accuracy'], fields['test_balanced_accuracy'])}."
        )
    lines.append(f"Saved {path}. Next: protoc compile {path} --board {target.board or 'uno'}")
    return fields, lines


def report_front(tuned: "Tuned") -> tuple[dict[str, Any], Table]:
    """The trials that no other beats in accuracy, bytes and cycles at once."""
    table = Table(
        title=f"Pareto front of {tuned.trials:,} trials ({tuned.new_trials:,} new)",
        caption="* is the one saved, after a longer fit on all rows. Cycles are from the model.",
        box=None,
    )
    for name in ("", "accuracy", "bytes", "cycles"):
        table.add_column(name, justify="right")
    table.add_column("method")
    table.add_column("recipe")
    front = []
    for one in tuned.front:
        recipe = one.recipe
        figures = f"{one.accuracy:.2%}", f"{one.model_bytes:,}", f"{one.cycles_mean:,}"
        words = tuned.methods[one.method].describe(recipe)
        table.add_row("*" if one is tuned.best else "", *figures, one.method, words)
        front.append(
            {
                "trial": one.number,
                "method": one.method,
                "accuracy": one.accuracy,
                "model_bytes": one.model_bytes,
                "cycles_mean": one.cycles_mean,
                "settings": tuned.methods[one.method].applied(recipe),
            }
        )
    counts = {"trials": tuned.trials, "new_trials": tuned.new_trials}
    return counts | {"best_trial": tuned.best.number, "front": front}, table


def _describe_validation(validation: Validation, nouns: str) -> str:
    low, high = validation.interval
    rows = f"{validation.rows:,} held-out {nouns}"
    if validation.folds > 1:
        rows = f"{validation.folds} folds of {validation.rows:,} {nouns}"
    return (
        f"Validation accuracy: {validation.accuracy:.2%} (95% interval {low:.1%} to {high:.1%}), "
        f"on {rows}{_balance(validation.accuracy, validation.balanced_accuracy)}."
    )


def _balance(accuracy: float, balanced: float) -> str:
    return f"; balanced accuracy {balanced:.2%}" if abs(accuracy - balanced) >= NOTABLE_GAP else ""


def _test_fields(trained: Trained, test: Dataset) -> dict[str, Any]:
    right = simulator.predict(trained.footprint.program, test.x) == test.classes(
        trained.model.labels
    )
    return {
        "test_rows": len(test),
        "test_accuracy": float(right.mean()),
        "test_balanced_accuracy": balanced_accuracy(right, test.classes(test.labels())),
    }
