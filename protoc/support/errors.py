"""The failures that users see. Each message names the cause and the cure."""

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

    exit_status = 2


class ToolError(ProtocError):
    """An outside tool or a serial port failed."""

    exit_status = 3
