"""The message and the exit status for whatever a command can raise."""

import errno
import os
import re

import typer

from protoc.cli.frame import fail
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
    if isinstance(error, ProtocError):
        return fail(as_json, str(error), error.exit_status, error.details)
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "protoc")
        message = f"{error.format_message()} See: {command} --help"
        return fail(as_json, message, InputError.exit_status)
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return fail(as_json, "Interrupted.", EXIT_INTERRUPTED)
    if wants_traceback():
        raise error
    if _is_out_of_memory(error):
        message = (
            "The computer ran out of memory. Close other programs, or give less data, such as "
            "fewer rows or a longer --hop."
        )
        return fail(as_json, message, ToolError.exit_status)
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        message = (
            f"Reading or writing failed: {error.strerror or error}{place}. "
            "Check the paths, their permissions and the free space."
        )
        return fail(as_json, message, ToolError.exit_status)
    message = (
        f"protoc has a bug: {type(error).__name__}: {error}. Please report it, with what the "
        "same command prints when PROTOC_DEBUG=1 is set."
    )
    return fail(as_json, message, EXIT_BUG)


def wants_traceback() -> bool:
    return bool(os.environ.get("PROTOC_DEBUG"))


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError | ImportError):
        return bool(_NO_MEMORY.search(str(error)))
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
