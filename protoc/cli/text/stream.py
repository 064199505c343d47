"""What `train` and `tune` say of a model that takes a stream of samples."""

from collections import Counter
from typing import Any

from protoc.data import Dataset
from protoc.data.log import window_spans
from protoc.support.words import some
from protoc.windows import Frontend, Takes, Window


def report_rows(data: Dataset) -> tuple[dict[str, Any], list[str]]:
    """How the training rows were made of a log or of takes, and what validation held out."""
    fields: dict[str, Any] = {}
    lines = []
    if isinstance(window := data.window, Takes):
        fields = {"window": window.fields(), "copies": data.n_copies}
        lines += _describe_takes(window, data.n_copies)
    elif window and (cuts := data.cuts):
        count = len(window_spans(cuts.runs, window.length, window.hop))
        fields = {"window": window.fields(), "samples": len(cuts.samples), "windows": count}
        lines.append(_describe_window(window))
        shifted = f", and {len(data) - count:,} more were cut between them" * (len(data) > count)
        lines.append(f"The log's {len(cuts.samples):,} samples hold {count:,} windows{shifted}.")
    if data.groups is not None:
        fields |= {"held_out_by": data.group_kind, "groups": int(data.groups.max()) + 1}
        lines.append(f"Validation holds out whole {data.group_kind}, of {fields['groups']:,}.")
    return fields, lines


def _describe_window(window: Window) -> str:
    rate = f" at {window.rate_hz:g} Hz" if window.rate_hz else ""
    features = _kinds(window)
    return (
        f"Windows of {window.length:,} samples, every {window.hop:,}, of "
        f"{some(window.names, 9)}{rate}. "
        + (f"Features: {features}." if features else "The embedding takes them raw.")
        + _unread(window)
    )


def _describe_takes(takes: Takes, n_copies: int) -> list[str]:
    parts = [f"its statistics ({_kinds(takes)})"] * bool(takes.features)
    parts += [f"its shape in {takes.points} points"] * bool(takes.points)
    lines = [f"A take is described by {' and '.join(parts)}.{_unread(takes)}"]
    if trigger := takes.trigger:

        def span(count: int) -> str:
            return f"{count / takes.rate_hz:.2f} s" if takes.rate_hz else f"{count:,} samples"

        lines.append(
            f"The trigger watches {some([takes.names[at] for at in trigger.channels], 9)}. An "
            f"event includes the {span(trigger.history)} before a movement, and ends after a pause "
            f"of {span(trigger.pause)}."
        )
    return lines + [f"Training also used {n_copies:,} varied copies of the takes."] * bool(n_copies)


def _kinds(window: Frontend) -> str:
    kinds = Counter(feature.statistic for feature in window.features)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.items())


def _unread(window: Frontend) -> str:
    unread = [name for at, name in enumerate(window.names) if at not in window.used]
    return f" Not needed: {some(unread, 9)}." if unread else ""
