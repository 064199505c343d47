"""WAV files, which are recognised only so that they can be refused by name."""

from protoc.data.formats.content import Content
from protoc.support.errors import InputError


def read(content: Content) -> None:
    if content.raw.startswith(b"RIFF") and content.raw[8:12] == b"WAVE":
        raise InputError(
            f"{content.name} is a WAV file, and sound is not read yet. Give sensor readings as CSV."
        )
