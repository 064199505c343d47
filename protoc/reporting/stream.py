"""What `train`, `compile` and `inspect` say of a model that takes a stream of samples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from protoc.boards import Board
from protoc.data import Dataset
from protoc.data.log import window_starts
from protoc.windows import Window


def describe_window(window: Window) -> str:
    rate = f" at {window.rate_hz:g} Hz" if window.rate_hz else ""
    kinds = Counter(feature.statistic for feature in window.features)
    features = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    unread = [name for at, name in enumerate(window.names) if at not in window.used]
    return (
        f"Windows of {window.length:,} samples, every {window.hop:,}, of "
        f"{_some(window.names)}{rate}. "
        + (f"Features: {features}." if features else "The embedding takes them raw.")
        + (f" Not needed: {_some(unread)}." if unread and features else "")
    )


def report_rows(data: Dataset) -> tuple[dict[str, Any], list[str]]:
    """How the training rows were cut from a log, and what validation held out."""
    fields: dict[str, Any] = {}
    lines = []
    if (window := data.window) and (cuts := data.cuts):
        count = len(window_starts(cuts.runs, window.length, window.hop))
        fields = {"window": window.fields(), "samples": len(cuts.samples), "windows": count}
        lines.append(describe_window(window))
        shifted = f", and {len(data) - count:,} more were cut between them" * (len(data) > count)
        lines.append(f"The log's {len(cuts.samples):,} samples hold {count:,} windows{shifted}.")
    if data.groups is not None:
        fields |= {"held_out_by": data.group_kind, "groups": int(data.groups.max()) + 1}
        lines.append(f"Validation holds out whole {data.group_kind}, of {fields['groups']:,}.")
    return fields, lines


def describe_pushes(facts: dict[str, Any], board: Board) -> list[str]:
    """From a manifest."""
    mean, most, rate = (
        facts["push_cycles_mean"],
        facts["push_cycles_max"],
        facts["window"]["rate_hz"],
    )
    load = f", {mean * rate / board.clock_hz:.1%} of the processor at {rate:g} Hz" if rate else ""
    return [
        f"  push     {1000 * mean / board.clock_hz:.2f} ms on average with the predictions{load}; "
        f"{1000 * most / board.clock_hz:.2f} ms for the slowest",
        f"  rate     up to {facts['max_rate_hz']:,} Hz if an interrupt queues the samples, and "
        f"{facts['max_unqueued_rate_hz']:,} Hz if each push must end before the next sample",
    ]


def rate_warnings(facts: dict[str, Any], board: Board) -> list[str]:
    rate = facts["window"] and facts["window"]["rate_hz"]
    if not rate or rate <= facts["max_rate_hz"]:
        return []
    return [
        f"The model was trained at {rate:g} Hz, and the {board.title} keeps up with "
        f"{facts['max_rate_hz']:,}. Train with a longer --hop or a smaller --budget."
    ]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:9]) + (f" and {len(names) - 9} more" if names[9:] else "")
