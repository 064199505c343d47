"""The failures that users see. Each message names the cause and the cure."""


class ProtocError(Exception):
    """Base of every error that protoc raises on purpose."""

    exit_status = 2


class CheckFailed(ProtocError):
    """The work was done and the answer is no: a mismatch, or a model that does not fit."""

    exit_status = 1


class InputError(ProtocError, ValueError):
    """A wrong option, or a file that cannot be used."""

    exit_status = 2


class ToolError(ProtocError):
    """An outside tool or a serial port failed."""

    exit_status = 3
