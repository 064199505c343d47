"""Reading and writing users' files without losing any."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from protoc.errors import InputError


def read_bytes(path: Path) -> bytes:
    with explained(path, "read"):
        return path.read_bytes()


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    """Says before the work what would otherwise lose an input, or the result."""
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


def check_version(path: Path, found: object, known: int) -> None:
    if found != known:
        raise InputError(
            f"{path} has format version {found}, and this protoc reads version {known}. "
            "Upgrade protoc."
        )


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever interrupts this leaves the old file or the new one, whole."""
    with explained(path, "write"):
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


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


def _is_stream(path: Path) -> bool:
    """A pipe, a device, or standard output, which the shell may have pointed at a file."""
    is_descriptor = path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())
