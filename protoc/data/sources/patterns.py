"""The patterns of --names, such as {group}/{label}_*."""

import re
from collections.abc import Sequence

from protoc.support.errors import InputError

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
