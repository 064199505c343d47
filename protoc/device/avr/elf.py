"""Reads what was really linked: sizes, addresses and the flash image."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

# avr-ld gives RAM the addresses from here up, so that they do not collide with flash.
_RAM_OFFSET = 0x800000
# The routines of libgcc and of the C library that generated code may call.
_HELPER = re.compile(r"mem(cpy|set|move)|eeprom_|__(?!vector|do_|tablejump|cxa_|empty)")


@dataclass(frozen=True)
class Sizes:
    """Bytes. The library's code includes the compiler's helpers that it calls. No stack is here."""

    firmware_flash: int
    firmware_static_ram: int
    library_code: int
    library_tables: int

    @property
    def library_flash(self) -> int:
        return self.library_code + self.library_tables


@dataclass(frozen=True)
class _Symbol:
    name: str
    address: int
    size: int
    is_data: bool
    source: str | None  # known for static symbols only


def read_sizes(elf: Path, name: str = "model") -> Sizes:
    """The sizes of a verification firmware, and of the parts of the library that it calls."""
    code: set[int] = set()  # of addresses, as libgcc's routines overlap
    tables: set[int] = set()
    for symbol in _symbols(elf):
        if _is_library(symbol, name) and symbol.address < _RAM_OFFSET:
            span = range(symbol.address, symbol.address + symbol.size)
            (tables if symbol.is_data else code).update(span)
    sections = {section.name: section["sh_size"] for section in _open(elf).iter_sections()}
    static_ram = sum(sections.get(name, 0) for name in (".data", ".bss", ".noinit"))
    return Sizes(len(flash_image(elf)), static_ram, len(code), len(tables))


def addresses(elf: Path) -> dict[str, int]:
    """The address of each symbol, within flash or within RAM."""
    return {symbol.name: symbol.address % _RAM_OFFSET for symbol in _symbols(elf)}


def flash_image(elf: Path) -> bytes:
    image = bytearray()
    for segment in _open(elf).iter_segments("PT_LOAD"):
        start, content = segment["p_paddr"], segment.data()
        if content and start < _RAM_OFFSET:
            image = image.ljust(start, b"\xff")
            image[start : start + len(content)] = content
    return bytes(image)


def _is_library(symbol: _Symbol, name: str) -> bool:
    prefixes = (f"{name}_", f"{name}.")
    own = (symbol.source or symbol.name).startswith(prefixes)
    return own or bool(_HELPER.match(symbol.name))


def _open(elf: Path) -> ELFFile:
    return ELFFile(BytesIO(elf.read_bytes()))


def _symbols(elf: Path) -> list[_Symbol]:
    table = _open(elf).get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    symbols, source = [], None
    for entry in table.iter_symbols():
        kind, is_static = entry["st_info"]["type"], entry["st_info"]["bind"] == "STB_LOCAL"
        if kind == "STT_FILE":
            source = entry.name
        elif entry.name:
            address, size, is_data = entry["st_value"], entry["st_size"], kind == "STT_OBJECT"
            symbols.append(
                _Symbol(entry.name, address, size, is_data, source if is_static else None)
            )
    return symbols
