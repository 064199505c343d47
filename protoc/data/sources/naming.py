"""Gives files their labels from their paths: as told, as a model remembers, or by a guess."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import PurePath

from protoc.data.options import Wanted
from protoc.data.schema import Gathering, LabelColumn, Schema
from protoc.data.sources.guessing import MANY_FILES, guess, names_a_class
from protoc.data.sources.parts import Place
from protoc.data.sources.piece import Piece
from protoc.data.sources.rules import (
    LABEL,
    Naming,
    by_file,
    by_folder,
    by_pattern,
    by_prefix,
    check_matches,
)
from protoc.data.text import folded, is_number, meaning

_RULES = {"folder": by_folder, "file": by_file, "prefix": by_prefix}
_OTHER_PATTERNS = ("{label}.*", "{label}_{number}", "{label}_*", "{label}/*/*")


def name_files(
    places: Sequence[Place], pieces: Sequence[Piece], name: str, wanted: Wanted
) -> tuple[Naming, list[str]]:
    """What the paths say of these files. It comes with warnings."""
    told = None
    if pattern := wanted.options.names:
        check_matches(told := by_pattern(pattern, places), places)
        if LABEL in pattern:
            return told, []
    naming, warnings = Naming("content", [""] * len(places)), list[str]()
    are_labelled = ["label" in piece.texts for piece in pieces]
    if any(place.listed for place in places):
        naming = Naming("prefix", [place.listed for place in places])
    elif not all(are_labelled):
        found, doubts = _labels_of(places, name, wanted)
        # Paths fill in for files that have no labels only if they are right about the others.
        if found and all(
            piece.only_label == label
            for piece, label in compress(zip(pieces, found.labels, strict=True), are_labelled)
        ):
            naming = found
        warnings = doubts * (not any(are_labelled))
    if told:
        naming = replace(naming, pattern=naming.pattern or pattern, groups=told.groups)
    return naming, warnings


def name_test_files(
    places: Sequence[Place],
    pieces: Sequence[Piece],
    training: Naming,
    trained_on: Sequence[Piece],
    name: str,
    wanted: Wanted,
) -> tuple[Naming, list[str]]:
    """Labels the test files as a model would that was trained on the other part."""
    if not places:
        return Naming("content", []), []
    labels = training.distinct or [one.only_label or "" for one in trained_on]
    column = LabelColumn(None, 0, gathering=Gathering(training.rule, training.pattern))
    later = replace(wanted, schema=Schema(0, None, column, tuple(set(labels))), to_learn=False)
    return name_files(places, pieces, f"the test part of {name}", later)


def _labels_of(
    places: Sequence[Place], name: str, wanted: Wanted
) -> tuple[Naming | None, list[str]]:
    """The labels of files that hold none, when --names does not give any."""
    if not wanted.schema:
        return guess(places, name) if wanted.path_may_label else (None, [])
    known = _Known(wanted.schema.labels)
    before = _as_before(wanted.remembered, places)
    if not wanted.to_learn:
        return _recognised(places, name, before, known)
    if before and before.pattern and all(before.labels):
        return before, []
    if len({place.folders for place in places}) > 1:
        return guess(places, name)
    return _new(places, name, wanted.remembered, known)


class _Known:
    """A model's labels, however they are spelled."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._keys = {folded(meaning(label)) for label in labels}

    def strangers(self, naming: Naming) -> list[str]:
        return [label for label in naming.distinct if folded(meaning(label)) not in self._keys]

    def among(self, naming: Naming) -> set[str]:
        return set(naming.distinct) - set(self.strangers(naming))

    def are_mostly_stray_numbers(self, naming: Naming) -> bool:
        return all(map(is_number, naming.distinct)) and self.hits(naming) < len(naming.labels) / 2

    def hits(self, naming: Naming) -> int:
        """The number of files that get one of them."""
        misses = {"", *self.strangers(naming)}
        return sum(label not in misses for label in naming.labels)


def _as_before(remembered: Gathering, places: Sequence[Place]) -> Naming | None:
    if remembered.labels == "names" and remembered.names:
        return by_pattern(remembered.names, places)
    return _RULES[remembered.labels](places) if remembered.labels in _RULES else None


def _recognised(
    places: Sequence[Place], name: str, before: Naming | None, known: _Known
) -> tuple[Naming | None, list[str]]:
    """A rule that gives none of the model's labels has been applied to the wrong thing."""
    others = [rule(places) for rule in _RULES.values()]
    others += [by_pattern(pattern, places) for pattern in _OTHER_PATTERNS]
    # Takes are numbered too, and lettered, so such a label may be there by chance.
    likely = [one for one in others if any(map(names_a_class, known.among(one)))]
    if before and (before.rule == "folder" or not known.are_mostly_stray_numbers(before)):
        likely.insert(0, before)
    naming = max((one for one in likely if all(one.labels)), key=known.hits, default=None)
    hits = known.hits(naming) if naming else 0
    if before and before.pattern and known.hits(before) > hits and not all(before.labels):
        check_matches(before, places, is_remembered=True)
    if not naming or not hits:
        return None, [
            f"No folder or file name in {name} is one of the model's labels, so it counts as "
            "unlabelled. If the paths hold labels, say where with --names."
        ] * bool(before)
    return naming, []


def _new(
    places: Sequence[Place], name: str, remembered: Gathering, known: _Known
) -> tuple[Naming, list[str]]:
    """Files in one folder may be one new class that it names, or classes that they name."""
    folder, whole, files = by_folder(places), by_file(places), by_prefix(places)
    counts = Counter(files.labels)
    if not all(files.labels) or (remembered.labels == "file" and max(counts.values()) < MANY_FILES):
        files = whole
    is_folder_named = bool(PurePath(places[0].file.name).parent.name)
    are_only_numbered = not all(map(names_a_class, counts))
    if known.hits(folder) or (are_only_numbered and (is_folder_named or len(places) > 1)):
        return folder, []
    are_several = len(counts) > 1 and min(counts.values()) > 1
    if remembered.labels != "folder" or not is_folder_named or are_several or known.hits(files):
        return files, []
    if files.labels == folder.labels:
        return folder, []
    return folder, [
        f'The files in {name} are given the label "{folder.labels[0]}", from their folder. If '
        "their own names hold the labels, give --names, such as '{label}_*'."
    ]
