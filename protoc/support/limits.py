"""What a model is allowed to cost, and how sizes and shares are written."""

import math
import re
from dataclasses import dataclass, replace

from protoc.support.errors import InputError

KB = 1024
DEFAULT_BUDGET = 32 * KB
# Twice what an Arduino sketch needs to use Serial.
RESERVED_FLASH, RESERVED_RAM = 4 * KB, 400


@dataclass(frozen=True)
class Limits:
    """The limits that a model is trained for. It stores those that `compile` is to keep.

    The reserves are what the board must have left for a sketch. `smallest` says that no budget was
    given, so training looks for the smallest model that is as good as the best. The limits allow
    for rejecting the share `unknown` of known inputs, and for `learn` classes taught on the board.
    """

    budget: int = DEFAULT_BUDGET
    board: str | None = None
    max_ms: float | None = None
    reserve_flash: int = RESERVED_FLASH
    reserve_ram: int = RESERVED_RAM
    smallest: bool = False
    max_cycles: int | None = None
    unknown: float | None = None
    learn: int | None = None

    @property
    def is_timed(self) -> bool:
        return bool(self.max_ms or self.max_cycles)

    @property
    def stored(self) -> "Limits":
        return replace(self, reserve_flash=RESERVED_FLASH, reserve_ram=RESERVED_RAM, smallest=False)


def parse_size(size: str | int) -> int:
    """Bytes in a size such as `8kB`, `1.5 kB` or `2000`."""
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*(k|kb|kib|b|)", str(size).strip().lower())
    if not match:
        raise InputError(f'"{size}" is not a size. Write it as 8kB, or in bytes, as 8192.')
    return int(float(match[1]) * (KB if match[2].startswith("k") else 1))


def parse_share(given: str | float, option: str, example: int, most: float = 1) -> float:
    """A share such as `5%`. A bare number is always a fraction."""
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%"))
    except ValueError:
        share = math.nan
    if text.endswith("%"):
        share = round(share / 100, 12)  # so that 95.1% is the same float as 951 / 1000
    if not 0 <= share <= most:
        raise InputError(
            f'{option} cannot be "{given}". Give 0% to {most:.0%}, written as {example}% or as '
            f"{example / 100:g}."
        )
    return share
