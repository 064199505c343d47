"""Matches the channels of one file with those of another, or with a model's."""

from typing import NamedTuple

from protoc.data.text import places_of
from protoc.support.errors import InputError
from protoc.support.words import some


class Channels(NamedTuple):
    """`owner` is what a message calls whatever has them."""

    owner: str
    width: int
    names: tuple[str, ...] | None

    def __str__(self) -> str:
        listed = f" ({some(self.names, 12)})" if self.names else ""
        return f"{self.owner} has {self.width:,} channel{'s' * (self.width != 1)}{listed}"

    def order_in(self, other: "Channels", allows_spare: bool = False) -> list[int] | slice:
        """Where the other has each of these: by name if both have names, else by position."""
        if self.names and other.names and self.names != other.names:
            places = [at for at in places_of(self.names, other.names) if at is not None]
            if len(places) == self.width and (allows_spare or other.width == self.width):
                return places
        elif self.width == other.width:
            return slice(None)
        raise InputError(
            f"{other}, and {self}. All the data needs the same channels. Correct the file or move "
            "it away, or give spare columns to --ignore."
        )
