"""Finds out which of the tools that protoc uses work on this computer."""

import importlib.metadata

from protoc.boards import all_boards
from protoc.device.toolchain import Finding, toolchain_for

_PYTHON_PACKAGES = {
    "torch": "train, compile",
    "platformio": "compile, flash",
    "scons": "compile, flash",
    "pyserial": "flash, verify",
}


def examine() -> list[Finding]:
    packages = [
        Finding(package, use, _version(package), f"pip install {package}", required=True)
        for package, use in _PYTHON_PACKAGES.items()
    ]
    toolchains = dict.fromkeys(toolchain_for(one) for one in all_boards() if not one.is_generic)
    return packages + [tool for toolchain in toolchains for tool in toolchain.find_tools()]


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None
