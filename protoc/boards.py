"""The boards that protoc compiles for. Each is one TOML file in `boards/`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from protoc.assets import BOARDS
from protoc.errors import InputError

# `lpm` takes a 16-bit address.
NEAR_FLASH_BYTES = 64 * 1024


@dataclass(frozen=True)
class Bootloader:
    """The program that a board is sold with, and how avrdude talks to it."""

    name: str
    address: int
    protocol: str
    baud: int


@dataclass(frozen=True)
class Board:
    """A chip and its limits. The generic board has no `mcu`, and zero for every figure."""

    name: str
    title: str
    mcu: str | None = None
    clock_hz: int = 0
    flash_bytes: int = 0
    ram_bytes: int = 0
    eeprom_bytes: int = 0
    platformio_id: str | None = None
    # Its folder of pin definitions in the Arduino core, if the core knows the board.
    arduino_variant: str | None = None
    bootloader: Bootloader | None = None
    # "vendor:product" of the genuine board's USB port, where that names the board.
    usb_ids: tuple[str, ...] = ()
    # A board that differs only in its bootloader, and so is often taken for this one.
    lookalike: str | None = None

    @property
    def is_avr(self) -> bool:
        return self.mcu is not None

    @property
    def has_far_flash(self) -> bool:
        return self.flash_bytes > NEAR_FLASH_BYTES


def load_board(name: str) -> Board:
    """The board called `name`, in any case."""
    boards = {board.name: board for board in all_boards()}
    if name.lower() not in boards:
        raise InputError(
            f'There is no board called "{name}". Choose one of {", ".join(boards)}. '
            "generic writes portable C for any other chip."
        )
    return boards[name.lower()]


def all_boards() -> list[Board]:
    """Every board by name, with the generic one last."""
    boards = map(_read, BOARDS.glob("*.toml"))
    return sorted(boards, key=lambda board: (not board.is_avr, board.name))


def _read(path: Path) -> Board:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    if "bootloader" in fields:
        fields["bootloader"] = Bootloader(**fields["bootloader"])
    fields["usb_ids"] = tuple(fields.get("usb_ids", ()))
    return Board(name=path.stem, **fields)
