"""A bad line may slow `verify` down or stop it with a reason. It never changes the verdict."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import pytest
from learning.support import learner
from sensors.support import make_window, stream_program
from soak import cases

from device.direct import compile_firmware, compile_sources, connected
from device.faulty_line import FLAG, Faults, FaultyLine
from device.support import PROBES, UNO, make_program, make_rows, silent_port
from protoc.device import link, ports
from protoc.device.avr.virtual import VirtualBoard
from protoc.device.frames import REPLY, Command, FrameReader
from protoc.device.memory import BoardMemory
from protoc.device.remote import RemoteModel
from protoc.device.verify import compare
from protoc.support.errors import ToolError

PROGRAMS = {
    "plain": make_program(),
    "learning": learner(),
    "stream": stream_program(make_window(6, 3, 3, is_raw=True)),
}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(link, "BOOT_SECONDS", 0.05)
    monkeypatch.setattr(link, "FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(link, "WRITE_WAIT_SECONDS", 0.05)


@pytest.fixture
def damage_with(monkeypatch):
    def damage_with(damage):
        monkeypatch.setattr(link, "open_port", lambda *at: FaultyLine(ports.open_port(*at), damage))

    return damage_with


@pytest.fixture
def connect(small_program, damage_with):
    @contextmanager
    def connect(elf, damage=bytes):
        damage_with(damage)
        with VirtualBoard(UNO, elf) as board, link.Link(board.port) as line:
            yield board, RemoteModel(line, small_program.hash)

    return connect


def verdict(model, program):
    """Of six rows, the fourth alone has whole numbers. A board that learns is taught first."""
    rows = make_rows(program, 6) + 0.25
    rows[3] -= 0.25
    if program.decision.learning:
        memory = BoardMemory(model, program)
        for row, index in zip(rows, (3, 1, 3), strict=False):
            memory.learn(row, index)
        memory.forget(1)
        memory.check()
    found = compare(model, UNO, program, rows)
    return found.matches, found.first_mismatch, found.learned_classes


@pytest.mark.line
@pytest.mark.parametrize("is_sound", [True, False], ids=["sound", "wrong in one row"])
@pytest.mark.parametrize("kind", PROGRAMS)
def test_no_fault_changes_the_verdict(kind, is_sound, damage_with, tmp_path):
    program = PROGRAMS[kind]
    flags = [] if is_sound else [PROBES / "sabotage.c", "-Wl,--wrap=model_encode_int"]
    elf = compile_firmware(program, UNO, tmp_path, flags=flags)
    with connected(elf, UNO, program) as model:
        truth = verdict(model, program)
    assert truth[0] == (6 if is_sound else 5)

    runs, faults, stops = cases(2, share=1 / 6), Counter(), Counter()
    for run in range(runs):
        with VirtualBoard(UNO, elf) as board:
            damage_with(damage := Faults(f"{kind} {is_sound} {run}", board))
            try:
                with link.Link(board.port) as line:
                    assert verdict(RemoteModel(line, program.hash), program) == truth, run
            except ToolError as error:
                stops[str(error).replace(board.port, "PORT")] += 1
        assert damage.counts
        faults += damage.counts
    print(f"{runs} runs with {faults.total()} faults: {dict(faults)}. Stopped: {dict(stops)}")
    assert stops.total() <= runs // 10


def test_damage_that_passes_the_crc_gives_no_verdict(connect, firmware, small_program):
    forged = []

    def forge_one_reply(message):
        frames = FrameReader().feed(FLAG + message)
        if forged or not frames or frames[0].command != REPLY | Command.CLASSIFY:
            return message
        forged.append(replace(frames[0], payload=b"\x09" + frames[0].payload[1:]))
        return forged[0].to_bytes()

    with (
        connect(firmware, forge_one_reply) as (_, model),
        pytest.raises(ToolError, match=r"Row 1 differed .* matched when it was sent again"),
    ):
        compare(model, UNO, small_program, make_rows(small_program, 2))


@pytest.mark.parametrize("command", [Command.ENCODE_FLOATS, Command.CLASSIFY])
def test_a_reset_in_mid_row_starts_the_row_again(command, connect, firmware, small_program):
    seen = []

    def reset_at_the_second_request(message):
        frames = FrameReader().feed(message)
        if frames and frames[0].command == command:
            seen.append(message)
            if len(seen) == 2:
                board.press_reset()
        return message

    with connect(firmware, reset_at_the_second_request) as (board, model):
        result = compare(model, UNO, small_program, make_rows(small_program))
    assert result.passed
    assert result.restarts >= 1


def test_a_board_that_keeps_restarting_is_reported(connect, firmware, small_program):
    def reset_at_every_prediction(message):
        if any(frame.command == Command.CLASSIFY for frame in FrameReader().feed(message)):
            board.press_reset()
            return b""
        return message

    with (
        connect(firmware, reset_at_every_prediction) as (board, model),
        pytest.raises(ToolError, match="keeps restarting"),
    ):
        compare(model, UNO, small_program, make_rows(small_program))


@pytest.mark.parametrize(
    ("ruin", "cause"),
    [
        (lambda message: b"", "stopped answering"),
        (lambda message: message if message.startswith(FLAG) else message[1:], "too noisy"),
    ],
)
def test_a_ruined_line_is_reported(ruin, cause, connect, firmware, small_program, monkeypatch):
    damage = bytes
    with connect(firmware, lambda message: damage(message)) as (_, model):
        damage = ruin
        monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.2)
        with pytest.raises(ToolError, match=cause):
            compare(model, UNO, small_program, make_rows(small_program))


def test_an_unplugged_board_is_reported(connect, firmware, small_program):
    with connect(firmware) as (board, model), pytest.raises(ToolError, match="unplugged"):
        rows = make_rows(small_program)
        compare(model, UNO, small_program, rows, on_progress=lambda done: board.stop())


def test_a_silent_port_is_reported(monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.1)
    with (
        silent_port() as port,
        link.Link(port) as line,
        pytest.raises(ToolError, match=r"Nothing answers.*protoc flash"),
    ):
        RemoteModel(line, 0)


def test_a_sketch_that_echoes_is_not_taken_for_the_firmware(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 1)
    echo = compile_sources([PROBES / "echo.c"], UNO, tmp_path / "echo.elf")
    with pytest.raises(ToolError, match="sends something, but not"), connect(echo):
        pass
