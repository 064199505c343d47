"""Finds out which of the tools that protoc uses work on this computer."""

from protoc.boards import all_boards
from protoc.device.host import version_of
from protoc.device.toolchain import Finding, toolchain_for

_PYTHON_PACKAGES = {
    "torch": "train, compile",
    "platformio": "compile, flash",
    "scons": "compile, flash",
    "pyserial": "flash, verify",
}


def examine() -> list[Finding]:
    packages = [
        Finding(package, use, version_of(package), f"pip install {package}", required=True)
        for package, use in _PYTHON_PACKAGES.items()
    ]
    toolchains = dict.fromkeys(toolchain_for(one) for one in all_boards() if not one.is_generic)
    return packages + [tool for toolchain in toolchains for tool in toolchain.find_tools()]
