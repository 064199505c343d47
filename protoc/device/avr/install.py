"""How to install the programs that build, flash and simulate an AVR."""

import sys
from pathlib import Path

from protoc.support.errors import ToolError

ARDUINO_CORE = Path("/usr/share/arduino/hardware/arduino/avr")
_INSTALL_COMMANDS = {
    "linux": {
        "avr-gcc": "sudo apt-get install gcc-avr avr-libc",
        "avrdude": "sudo apt-get install avrdude",
        "simavr": "sudo apt-get install gcc libsimavr-dev libelf-dev",
        "arduino-core": "sudo apt-get install arduino-core-avr",
    },
    "darwin": {
        "avr-gcc": "brew install osx-cross/avr/avr-gcc",
        "avrdude": "brew install avrdude",
    },
    "win32": {
        "avr-gcc": "winget install ZakKemble.avr-gcc",
        "avrdude": "winget install AVRDudes.AVRDUDE",
    },
}


def install_command(tool: str) -> str | None:
    """The command that installs `tool` on this kind of system, if there is one."""
    return _INSTALL_COMMANDS.get(sys.platform, {}).get(tool)


def missing(tool: str, purpose: str) -> ToolError:
    command = install_command(tool)
    cure = f"Install it with: {command}" if command else "Install it and put it on the PATH."
    return ToolError(f"{purpose} needs {tool}, which was not found. {cure}")
