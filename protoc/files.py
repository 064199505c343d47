"""Reading and writing users' files without losing any."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from protoc.errors import InputError


def read_bytes(path: Path) -> bytes:
    with explained(path, "read"):
        return path.read_bytes()


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever interrupts this leaves the old file or the new one, whole."""
    with explained(path, "write"):
        if path.exists() and not path.is_file() and not path.is_dir():
            path.write_bytes(content)  # A pipe or a device must not be replaced.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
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
