"""Lists the files in folders and zip archives. An archive is read in place, and never unpacked."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from protoc.data import bounds
from protoc.data.formats.archives import is_folder_archive, open_archive, read_member
from protoc.data.text import BLANKS, composed, encoding_among
from protoc.support.errors import InputError
from protoc.support.files import explained
from protoc.support.words import some

Sources = str | Path | Sequence[str | Path]

_EXTENSION = re.compile(r"(?i)(?<=.)(\.(?:[a-z][a-z0-9]{0,5}|7z))?(\.gz)?$")
# The files that make a folder one of protoc's builds.
_BUILD = {"manifest.json", "program.npz"}


@dataclass(frozen=True, eq=False)
class File:
    """`name` is the path as the user knows it. In full, it is `folders`, then `last`.

    An archive counts as a folder. The last `depth` folders are the source and those inside it.
    """

    name: str
    folders: tuple[str, ...]
    last: str
    depth: int
    size: int
    read: Callable[[], bytes]
    # The file on disk that is this one, or the archive that holds it.
    disk: str

    @cached_property
    def stem(self) -> str:
        return _EXTENSION.sub("", self.last).strip(BLANKS)

    @cached_property
    def extension(self) -> str:
        ending = _EXTENSION.search(self.last)
        return (ending[1] or "").lower() if ending else ""


def paths_of(sources: Sources) -> list[Path]:
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else list(map(Path, sources))
    if not paths:
        raise InputError("No data is given. Name a file, a folder or a zip archive.")
    return paths


def name_of(sources: Sources) -> str:
    """What messages call these sources."""
    return some([_text(str(path)) for path in paths_of(sources)], 3)


def natural(name: str) -> tuple[list[str | int], str]:
    """A key that sorts 2 before 10."""
    pieces = re.split(r"([0-9]{1,99})", name.casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name


class Listing:
    """The `files` of some sources in natural order, and the names of what is `unread`.

    Unless it `opens_archives`, an archive in a folder is listed as a file, and is not read.
    """

    def __init__(self, sources: Sources, opens_archives: bool = True) -> None:
        self.name, self.unread = name_of(sources), list[str]()
        self._opens_archives = opens_archives
        self._entries = self._bytes = 0
        self._seen: dict[str, str] = {}
        paths = sorted(paths_of(sources), key=lambda path: natural(str(path)))
        # A lone file is data, whatever it is called.
        self.is_one_file = len(paths) == 1 and not paths[0].is_dir()
        self.files = [file for path in paths for file in self._source(path)]

    def _source(self, path: Path) -> Iterator[File]:
        *above, last = map(_text, Path(os.path.abspath(path)).parts)  # noqa: PTH100
        name, real = _text(str(path)), os.path.realpath(path)
        if path.is_dir():
            yield from self._folder(str(path), real, (*above, last), 1, ())
            return
        with explained(path, "read"):
            size = path.stat().st_size
        self._note(real, name)
        file = File(name, tuple(above), last, 0, size, partial(self._read, str(path)), str(path))
        if path.is_file() and not self.is_one_file:
            yield from self._opened(file, 1, 1)
            return
        content = bounds.read_content(path)  # A pipe can be read only once.
        file = replace(file, read=lambda: content)
        if is_folder_archive(content, name):
            self.is_one_file = False
            yield from self._archive(file, 1, 1)
        else:
            yield file

    def _folder(
        self, path: str, real: str, folders: tuple[str, ...], depth: int, above: tuple[str, ...]
    ) -> Iterator[File]:
        """`above` holds the real paths of the folders that were entered to get here."""
        bounds.check(depth, bounds.MAX_FOLDER_DEPTH, "folders inside each other", self.name)
        entries = []
        with explained(Path(_text(path)), "read"), os.scandir(path) as found:
            for entry in found:
                self._count(1, 0)
                if not _is_hidden(entry.name):
                    entries.append(entry)
        if {entry.name for entry in entries} >= _BUILD or (above and not entries):
            self.unread.append(_text(path))
            return
        above = (*above, real)
        for entry in sorted(entries, key=lambda entry: natural(entry.name)):
            inner = entry.name if path == "." else entry.path
            target = os.path.realpath(inner) if entry.is_symlink() else real + os.sep + entry.name
            last = _text(entry.name)
            # Unlike an entry's own methods, these take a loop of links for neither.
            if os.path.isfile(inner):  # noqa: PTH113
                self._note(target, _text(inner))
                size, read = entry.stat().st_size, partial(self._read, inner)
                file = File(_text(inner), folders, last, depth, size, read, inner)
                yield from self._opened(file, 1, depth + 1)
            elif Path(inner).is_dir() and not any(Path(a).is_relative_to(target) for a in above):
                yield from self._folder(inner, target, (*folders, last), depth + 1, above)
            else:
                self.unread.append(_text(inner))

    def _opened(self, file: File, nesting: int, depth: int) -> Iterator[File]:
        if file.extension == ".zip" and self._opens_archives:
            yield from self._archive(file, nesting, depth)
        else:
            yield file

    def _archive(self, file: File, nesting: int, depth: int) -> Iterator[File]:
        bounds.check(nesting, bounds.MAX_ARCHIVE_DEPTH, "archives inside each other", self.name)
        archive = open_archive(file.read(), file.name)
        members = [(_member_path(one), one) for one in archive.infolist()]
        self._count(len(members), sum(member.file_size for _, member in members))
        for path, member in sorted(members, key=lambda pair: natural(pair[0])):
            bounds.check(len(path), bounds.MAX_PATH_LENGTH, "characters in one path", file.name)
            parts = [part for part in path.split("/") if part not in ("", ".", "..")]
            if not parts or path.endswith("/") or any(map(_is_hidden, parts)):
                continue
            *inside, last = parts
            name, folders = f"{file.name}/{path}", (*file.folders, file.stem, *inside)
            below = depth + len(inside)
            bounds.check(below, bounds.MAX_FOLDER_DEPTH, "folders inside each other", self.name)
            self._note(f"{name}/", name)
            read = partial(self._unpack, archive, member, name)
            inner = File(name, folders, last, below, member.file_size, read, file.disk)
            yield from self._opened(inner, nesting + 1, below + 1)

    def _read(self, path: str) -> bytes:
        content = bounds.read_content(Path(path))
        self._count(0, len(content))
        return content

    def _unpack(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
        content = bounds.unpacked(read_member(archive, member, name), name)
        self._count(0, len(content) - member.file_size)
        return content

    def _count(self, entries: int, size: int) -> None:
        self._entries, self._bytes = self._entries + entries, self._bytes + size
        bounds.check(self._entries, bounds.MAX_FILES, "files and folders", self.name)
        bounds.check(self._bytes, bounds.MAX_TOTAL_BYTES, "bytes unpacked", self.name)

    def _note(self, real: str, name: str) -> None:
        if first := self._seen.get(real):
            fault = "is given twice" if first == name else f"is the same file as {first}"
            raise InputError(
                f"{name} {fault}, so it could be both learned from and tested on. Give it once."
            )
        self._seen[real] = name


def _is_hidden(name: str) -> bool:
    """Office's lock files start with ~$."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _member_path(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so, and some Windows tools write backslashes."""
    path = member.filename
    if not member.flag_bits & 0x800 and member.filename == member.orig_filename:
        raw = path.encode("cp437")
        path = raw.decode(encoding_among(raw, ("utf_8", "cp437")) or "cp437")
    return composed(path.replace("\\", "/"))


def _text(path: str) -> str:
    """A path that can be printed: bytes that are not UTF-8 are spelled out, as in \\xe9."""
    return composed(os.fsencode(path).decode(errors="backslashreplace"))
