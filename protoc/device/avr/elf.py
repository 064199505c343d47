"""Reads what was really linked: sizes, addresses and the flash image."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Symbol, SymbolTableSection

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


def read_sizes(elf: Path, name: str = "model") -> Sizes:
    """The sizes of a verification firmware, and of the parts of the library that it calls."""
    code: set[int] = set()  # of addresses, as libgcc's routines overlap
    tables: set[int] = set()
    source = ""
    for symbol in _symbols(elf):
        kind, address = symbol["st_info"]["type"], symbol["st_value"]
        if kind == "STT_FILE":  # A file's static symbols follow its name.
            source = symbol.name
            continue
        owner = source if symbol["st_info"]["bind"] == "STB_LOCAL" and source else symbol.name
        is_library = owner.startswith((f"{name}_", f"{name}.")) or _HELPER.match(symbol.name)
        if is_library and address < _RAM_OFFSET:
            span = range(address, address + symbol["st_size"])
            (tables if kind == "STT_OBJECT" else code).update(span)
    sections = {section.name: section["sh_size"] for section in _open(elf).iter_sections()}
    static_ram = sum(sections.get(name, 0) for name in (".data", ".bss", ".noinit"))
    return Sizes(len(flash_image(elf)), static_ram, len(code), len(tables))


def addresses(elf: Path) -> dict[str, int]:
    """The address of each symbol, within flash or within RAM."""
    return {symbol.name: symbol["st_value"] % _RAM_OFFSET for symbol in _symbols(elf)}


def flash_image(elf: Path) -> bytes:
    image = bytearray()
    for segment in _open(elf).iter_segments("PT_LOAD"):
        start, content = segment["p_paddr"], segment.data()
        if content and start < _RAM_OFFSET:
            image = image.ljust(start, b"\xff")
            image[start : start + len(content)] = content
    return bytes(image)


def _open(elf: Path) -> ELFFile:
    return ELFFile(BytesIO(elf.read_bytes()))


def _symbols(elf: Path) -> list[Symbol]:
    table = _open(elf).get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    return [symbol for symbol in table.iter_symbols() if symbol.name]
