"""protoc emulate"""

import contextlib
import signal
import sys
from pathlib import Path
from typing import Annotated

from protoc.cli.frame import show
from protoc.cli.options import Json, option
from protoc.support.errors import ToolError


def emulate(
    board: Annotated[str, option("NAME", "See `protoc boards`.")] = "uno",
    eeprom: Annotated[
        Path | None, option("FILE", "Keep the EEPROM in this file between runs.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a simulated board until Ctrl-C, and print its serial port.

    Example: protoc emulate --board uno
    """
    from protoc.boards import load_board
    from protoc.device.toolchain import toolchain_for

    chosen = load_board(board)
    # Being told to stop is this command's normal end, even when a shell runs it in the background.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    virtual = toolchain_for(chosen).virtual_board(chosen, eeprom)
    with virtual as running, contextlib.suppress(KeyboardInterrupt):
        show(as_json, {"board": chosen.name, "port": running.port}, running.port)
        sys.stdout.flush()
        if not as_json:
            print(
                f"A simulated {chosen.title} is running. Give its port to flash and verify with "
                "--port, and stop it with Ctrl-C.",
                file=sys.stderr,
            )
        status = running.wait()
        raise ToolError(f"The virtual board stopped with status {status}. Start it again.")
