"""Finds the training part and the test part of some files, from their paths or from a list."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from protoc.data.formats.content import Content
from protoc.data.formats.edge_impulse import Listed, label_of, read_info_labels
from protoc.data.formats.json_takes import json_values
from protoc.data.sources.listing import File
from protoc.data.sources.sifting import is_labels_list
from protoc.data.text import composed
from protoc.support.words import some

TRAINING, TESTING = "training", "testing"
# protoc chooses its own rows for validation, so a part for that is trained on.
_PARTS = {
    **dict.fromkeys(("train", "training", "val", "valid", "validation"), TRAINING),
    **dict.fromkeys(("test", "testing"), TESTING),
}
_ENDING = re.compile(r"(?i)(?:^|[-_. ])(train|training|test|testing)$")


class Place(NamedTuple):
    """Where a file lies. Its `folders` and `stem` have lost the words that name a part."""

    file: File
    folders: tuple[str, ...]
    stem: str
    part: str | None
    # The label that a list such as info.labels gives it.
    listed: str = ""


def places_of(files: Sequence[File], listed: Mapping[File, Listed]) -> list[Place]:
    shared = shared_depth([file.folders for file in files])
    places = [_place(file, shared, listed.get(file, Listed())) for file in files]
    if _are_parted(places):
        return places
    # Beside bus and car, train is a class.
    for at, file in enumerate(files):
        folders = _unparted(file.folders[:shared]) + file.folders[shared:]
        places[at] = Place(file, folders, file.stem, None, places[at].listed)
    return places


def split(places: list[Place]) -> tuple[list[Place], list[Place]]:
    """The training part and the test part. A test part that is all there is counts as neither."""
    training = [place for place in places if place.part != TESTING]
    return (training, [one for one in places if one.part == TESTING]) if training else (places, [])


def is_part(name: str) -> bool:
    return name.lower() in _PARTS


def shared_depth(folders: Sequence[tuple[str, ...]]) -> int:
    """How many folders all these paths start with."""
    pairs = zip(min(folders), max(folders), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _are_parted(places: list[Place]) -> bool:
    parts = {place.part for place in places}
    if None not in parts or {TRAINING, TESTING} <= parts:
        return True
    # What is left of test/wave/1.csv or wave_test.csv must be like the files that name no part.
    plain = [place for place in places if place.part is None]
    folders, stems = {one.folders for one in plain}, {one.stem for one in plain}
    return all(
        one.folders in folders and (one.stem == one.file.stem or one.stem in stems)
        for one in places
        if one.part
    )


def _place(file: File, shared: int, listed: Listed) -> Place:
    named = [folder for folder in file.folders[shared:] if is_part(folder)]
    part, stem = listed.category or (_PARTS[named[-1].lower()] if named else None), file.stem
    if not part and (ending := _ENDING.search(stem)):
        part, stem = _PARTS[ending[1].lower()], stem[: ending.start()]
    return Place(file, _unparted(file.folders), stem, part, listed.label or "")


def _unparted(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(folder for folder in folders if not is_part(folder))


def listed_files(
    everything: Sequence[File], files: Sequence[File]
) -> tuple[dict[File, Listed], list[str]]:
    """The label and part that an Edge Impulse export lists for each of `files`, and warnings."""
    lists = list(filter(is_labels_list, everything))
    if not lists:
        return {}, []
    entries = {}
    for one in lists:
        values = json_values(Content(one.read(), one.name))
        for path, entry in read_info_labels(values, one.name).items():
            entries[*one.folders, *composed(path).split("/")] = entry
    exports, found = {one.folders for one in lists}, {}
    for file in files:
        if listed := entries.get((*file.folders, file.last)):
            found[file] = listed
        elif file.folders in exports and (label := label_of(file.stem)):
            found[file] = Listed(label)
    there = {(*file.folders, file.last) for file in everything}
    missing = [path[-1] for path in entries if path not in there]
    told = f"{lists[0].name} lists files that are not there: {some(missing, 3)}."
    return found, [told] * bool(missing)
