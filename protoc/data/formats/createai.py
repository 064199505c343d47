"""The data samples that micro:bit CreateAI saves: a list of actions, each with its recordings."""

from typing import Any

from protoc.data.formats.content import Series, checked_label, samples_of_json, shown
from protoc.support.errors import InputError

# The files do not state it. The micro:bit sends a sample every 20 ms, for 1 s or formerly 1.8 s.
RATE_HZ = 50.0


def read_createai(document: Any, name: str) -> list[Series] | None:
    """None if it is other JSON. The older form differs only in its ids, which are not needed."""
    # Inside a MakeCode project, dataset.json wraps the list.
    actions = document.get("data") if isinstance(document, dict) else document
    if not isinstance(actions, list) or not any(map(_is_action, actions)):
        return None
    takes = []
    for number, action in enumerate(actions, 1):
        takes += _takes(action if isinstance(action, dict) else {}, number, name)
    return takes


def _is_action(action: Any) -> bool:
    return isinstance(action, dict) and "recordings" in action


def _takes(action: dict[str, Any], number: int, name: str) -> list[Series]:
    label = checked_label(action.get("name"), f"{name}, action {number}")
    place, recordings = f"{name}, action {shown(label)}", action.get("recordings")
    if not isinstance(recordings, list) or not recordings:
        raise InputError(
            f"{place}: it has no recordings. Record some in CreateAI or delete the action, "
            "and download the data samples again."
        )
    return [
        _take(recording, label, f"{place}, recording {count}")
        for count, recording in enumerate(recordings, 1)
    ]


def _take(recording: Any, label: str, place: str) -> Series:
    match recording:
        case {"data": {"x": list(x), "y": list(y), "z": list(z)}}:
            return Series(samples_of_json([x, y, z], place), label, ("x", "y", "z"), RATE_HZ)
    raise InputError(
        f'{place}: it has no "data" with the lists x, y and z. Download the data samples again.'
    )
