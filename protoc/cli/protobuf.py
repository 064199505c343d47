"""Google's protobuf compiler is called protoc too, and build scripts may reach this one instead."""

import os
import re
import shutil
from collections.abc import Container

from protoc.support.errors import InputError

_ITS_ARGUMENT = re.compile(r"--\w+_(out|opt)\b|--proto_path|--(en|de)code|--plugin|-I|.*\.proto$")


def refuse_protobuf_arguments(arguments: list[str], commands: Container[str | None]) -> None:
    if not arguments or arguments[0] in commands or not any(map(_ITS_ARGUMENT.match, arguments)):
        return
    other = _other_protoc()
    cure = f"That one is {other}." if other else "Install it from your protobuf-compiler package."
    raise InputError(
        "These are arguments for Google's protobuf compiler, and this protoc compiles classifiers "
        f"for microcontrollers. {cure} This one can also be run as protoc-mcu."
    )


def _other_protoc() -> str | None:
    """The first on the PATH that has no protoc-mcu beside it."""
    for folder in os.get_exec_path():
        found = shutil.which("protoc", path=folder)
        if found and not shutil.which("protoc-mcu", path=folder):
            return found
    return None
