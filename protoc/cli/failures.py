"""The message and the exit status for whatever a command can raise."""

import errno
import os
import re

import typer

from protoc.cli.frame import show_error
from protoc.support.errors import InputError, ProtocError, ToolError

# The last two are what a shell reports for SIGINT and for SIGPIPE.
EXIT_BUG, EXIT_INTERRUPTED, EXIT_UNREAD = 4, 130, 141
# Each library has its own words for this.
_NO_MEMORY = re.compile(
    r"(?i)(can't|cannot|could not) allocate|(out of|not enough) memory|bad_alloc"
    r"|failed to map segment"
)


def report_failure(error: BaseException, as_json: bool) -> int:
    """Print the error, and return the exit status."""
    status, message = _diagnosis(error)
    show_error(as_json, message, error.details if isinstance(error, ProtocError) else {})
    return status


def _diagnosis(error: BaseException) -> tuple[int, str]:
    if isinstance(error, ProtocError):
        return error.exit_status, str(error)
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "protoc")
        return InputError.exit_status, f"{error.format_message()} See: {command} --help"
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return EXIT_INTERRUPTED, "Interrupted."
    if wants_traceback():
        raise error
    if _is_out_of_memory(error):
        return ToolError.exit_status, (
            "The computer ran out of memory. Close other programs, or give less data, such as "
            "fewer rows or a longer --hop."
        )
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return ToolError.exit_status, (
            f"Reading or writing failed: {error.strerror or error}{place}. "
            "Check the paths, their permissions and the free space."
        )
    return EXIT_BUG, (
        f"protoc has a bug: {type(error).__name__}: {error}. Please report it, with what the "
        "same command prints when PROTOC_DEBUG=1 is set."
    )


def wants_traceback() -> bool:
    return bool(os.environ.get("PROTOC_DEBUG"))


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError | ImportError):
        return bool(_NO_MEMORY.search(str(error)))
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
