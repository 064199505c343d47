"""What the description of a user's own board may hold.

Most of it reaches platformio.ini or a command line, and a build folder may come from anywhere.
"""

import difflib
import re
from typing import Any

from protoc.support.errors import InputError

# A pattern for text, a range for a number.
_WORD, _LINE = r"\w[\w-]*", r"[^\x00-\x1f\x7f]+"
_REQUIRED: dict[str, Any] = {
    "name": _WORD,
    "title": _LINE,
    "mcu": r"at[a-z0-9]+",
    "clock_hz": range(1_000_000, 32_000_001),
    "flash_bytes": range(1, 256 * 1024 + 1),
    "ram_bytes": range(1, 64 * 1024),
    "platformio_id": _WORD,
    "bootloader.protocol": _WORD,
    "bootloader.baud": range(300, 2_000_001),
}
_OPTIONAL: dict[str, Any] = {
    "eeprom_bytes": range(64 * 1024),
    "arduino_variant": _WORD,
    "usb_ids": [r"[0-9a-f]{4}:[0-9a-f]{4}"],
    "native_usb": bool,
    "bootloader.name": r"\w*",
    "bootloader.address": range(256 * 1024),
    "file_name": _LINE,
    "backend": "avr",
}
_REQUIRED_FOR_USB = ("arduino_variant", "usb_ids")
_RULES = _REQUIRED | _OPTIONAL


def unknown_keys(fields: dict[str, Any]) -> list[str]:
    return [key for key in _by_key(fields) if key not in _RULES and key != "bootloader"]


def check_fields(fields: dict[str, Any], source: str) -> None:
    given = _by_key(fields)
    for key, value in given.items():
        if key not in _RULES:
            guess = difflib.get_close_matches(key.strip('"'), _RULES, 1)
            cure = f"Did you mean {guess[0]}?" if guess else "Remove it."
            raise InputError(f'{source}: a board has no "{key}". {cure}')
        if wanted := _fault(value, _RULES[key]):
            raise InputError(f"{source}: {key} cannot be {value!r}. Give {wanted}.")
    required = [*_REQUIRED, *(_REQUIRED_FOR_USB if given.get("native_usb") else ())]
    if missing := [key for key in required if not given.get(key)]:
        raise InputError(
            f"{source} lacks {', '.join(missing)}. Add them, or take them from a similar board "
            'with a line such as base = "uno".'
        )


def _by_key(fields: dict[str, Any]) -> dict[str, Any]:
    """The values by their keys as TOML writes them, in which only a quoted key holds a dot."""
    given = {f'"{key}"' if "." in key else key: v for key, v in fields.items() if v is not None}
    if isinstance(given.get("bootloader"), dict):
        given |= {f"bootloader.{key}": value for key, value in given.pop("bootloader").items()}
    return given


def _fault(value: Any, rule: Any) -> str | None:
    """What the value should have been, if it breaks its rule."""
    if rule is bool:
        return None if isinstance(value, bool) else "true or false"
    if isinstance(rule, range):
        is_sound = type(value) is int and value in rule
        return None if is_sound else f"a whole number from {rule[0]:_} to {rule[-1]:_}"
    if isinstance(rule, list):
        is_sound = isinstance(value, list | tuple) and not any(_fault(v, *rule) for v in value)
        return None if is_sound else 'a list such as ["2341:0043"]'
    is_sound = isinstance(value, str) and bool(re.fullmatch(rule, value, re.ASCII))
    return None if is_sound else "text in quotes, as in the files of the built-in boards"
