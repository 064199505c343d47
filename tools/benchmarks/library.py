"""Checks the library that a model compiles to, as a piece of someone else's program.

Options after the model go to `protoc compile`. It exits with 1 if a check fails.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import serial

from protoc.build import Build, stored
from protoc.device.avr.elf import addresses, read_sizes
from protoc.device.avr.project import build_firmware, build_in_place
from protoc.device.avr.virtual import VirtualBoard
from protoc.device.frames import BAUD
from protoc.support.assets import TEMPLATES

TYPED_ROWS = 20
STRICT = ("-Wall", "-Wextra", "-Werror")
# A C compiler, its C++ compiler, and their flags. Some warnings come only with optimisation.
COMPILERS = (
    ("gcc", "g++", ("-O2", "-Wpedantic")),
    ("clang", "clang++", ("-O2", "-Wpedantic")),
    ("avr-gcc", "avr-g++", ("-Os", "-mmcu=atmega328p")),
    ("avr-gcc", "avr-g++", ("-Os", "-mmcu=atmega2560")),
)

Finding = tuple[str, bool]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("tools/benchmark library", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--board", default="uno")
    given, options = parser.parse_known_args(argv)
    with tempfile.TemporaryDirectory() as temporary:
        work, passed = Path(temporary), True
        first, second = (
            _compile([given.model, "--board", given.board, *options], work / name, seed)
            for seed, name in enumerate(("first", "second build"))
        )
        checks = (_repeat(first, second), _warnings(first, work), _examples(first, work))
        for findings in (*checks, _move(second, work)):
            for text, is_sound in findings:
                print("ok    " if is_sound else "FAILED", text)
                passed &= is_sound
    sys.exit(0 if passed else 1)


def _compile(arguments: list[str | Path], folder: Path, hash_seed: int) -> Build:
    command = [sys.executable, "-m", "protoc", "compile", *arguments, "--zip", "-o", folder]
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return Build.open(folder)


def _repeat(first: Build, second: Build) -> Iterator[Finding]:
    one, other = (
        {path.name: path.read_bytes() for path in build.files} for build in (first, second)
    )
    differing = [name for name in one if one[name] != other.get(name)]
    yield f"two compiles give {len(one)} files; differing: {differing or 'none'}", not differing


def _warnings(build: Build, work: Path) -> Iterator[Finding]:
    sources = build.folder / "lib" / build.name / "src"
    user = work / "user.cpp"
    user.write_text(f'#include "{build.name}.h"\n')
    for c, cpp, flags in COMPILERS:
        commands: list[list[str | Path]] = [
            [c, "-std=c99", *STRICT, *flags, "-c", *sorted(sources.glob("*.[cS]"))],
            [cpp, "-std=c++11", *STRICT, *flags, f"-I{sources}", "-c", user],
        ]
        statuses = [subprocess.run(command, cwd=work).returncode for command in commands]
        yield f"no warning as C99 or from C++11: {c} {' '.join(flags)}", not any(statuses)


def _examples(build: Build, work: Path) -> Iterator[Finding]:
    board = build.board
    for example in sorted((build.folder / "lib" / build.name / "examples").iterdir()):
        project = work / example.name
        shutil.copytree(example, project / "src")
        shutil.copytree(build.folder / "lib", project / "lib")
        (project / "platformio.ini").write_text(
            f"[env:{board.name}]\nplatform = atmelavr\nboard = {board.platformio_id}\n"
            f"framework = arduino\nbuild_src_flags = {' '.join(STRICT)}\n"
        )
        elf = build_in_place(project, board)
        sizes = read_sizes(elf)
        ram = sizes.firmware_static_ram + build.manifest["ram_bytes"]
        text = (
            f"{example.name} takes {sizes.firmware_flash:,} B of flash (the library: "
            f"{build.manifest['flash_bytes']:,}), and {ram:,} B of RAM with the library's stack"
        )
        yield text, ram < board.ram_bytes
        if example.name == "SerialMonitor" and not build.program.window:
            yield _type_rows(build, elf)


def _type_rows(build: Build, elf: Path) -> Finding:
    rows = stored.load(build.folder / stored.FILE_NAME).sample.x[:TYPED_ROWS]
    found, matches = build.classify(rows), 0
    with (
        VirtualBoard(build.board, elf, stack_limit=addresses(elf)["_end"] - 1) as chip,
        serial.Serial(chip.port, BAUD, timeout=60) as port,
    ):
        port.write(b"?\n")  # Its complaint marks the end of its greeting.
        port.read_until(b"reading 1\r\n")
        for row, index, confidence in zip(rows, found.indices, found.confidences, strict=True):
            port.write(",".join(f"{reading:.9g}" for reading in row).encode() + b"\n")
            known = f"{build.labels[index]}, confidence {confidence / 255:.0%}"
            matches += port.readline().decode().strip() == (known if index >= 0 else "unknown")
        ram = read_sizes(elf).firmware_static_ram + chip.read_profile()[0]
    text = f"{matches} of {len(rows)} typed rows get the simulator's answer, in {ram:,} B of RAM"
    return text, matches == len(rows)


def _move(build: Build, work: Path) -> Iterator[Finding]:
    places = (bytes(work), bytes(TEMPLATES), os.fsencode(sys.prefix))
    sources = [path for path in build.files if path.suffix != ".elf"]
    holds_path = any(place in path.read_bytes() for path in sources for place in places)
    yield "no file names the build folder, the templates or Python", not holds_path
    before = (build.folder / "firmware.hex").read_bytes()
    _, intel_hex = build_firmware(build.folder.rename(work / "moved"), build.board)
    yield "moved elsewhere, it builds the same firmware", intel_hex.read_bytes() == before


if __name__ == "__main__":
    main()
