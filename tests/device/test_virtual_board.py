"""The simulated chip behaves as the data sheet says, where simavr alone does not."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import serial

from device.direct import compile_sources
from device.support import PROBES, UNO, has_ended, process_state, wait_until
from protoc.device.avr.elf import addresses
from protoc.device.avr.virtual import VirtualBoard


@pytest.fixture
def probe(tmp_path):
    return lambda name: compile_sources([PROBES / f"{name}.c"], UNO, tmp_path / f"{name}.elf")


@contextmanager
def talking_to(elf, baud=115200):
    with VirtualBoard(UNO, elf) as board, serial.Serial(board.port, baud, timeout=10) as port:
        yield port


def test_a_skip_over_adiw_or_sbiw_skips_one_word(probe):
    with talking_to(probe("skip")) as port:
        port.write(b"\x00\x01")
        assert list(port.read(2)) == [100 + 5 - 15 - 13, 100 + 5 + 31 + 12 + 63]


def test_a_chip_that_looks_away_keeps_three_bytes_and_flags_the_overrun(probe):
    with talking_to(probe("overrun")) as port:
        port.write(b"-abcdefgh")
        assert port.readline() == b".a.b!h\n"


def test_an_eeprom_write_takes_3_3_ms(probe):
    with talking_to(probe("eeprom")) as port:
        port.write(b"\x5a")
        stored, ticks = port.read(2)
    assert stored == 0x5A
    assert ticks * 0.064 == pytest.approx(3.3, abs=0.1)


def test_interrupt_driven_firmware_loses_nothing(probe):
    message = bytes(range(256)) * 4
    with talking_to(probe("echo")) as port:
        port.write(message)
        assert port.read(len(message)) == message


def test_bytes_are_garbled_at_the_wrong_baud_rate(probe):
    with talking_to(probe("echo"), baud=57600) as port:
        port.write(b"hello")
        echoed = port.read(5)
    assert len(echoed) == 5
    assert not set(echoed) & set(b"hello")


def test_the_profiler_counts_what_can_be_counted_by_hand(probe):
    elf = probe("known_costs")
    watched = [addresses(elf)[name] for name in ("outer", "inner", "deep")]
    with (
        VirtualBoard(UNO, elf, stack_limit=1, watched=watched) as board,
        serial.Serial(board.port, 115200, timeout=10) as port,
    ):
        port.write(b"abc")
        assert port.read(3) == b"abc"
        whole_stack, *outer, inner_cycles, _, _, deep_stack = board.read_profile()
    assert outer == [3 * 24, 6]
    assert inner_cycles == 0
    assert deep_stack == 2 + 2 + 300  # the return address, the frame pointer and the array
    assert whole_stack == 2 + deep_stack


@pytest.mark.parametrize("is_blank", [False, True])
def test_an_idle_board_stops_using_the_processor(is_blank, firmware):
    def sleeps_on():
        before = status.read_text()  # which counts each time that the process has woken
        time.sleep(0.2)
        return status.read_text() == before and process_state(board.pid) == "S"

    with VirtualBoard(UNO, None if is_blank else firmware) as board:
        status = Path(f"/proc/{board.pid}/status")
        wait_until(sleeps_on)


def test_the_board_ends_with_its_block():
    with VirtualBoard(UNO) as board:
        assert Path(board.port).exists()
    assert has_ended(board.pid)


def test_the_board_ends_when_its_owner_is_killed():
    owner = (
        "from protoc.boards import load_board\n"
        "from protoc.device.avr.virtual import VirtualBoard\n"
        "board = VirtualBoard(load_board('uno')); print(board.pid, flush=True); board.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", owner], stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        assert not has_ended(pid)
        process.kill()
    wait_until(lambda: has_ended(pid))
