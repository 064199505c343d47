"""`compile --check`, for a user's own CI: whether committed sources still match a model."""

from collections.abc import Mapping
from pathlib import Path

from protoc.build import folder as folders
from protoc.build import stored
from protoc.program import Program
from protoc.support.errors import CheckFailed, InputError


def check_sources(folder: Path, sources: Mapping[str, bytes], program: Program) -> None:
    """Raises CheckFailed unless `folder` holds these sources, and no others of protoc's.

    What is built from them is not compared, since it depends on the compiler and is seldom kept.
    """
    written = (folders.read_manifest(folder) or {}).get("files", ())
    leftovers = [
        path
        for path in written
        if path not in sources and path.endswith((".c", ".h", ".S")) and (folder / path).is_file()
    ]
    changed = folders.differing(folder, sources) + leftovers
    if (folder / stored.FILE_NAME).exists() and not _holds(folder / stored.FILE_NAME, program):
        changed.append(stored.FILE_NAME)
    if changed:
        fault = f"does not match the model: {', '.join(changed)} would change"
        raise CheckFailed(
            f"{folder} {fault if folder.exists() else 'does not exist'}. If these are the options "
            "that it is compiled with, run the same command without --check.",
            {"passed": False, "output": str(folder), "changed_files": changed},
        )


def _holds(path: Path, program: Program) -> bool:
    """By content, as the compressed bytes depend on the zlib at hand."""
    try:
        return stored.load(path).program.hash == program.hash
    except InputError:
        return False
