"""The errors and warnings that users see. Each message names the cause and the cure."""

import inspect
import traceback
import warnings
from collections.abc import Iterable
from itertools import takewhile
from typing import Any


class ProtocError(Exception):
    """Base of every error that protoc raises on purpose. `details` join it in `--json`."""

    exit_status = 2

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}


class CheckFailed(ProtocError):
    """The work was done and the answer is no: a mismatch, or a model that does not fit."""

    exit_status = 1


class InputError(ProtocError, ValueError):
    """A wrong option, or a file that cannot be used."""


class ToolError(ProtocError):
    """An outside tool or a serial port failed."""

    exit_status = 3


class ProtocWarning(UserWarning):
    """The work was done, but the data or the result may not be what the user meant."""


def warn(messages: Iterable[str]) -> None:
    """Issue each message as a Python warning that points at the line which called protoc."""
    for message in messages:
        frames = traceback.walk_stack(inspect.currentframe())
        modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
        inner = takewhile(lambda module: module.startswith(("protoc.", "contextlib")), modules)
        warnings.warn(message, ProtocWarning, stacklevel=len(list(inner)) + 1)
