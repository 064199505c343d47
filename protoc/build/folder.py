"""Replaces protoc's files in a folder, all or none, and touches nobody else's.

The manifest lists a hash of each file that protoc wrote. New files are first gathered in a draft
folder, and renaming that commits them. Should moving them into place be cut short, the next
command to open the folder finishes the job.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from filelock import FileLock

from protoc.device.host import cache_folder
from protoc.errors import InputError, ToolError
from protoc.files import check_version, explained, write_atomically

MANIFEST = "manifest.json"
FORMAT = 1
_DRAFT, _COMMITTED = ".protoc-draft", ".protoc-committed"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The manifest, if there is one and protoc wrote it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = isinstance(manifest, dict) and manifest.get("generator") == "protoc"
    if is_ours:
        check_version(folder / MANIFEST, manifest.get("format"), FORMAT)
    return manifest if is_ours and isinstance(manifest.get("files"), dict) else None


def check_replaceable(folder: Path, files: Mapping[str, bytes]) -> None:
    """Raises if writing `files` would cost a file that protoc did not write, or an edit."""
    manifest = read_manifest(folder)
    written = _written(manifest)
    at_risk = [MANIFEST] if manifest is None and (folder / MANIFEST).exists() else []
    with explained(folder, "read"):
        for path in sorted({*files, *written}):
            harmless = {written.get(path), _digest(files[path]) if path in files else None}
            if (folder / path).is_file() and _digest((folder / path).read_bytes()) not in harmless:
                at_risk.append(path)
    if at_risk:
        raise InputError(
            f"{folder} holds files that protoc did not write, or that were edited since: "
            f"{', '.join(at_risk)}. Choose another folder, or pass --force to replace them. "
            "To add a model to a project of your own, use --library."
        )


def differing(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """The paths of those `files` that the folder lacks, or holds with other content."""
    with explained(folder, "read"):
        return [
            path
            for path, content in sorted(files.items())
            if not (folder / path).is_file()
            or _digest((folder / path).read_bytes()) != _digest(content)
        ]


def replace_files(
    folder: Path, files: Mapping[str, bytes], fields: dict[str, Any], force: bool
) -> None:
    """Writes `files`, and a manifest of them with `fields`."""
    hashes = {path: _digest(files[path]) for path in sorted(files)}
    manifest = {"generator": "protoc", "format": FORMAT, **fields, "files": hashes}
    contents = {**files, MANIFEST: (json.dumps(manifest, indent=2) + "\n").encode()}
    with locked(folder), explained(folder, "write to"):
        for path in contents:
            _check_place(folder, path)
        if not force:
            check_replaceable(folder, files)
        draft = folder / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        try:
            for path, content in contents.items():
                write_atomically(draft / path, content)
            draft.rename(folder / _COMMITTED)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _finish(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other protoc commands out, and first completes any replacement that was cut short."""
    key = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:2]
    with ExitStack() as stack:
        with suppress(OSError, ToolError):  # A read-only home is no reason to refuse.
            stack.enter_context(FileLock(cache_folder() / f"folder-{key}.lock"))
        with explained(folder, "write to"):
            _finish(folder)
        yield


def _finish(folder: Path) -> None:
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    if manifest := read_manifest(committed):
        new = _written(manifest)
        for path in _written(read_manifest(folder)).keys() - new.keys():
            _remove(folder, path)
        for path in [*new, MANIFEST]:
            if (committed / path).exists():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(committed / path, folder / path)
    shutil.rmtree(committed)


def _check_place(folder: Path, path: str) -> None:
    target = folder / path
    blocker = next((p for p in target.parents if p.exists() and not p.is_dir()), None)
    if blocker or target.is_dir():
        kind = "file" if blocker else "folder"
        raise InputError(
            f"The {kind} {blocker or target} is in the way. Move it, or choose another folder."
        )


def _remove(folder: Path, path: str) -> None:
    (folder / path).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (folder / parent).rmdir()  # only if that left it empty


def _written(manifest: dict[str, Any] | None) -> dict[str, str]:
    """The hashes by path. A path that leads out of the folder is none of ours."""
    files = manifest["files"].items() if manifest else ()
    # Windows paths know both kinds of slash, and drives.
    parsed = ((path, PureWindowsPath(path), digest) for path, digest in files)
    return {path: digest for path, p, digest in parsed if not p.anchor and ".." not in p.parts}


def _digest(content: bytes) -> str:
    """Blind to line ends, which git may change on checkout."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
