"""Gives files their labels from their paths: as told, as a model remembers, or by a guess."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from protoc.data.columns import Wanted
from protoc.data.schema import Gathering
from protoc.data.sources.guessing import MANY_FILES, guess, names_a_class
from protoc.data.sources.parts import Place
from protoc.data.sources.patterns import LABEL
from protoc.data.sources.rules import (
    Naming,
    by_file,
    by_folder,
    by_pattern,
    by_prefix,
    check_matches,
)
from protoc.data.text import folded, is_number, meaning, some

_RULES = {"folder": by_folder, "file": by_file, "prefix": by_prefix}
_OTHER_PATTERNS = ("{label}.*", "{label}_{number}", "{label}_*", "{label}/*/*")


def name_files(
    places: Sequence[Place], are_labelled: Sequence[bool], name: str, wanted: Wanted
) -> tuple[Naming, list[str]]:
    """What the paths say of files, some of which `are_labelled` inside. It comes with warnings."""
    told = None
    if pattern := wanted.options.names:
        check_matches(told := by_pattern(pattern, places), places)
        if LABEL in pattern:
            return told, []
    naming, warnings = Naming("content", [""] * len(places)), list[str]()
    if any(place.listed for place in places):
        naming = Naming("prefix", [place.listed for place in places])
    elif not any(are_labelled):
        found, warnings = _labels_of(places, name, wanted)
        naming = found or naming
    if told:
        naming = replace(naming, pattern=naming.pattern or pattern, groups=told.groups)
    return naming, warnings


def _labels_of(
    places: Sequence[Place], name: str, wanted: Wanted
) -> tuple[Naming | None, list[str]]:
    """For files that hold no labels, when --names does not give any. It comes with warnings."""
    if not wanted.schema:
        return guess(places, name)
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
    naming = before
    if not (naming and known.hits(naming) and all(naming.labels)):
        others = [rule(places) for rule in _RULES.values()]
        others += [by_pattern(pattern, places) for pattern in _OTHER_PATTERNS]
        naming = max((one for one in others if all(one.labels)), key=known.hits, default=None)
    if before and before.pattern and known.hits(before) > (known.hits(naming) if naming else 0):
        check_matches(before, places, is_remembered=True)
    cure = "If the paths hold labels, say where with --names."
    if not naming or not known.hits(naming):
        told = f"No folder or file name in {name} is one of the model's labels, so it has none."
        return None, [f"{told} {cure}"] * bool(before)
    cure = "If that is wrong, say where the labels are with --names."
    if strangers := known.strangers(naming):
        return naming, [
            f"The paths in {name} give labels that the model lacks: {some(strangers)}. {cure}"
        ]
    # Takes are numbered too, so a number may be a label by chance.
    is_doubtful = naming is not before and all(map(is_number, naming.distinct))
    told = f'{places[0].file.name} is given the label "{naming.labels[0]}", from its path.'
    return naming, [f"{told} {cure}"] * is_doubtful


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
