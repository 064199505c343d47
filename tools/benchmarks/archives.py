"""Makers' archives of recordings: the options that each needs, and how each is split."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

import numpy as np

from protoc.data.formats import read_file
from protoc.data.formats.content import Content

# The content of each file, by its path.
Files = dict[str, bytes]
# Gives a training part and a test part, or several such pairs.
Split = Callable[[Files], Iterator[tuple[Files, Files]]]
FOLDS = 3


@dataclass(frozen=True)
class Archive:
    name: str
    split: Split
    options: tuple[str, ...] = ()

    def files(self, folder: Path) -> Files:
        with zipfile.ZipFile(folder / f"{self.name}.zip") as archive:
            names = sorted(n for n in archive.namelist() if n.endswith((".csv", ".ts", ".json")))
            return {name.partition("/")[2]: archive.read(name) for name in names}


def save(files: Files, folder: Path) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def by_folder(files: Files) -> Iterator[list[str]]:
    return (list(names) for _, names in groupby(files, lambda name: PurePosixPath(name).parent))


def last_files(files: Files) -> Iterator[tuple[Files, Files]]:
    """The last three tenths of each folder."""
    tested = {name for names in by_folder(files) for name in names[-math.ceil(0.3 * len(names)) :]}
    yield _parted(files, tested)


def every_fourth_file(files: Files) -> Iterator[tuple[Files, Files]]:
    yield _parted(files, set(list(files)[3::4]))


def the_other_folder(files: Files) -> Iterator[tuple[Files, Files]]:
    yield from (_parted(files, set(names)) for names in by_folder(files))


def the_test_file(files: Files) -> Iterator[tuple[Files, Files]]:
    yield _parted(files, {name for name in files if "_TEST" in name})


def every_fourth_line(files: Files) -> Iterator[tuple[Files, Files]]:
    yield _dealt({name: (b"", content.splitlines(True)) for name, content in files.items()})


def every_fourth_block(files: Files) -> Iterator[tuple[Files, Files]]:
    def blocks(content: bytes) -> tuple[bytes, list[bytes]]:
        header, _, body = content.replace(b"\r", b"").partition(b"\n")
        return header + b"\n", [one + b"\n\n" for one in body.strip().split(b"\n\n")]

    yield _dealt({name: blocks(content) for name, content in files.items()})


def last_quarter(files: Files) -> Iterator[tuple[Files, Files]]:
    """Of each class's lines, in one table whose last column is the label."""
    [(name, content)] = files.items()
    header, *lines = content.splitlines(True)
    classes = [list(own) for _, own in groupby(lines, lambda line: line.split(b",")[-1].strip())]
    first = header + b"".join(line for own in classes for line in own[: len(own) * 3 // 4])
    last = header + b"".join(line for own in classes for line in own[len(own) * 3 // 4 :])
    yield {name: first}, {name: last}


def folds_of_each_file(files: Files) -> Iterator[tuple[Files, Files]]:
    """Each file is a project of its own. A fold's takes are saved as CSV, a folder to a class."""
    for name, content in files.items():
        takes, found = {}, read_file(Content(content, name))
        assert isinstance(found, list)
        for number, take in enumerate(found):
            np.savetxt(text := io.BytesIO(), take.samples, "%g", ",", header="x,y,z", comments="")
            takes[f"{take.label}/{number:03}.csv"] = text.getvalue()
        yield from (_parted(takes, set(list(takes)[fold::FOLDS])) for fold in range(FOLDS))


def _parted(files: Files, tested: set[str]) -> tuple[Files, Files]:
    return {n: files[n] for n in files if n not in tested}, {n: files[n] for n in sorted(tested)}


def _dealt(pieces: dict[str, tuple[bytes, list[bytes]]]) -> tuple[Files, Files]:
    """From each file's header and takes."""

    def part(is_tested: bool) -> Files:
        return {
            name: header
            + b"".join(one for at, one in enumerate(takes) if (at % 4 == 3) == is_tested)
            for name, (header, takes) in pieces.items()
        }

    return part(False), part(True)


WAND = Archive("wand", last_files)
ARCHIVES = (
    WAND,
    Archive("punch-uppercut", every_fourth_block),
    Archive("ceiling-fan", last_files),
    Archive("ai-nose", every_fourth_file, ("--names", "{label}.*")),
    Archive("nanoedge-fan-current", every_fourth_line, ("--channels", "1")),
    Archive(
        "phyphox-walk-jump", the_other_folder, ("--names", "{group}/{label}_*", "--window", "200")
    ),
    Archive("microbit-createai", folds_of_each_file),
    Archive("basic-motions", the_test_file),
    Archive("everywhereml-imu", last_quarter, ("--window", "100")),
)
