"""Edge Impulse's data acquisition JSON, which holds one take, and the labels of its exports."""

import posixpath
import re
from typing import Any, NamedTuple

from protoc.data.formats.content import Series, checked_label, samples_of_json, shown
from protoc.support.errors import InputError

# protoc makes its own validation split. The other categories leave the choice open.
_CATEGORIES = {"training": "training", "validation": "training", "testing": "testing"}
_LEAST_MS, _MOST_MS = 1e-6, 1e12
# A CBOR map, with one of the format's keys as a string that starts with its length.
_CBOR = re.compile(rb"[\xa1-\xbf].{0,200}?(\x69protected|\x67payload)", re.DOTALL)


class Listed(NamedTuple):
    """What `info.labels` says of a file."""

    label: str | None = None
    category: str | None = None


def read_edge_impulse(document: Any, name: str) -> list[Series] | None:
    """None if it is other JSON. The take's label is in `info.labels`, or in the file's name."""
    payload = document.get("payload") if isinstance(document, dict) else None
    if not isinstance(payload, dict) or payload.keys().isdisjoint(("sensors", "interval_ms")):
        return None
    if payload.get("structured_labels"):
        raise _several_labels(name)
    names = _sensor_names(payload.get("sensors"), name)
    channels = _channels(payload.get("values"), len(names), name)
    rate_hz = _rate_hz(payload.get("interval_ms"), name)
    return [Series(samples_of_json(channels, name), None, names, rate_hz)]


def refuse_cbor(content: bytes, name: str) -> None:
    if _CBOR.match(content):
        raise InputError(
            f"{name} is in Edge Impulse's binary CBOR format, which protoc does not read. "
            "Export the data as JSON or CSV instead."
        )


def label_of(file_name: str) -> str:
    """By Edge Impulse's rule, but with the letters of any alphabet: idle.01.json gives idle."""
    return re.split(r"[^\w\s-]", posixpath.basename(file_name), maxsplit=1)[0].strip()


def read_info_labels(values: list[Any] | None, name: str) -> dict[str, Listed]:
    """What the JSON `values` of `info.labels` say, by each file's path from its folder."""
    match values:
        case [{"__ndjson": True}, *lines]:  # A large export has a line for each file.
            entries = [line["__item"] for line in lines if _is_file_line(line)]
        case [{"files": list(entries)}]:
            pass
        case _:
            raise InputError(
                f'{name} is not JSON with a list of "files", as Edge Impulse writes it. '
                "Export the data again, or delete this file to take labels from the files' names."
            )
    listed: dict[str, Listed] = {}
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("path"), str):
            raise InputError(f'{name}, file {number}: it has no "path". Export the data again.')
        path = posixpath.normpath(entry["path"].replace("\\", "/"))
        place = f"{name}, file {number} ({shown(path)})"
        found = Listed(_label(entry, place), _CATEGORIES.get(str(entry.get("category"))))
        if listed.setdefault(path, found) != found:
            raise InputError(
                f"{place}: it is listed before with another label or category. Delete one entry."
            )
    return listed


def _is_file_line(line: Any) -> bool:
    return isinstance(line, dict) and line.get("__key") == "files" and "__item" in line


def _label(entry: dict[str, Any], place: str) -> str | None:
    match entry.get("label"):
        case None | {"type": "unlabeled"}:
            return None
        case {"type": "label", "label": label}:
            return checked_label(label, place)
        case {"type": "multi-label" | "keyvalue-labels"}:
            raise _several_labels(place)
    raise InputError(
        f'{place}: its label is not of the form {{"type": "label", "label": "wave"}}. '
        "Fix the entry, or export the data again."
    )


def _several_labels(place: str) -> InputError:
    return InputError(
        f"{place}: the sample has multi-label or structured labels, and a take has one label. "
        "Split it in Edge Impulse into samples with one label each, and export the data again."
    )


def _sensor_names(sensors: Any, name: str) -> tuple[str, ...]:
    if isinstance(sensors, list) and sensors:
        names = [sensor.get("name") if isinstance(sensor, dict) else None for sensor in sensors]
        if all(isinstance(text, str) and text and text.isprintable() for text in names):
            return tuple(map(str, names))
    raise InputError(
        f'{name}: "sensors" must list the channels, each with a "name". Export the file again.'
    )


def _channels(values: Any, count: int, name: str) -> list[tuple[Any, ...]]:
    """With one sensor, each sample may be a bare number."""
    if not isinstance(values, list) or not values:
        raise InputError(f'{name} has no readings in "values". Export it again, or delete it.')
    if str(values[0]).startswith("Ref-BINARY"):
        raise InputError(
            f"{name} only refers to a picture or a sound that is kept elsewhere. "
            "Give files of sensor readings."
        )
    rows = [row if isinstance(row, list) else [row] for row in values]
    for number, row in enumerate(rows, 1):
        if len(row) != count:
            raise InputError(
                f"{name}, sample {number:,}: it has {len(row)} reading{'s' * (len(row) != 1)}, "
                f'and "sensors" lists {count}. Fix the sample, or delete the file.'
            )
    return list(zip(*rows, strict=True))


def _rate_hz(interval_ms: Any, name: str) -> float | None:
    """Data that is no time series has an interval of 0."""
    is_number = type(interval_ms) in (int, float)
    if not is_number or not (interval_ms == 0 or _LEAST_MS <= interval_ms <= _MOST_MS):
        raise InputError(
            f'{name}: "interval_ms" is {shown(interval_ms)}. '
            "Set it to the milliseconds from one sample to the next."
        )
    return float(f"{1000 / interval_ms:.6g}") if interval_ms else None
