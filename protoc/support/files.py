"""Reading and writing users' files without losing any."""

import io
import os
import re
import secrets
import shutil
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protoc.support.errors import InputError

# Far above any model, and a bound on what naming the wrong file can cost.
MAX_STORED_BYTES = 2**30
_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_MAX_LINKS = 40


def read_bytes(path: Path) -> bytes:
    with explained(path, "read"), path.open("rb") as file:
        content, size = io.BytesIO(), path.stat().st_size  # which is 0 for a pipe
        while max(size, content.tell()) <= MAX_STORED_BYTES:
            if not content.write(file.read(2**20)):
                return content.getvalue()
    raise InputError(f"{path} is over 1 GB, which is more than protoc reads. Check the path.")


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    """Raises if `output` is one of the `inputs`, or cannot be written."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file in it.")
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise InputError(
            f"That would overwrite {output}, which is an input. Give another --output."
        )
    if blocking := next((parent for parent in output.parents if parent.is_file()), None):
        raise InputError(
            f"{blocking} is a file, so {output} cannot be in it. Give another --output."
        )
    place = next(parent for parent in output.resolve().parents if parent.exists())
    if not is_stream(output) and not os.access(place, os.W_OK):
        raise InputError(f"{place} cannot be written to. Give another --output.")


def is_whole_archive(content: bytes) -> bool:
    """Whether this is a zip file whose checksums hold. Torch checks none, and NumPy only some."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            # No checksum covers the directory. There, a comment swallows the members after it, a
            # repeated name hides one, and torch reads stray memory for one marked as a folder.
            names = {one.filename for one in members if not one.comment and not _is_folder(one)}
            unpacked = sum(member.file_size for member in members)
            is_sound = len(names) == len(members) and unpacked <= MAX_STORED_BYTES
            return is_sound and archive.testzip() is None
    except Exception:  # Each field of a zip file has its own way to fail.
        return False


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever interrupts this leaves the old file or the new one, whole."""
    with explained(path, "write"):
        if (descriptor := descriptor_of(path)) is not None:
            # Opening it anew would give it a position of its own, and others would write over it.
            for printed in filter(None, (sys.__stdout__, sys.__stderr__)):
                printed.flush()
            with os.fdopen(descriptor, "wb", closefd=False) as inherited:
                inherited.write(content)
            return
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = path.resolve()
        draft = target.with_name(f".protoc-{secrets.token_hex(4)}.part")
        try:
            write_to_disk(draft, content)
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_to_disk(path: Path, content: bytes) -> None:
    """Writes a new file, and returns once it would survive a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def explained(path: Path, verb: str) -> Iterator[None]:
    """Turn the system's refusal into a message with a cure."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file instead.") from None
    except OSError as error:
        raise InputError(
            f"Cannot {verb} {path}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None


def is_stream(path: Path) -> bool:
    """A pipe, a device, or standard output, which the shell may have pointed at a file."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return is_special or descriptor_of(path) is not None


def descriptor_of(path: Path) -> int | None:
    """The open file of this process that a path such as /dev/stdout, or a link to that, names."""
    with suppress(OSError, ValueError, RuntimeError):  # It is no link, or not even a path.
        for _ in range(_MAX_LINKS):
            name = (path.parent.resolve() / path.name).as_posix()
            if numbered := re.fullmatch(rf"(?:/dev|/proc/{os.getpid()})/fd/([0-9]{{1,9}})", name):
                return int(numbered[1])
            if name in _STANDARD_STREAMS:
                return _STANDARD_STREAMS[name]
            path = path.parent / path.readlink()
    return None


def _is_folder(member: zipfile.ZipInfo) -> bool:
    """By its MS-DOS attribute, where its name does not say so."""
    return bool(member.external_attr & 0x10) and not member.is_dir()
