"""What protoc has on this computer: Python packages, temporary folders, and its cache."""

import errno
import hashlib
import importlib.metadata
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from protoc.support.errors import ToolError

_NAME = "protoc-mcu"
_CONTENTS = "contents.json"
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def version_of(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def no_room() -> ToolError:
    return ToolError(
        "There is no room for temporary files or for the cache. Free some space, or set TMPDIR "
        "and PROTOC_CACHE_DIR to folders that have it."
    )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. If its disk fills, the error says so."""
    try:
        with tempfile.TemporaryDirectory(prefix="protoc-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno in _FULL_DISK or "No usable temporary" in str(error):
            raise no_room() from error
        raise


def cache_folder() -> Path:
    if chosen := os.environ.get("PROTOC_CACHE_DIR"):
        return Path(chosen).absolute()
    # Release 0.1.0 did not heed XDG_CACHE_HOME on a Mac. Elsewhere the two agree.
    if sys.platform == "darwin" and (earlier := Path.home() / "Library/Caches" / _NAME).is_dir():
        return earlier
    return user_cache_path(_NAME, appauthor=False, opinion=False)


@contextmanager
def alone_with(path: Path, wait: bool = True) -> Iterator[None]:
    """Keeps out any other protoc that asks for this path. Unless it may `wait`, raises Timeout."""
    key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(cache_folder() / f"log-{key}.lock", -1 if wait else 0))
        except Timeout:
            raise
        except (OSError, ToolError):
            pass  # A read-only home is no reason to refuse.
        yield


def cached(name: str, sources: Iterable[Path | str], make: Callable[[Path], None]) -> Path:
    """A folder that `make` has filled, once for each state of the files and words in `sources`.

    It appears by a rename, so other processes see all of it or none. It lists its own files, and
    is made again if a disk cleaner takes some of them.
    """
    digest = hashlib.sha256(_CONTENTS.encode())
    for source in sources:
        digest.update(source.read_bytes() if isinstance(source, Path) else source.encode())
    folder = cache_folder() / f"{name}-{digest.hexdigest()[:12]}"
    if _is_whole(folder):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(folder.with_name(f"{folder.name}.lock")),
            tempfile.TemporaryDirectory(prefix="draft-", dir=folder.parent) as temporary,
        ):
            if not _is_whole(folder):  # or else another process got there first
                (draft := Path(temporary, name)).mkdir()
                make(draft)
                (draft / _CONTENTS).write_text(json.dumps(_sizes(draft)), encoding="utf-8")
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
    except OSError as error:
        raise ToolError(
            f"Cannot write to the cache {folder.parent}: {error.strerror}. "
            "Set PROTOC_CACHE_DIR to a folder that can be written."
        ) from error
    return folder


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_size for path in files}


def _is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / _CONTENTS).read_bytes())
        return all((folder / path).stat().st_size == size for path, size in sizes.items())
    except (OSError, ValueError):
        return False
