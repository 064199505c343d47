"""The file formats. To add one, write a module with a `read` function, and list it in `FORMATS`."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from protoc.data.formats import arff, delimited, json_takes, libsvm, npz, ts, xlsx
from protoc.data.formats.content import Content, Found
from protoc.support.errors import InputError

# What a file in a folder is taken for: always "data", "maybe" data or else notes, data only if
# "most" files are like it, or a whole data set that is read only "alone".
InFolder = Literal["data", "maybe", "most", "alone"]


class Format(NamedTuple):
    """`read` recognises a file by its content, and returns None if it is in another format.

    The `extensions` only say which files of a folder are worth opening.
    """

    read: Callable[[Content], Found | None]
    extensions: dict[str, InFolder]


def _refuse_wav(content: Content) -> None:
    if content.raw.startswith(b"RIFF") and content.raw[8:12] == b"WAVE":
        raise InputError(
            f"{content.name} is a WAV file, and sound is not read yet. Give sensor readings as CSV."
        )


# They are tried in this order. Any text that no other format recognises is read as CSV.
FORMATS = [
    Format(_refuse_wav, {".wav": "most"}),
    Format(xlsx.read, {".xlsx": "data"}),
    Format(npz.read, {".npz": "alone", ".npy": "most"}),
    Format(json_takes.read, {".json": "maybe"}),
    Format(ts.read, {".ts": "data"}),
    Format(arff.read, {".arff": "data"}),
    Format(libsvm.read, {".libsvm": "alone", ".svm": "alone"}),
    Format(delimited.read, {".csv": "data", ".tsv": "data"}),
]


def read_file(content: Content) -> Found:
    return next(found for one in FORMATS if (found := one.read(content)))


def extensions(kind: InFolder) -> set[str]:
    return {name for one in FORMATS for name, own in one.extensions.items() if own == kind}
