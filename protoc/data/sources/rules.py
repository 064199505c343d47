"""The ways in which a path can give a label, including the patterns of --names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from protoc.data.schema import Rule
from protoc.data.sources.parts import Place, is_part, shared_depth
from protoc.data.text import BLANKS
from protoc.support.errors import InputError
from protoc.support.words import some

# Such as _12, " (2)" or -2025-01-31T12-00, backwards, as a match from the start is never slow.
_NUMBER_BACKWARDS = re.compile(r"\)?\d(?:[-\d_.:#() ]|(?<=\d)T(?=\d))*")
_DOT = re.compile(r"(?<=[^\d.])\.")
LABEL, GROUP, NUMBER, ANYTHING = "{label}", "{group}", "{number}", "*"
_MOST_CHARACTERS = 200


class Pattern:
    """Matches the end of a path. A regular expression could take exponential time over that."""

    def __init__(self, text: str) -> None:
        self.text = text
        levels = text.replace("\\", "/").removeprefix("./").split("/")
        self._levels = [re.findall(r"\{[^{}]*\}|[*{}]|[^*{}]+", level) for level in levels]
        if fault := self._fault():
            raise InputError(
                f"--names '{text}' {fault}. Write it with {LABEL}, {GROUP}, {NUMBER} and *, in "
                "quotes, as in '{label}_*' or '{group}/{label}/*'."
            )

    def match(self, path: Sequence[str]) -> dict[str, str] | None:
        """What stands for LABEL and GROUP in a path, whose last part has lost its extension."""
        if len(path) < len(self._levels):
            return None
        found: dict[str, str] = {}
        for tokens, name in zip(self._levels, path[-len(self._levels) :], strict=True):
            if (fields := _match(tokens, name)) is None:
                return None
            found |= fields
        return found

    def _fault(self) -> str | None:
        tokens = [token for level in self._levels for token in level]
        fields = [token for token in tokens if token[0] in "{}"]
        if len(self.text) > _MOST_CHARACTERS:
            return f"has over {_MOST_CHARACTERS} characters"
        if strange := [field for field in fields if field not in (LABEL, GROUP, NUMBER)]:
            return f'has "{strange[0]}", which means nothing'
        if twice := [field for field in (LABEL, GROUP) if fields.count(field) > 1]:
            return f"has {twice[0]} twice"
        if LABEL not in fields and GROUP not in fields:
            return f"has neither {LABEL} nor {GROUP}"
        if LABEL + GROUP in self.text or GROUP + LABEL in self.text:
            return f"has nothing between {LABEL} and {GROUP} to tell where one ends"
        return None if all(self._levels) else "has a / with no name beside it"


def _match(tokens: list[str], name: str) -> dict[str, str] | None:
    # From the right: the places at which each token may end, so that the rest still matches.
    ends = [{len(name)}]
    for token in reversed(tokens):
        ends.append(_starts(token, name, ends[-1]))
    if 0 not in ends.pop():
        return None
    at, fields = 0, {}
    for token, allowed in zip(tokens, reversed(ends), strict=True):
        if token in (LABEL, GROUP):
            end = min(end for end in allowed if end > at)
            fields[token] = name[at:end]
        elif token == NUMBER:
            end = max(end for end in allowed if name[at:end].isdecimal())
        else:
            end = max(allowed) if token == ANYTHING else at + len(token)
        at = end
    return fields


def _starts(token: str, name: str, ends: set[int]) -> set[int]:
    if token in (LABEL, GROUP, ANYTHING):
        return set(range(max(ends, default=-1) + (token == ANYTHING)))
    if token != NUMBER:
        return {end - len(token) for end in ends if name.endswith(token, 0, end)}
    starts: set[int] = set()
    for at in reversed(range(len(name))):
        if name[at].isdecimal() and (at + 1 in ends or at + 1 in starts):
            starts.add(at)
    return starts


@dataclass(frozen=True, eq=False)
class Naming:
    """A label and a group for each file, or "" where the rule gives none."""

    rule: Rule
    labels: list[str]
    pattern: str | None = None
    groups: list[str] | None = None

    @cached_property
    def distinct(self) -> list[str]:
        return [label for label in dict.fromkeys(self.labels) if label]

    def __str__(self) -> str:
        """The option that reads the paths so, and what comes of it."""
        pattern = self.pattern or {"folder": "{label}/*", "file": "{label}"}[self.rule]
        return f"--names '{pattern}' gives the labels {some(self.distinct)}"


def by_folder(places: Sequence[Place]) -> Naming:
    """A file that lies beside the classes' folders is a class of its own."""
    depths = [len(place.folders) for place in places]
    top = shared_depth([place.folders for place in places])
    loose = top if max(depths) > top else 0
    labels = [
        place.folders[-1].strip(BLANKS) if depth > loose else prefix(place.stem) or place.stem
        for place, depth in zip(places, depths, strict=True)
    ]
    return Naming("folder", labels)


def by_file(places: Sequence[Place]) -> Naming:
    return Naming("file", [place.stem for place in places])


def by_prefix(places: Sequence[Place]) -> Naming:
    return Naming("prefix", [prefix(place.stem) for place in places])


def by_pattern(text: str, places: Sequence[Place]) -> Naming:
    pattern = Pattern(text)
    found = [_fields(pattern, place) for place in places]
    labels, groups = ([one.get(key, "").strip(BLANKS) for one in found] for key in (LABEL, GROUP))
    return Naming("names", labels, text, groups if GROUP in text else None)


def prefix(stem: str) -> str:
    """What is left of wave_12, wave (2) or wave.3fa9 without the part that tells takes apart."""
    start = _DOT.split(stem, maxsplit=1)[0]
    if start != stem:
        return start.strip(BLANKS)
    number = _NUMBER_BACKWARDS.match(stem[::-1])
    return stem[: len(stem) - number.end()] if number else stem


def _fields(pattern: Pattern, place: Place) -> dict[str, str]:
    """A pattern may spell out a part's folder, or leave it out."""
    whole, unparted = (*place.file.folders, place.file.stem), (*place.folders, place.stem)
    if whole != unparted:
        found = pattern.match((*place.file.folders, place.stem))
        if found and not any(map(is_part, found.values())):
            return found
    return pattern.match(unparted) or pattern.match(whole) or {}
