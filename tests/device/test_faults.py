"""A bad line may slow `verify` down or stop it with a reason. It never changes the verdict."""

import random
from contextlib import contextmanager

import pytest

from device.direct import compile_firmware, compile_sources
from device.support import PROBES, UNO, make_rows, silent_port
from protoc.device import link, ports
from protoc.device.frames import REPLY, Command, Frame, FrameReader
from protoc.device.remote import RemoteModel
from protoc.device.verify import compare
from protoc.device.virtual import VirtualBoard
from protoc.errors import ToolError


class FaultyLine:
    """A real serial port whose traffic, in both directions, passes through `damage`."""

    def __init__(self, port, damage):
        self.port, self.damage = port, damage

    def write(self, sent):
        self.port.write(self.damage(sent))

    def read(self, size):
        # Whole frames at a time, so that a seed gives the same faults however the bytes arrive.
        received = self.port.read_until(b"\x7e") if size else b""
        return self.damage(received) if len(received) > 1 else received

    def __getattr__(self, name):
        return getattr(self.port, name)


class Noise:
    """Drops, flips, repeats, adds to or delays the bytes of one message in six."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.n_faults = 0
        self.held = {True: b"", False: b""}

    def __call__(self, message):
        is_request = message.startswith(b"\x7e")
        late, self.held[is_request] = self.held[is_request], b""
        if self.random.random() > 1 / 6:
            return late + message
        self.n_faults += 1
        at = self.random.randrange(len(message))
        before, byte, after = message[:at], message[at : at + 1], message[at + 1 :]
        flipped = bytes([byte[0] ^ 1 << self.random.randrange(8)])
        outcomes = [
            before + after,
            before + flipped + after,
            before + 2 * byte + after,
            before + self.random.randbytes(20) + after,
            message + message,
            b"",
            None,
        ]
        outcome = self.random.choice(outcomes)
        if outcome is None:
            outcome, self.held[is_request] = before, byte + after
        return late + outcome


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(link, "BOOT_SECONDS", 0.05)
    monkeypatch.setattr(link, "FIRST_WAIT_SECONDS", 0.01)


@pytest.fixture
def connect(small_program, monkeypatch):
    @contextmanager
    def connect(elf, damage=bytes):
        monkeypatch.setattr(link, "open_port", lambda *at: FaultyLine(ports.open_port(*at), damage))
        with VirtualBoard(UNO, elf) as board, link.Link(board.port) as line:
            yield board, RemoteModel(line, small_program.hash)

    return connect


def test_noise_is_never_taken_for_a_mismatch(connect, firmware, small_program):
    noise = Noise(seed=0)
    with connect(firmware, noise) as (_, model):
        result = compare(model, UNO, small_program, make_rows(small_program, 100))
    assert noise.n_faults > 80
    assert result.n_repeats > 40
    assert result.passed


def test_noise_never_hides_a_mismatch(connect, small_program, tmp_path):
    elf = compile_firmware(
        small_program, UNO, tmp_path, flags=[PROBES / "sabotage.c", "-Wl,--wrap=model_scores"]
    )
    with connect(elf, Noise(seed=1)) as (_, model):
        result = compare(model, UNO, small_program, make_rows(small_program, 20))
    assert (result.n_matches, result.first_mismatch.stage) == (0, "vote")


def test_damage_that_passes_the_crc_is_not_taken_for_a_mismatch(connect, firmware, small_program):
    forged = []

    def lose_one_reply_and_forge_the_next(message):
        frames = FrameReader().feed(b"\x7e" + message)
        if len(forged) == 2 or not frames or frames[0].command != REPLY | Command.CLASSIFY:
            return message
        forged.append(frames[0])
        wrong = Frame(frames[0].sequence, frames[0].command, b"\x09" + frames[0].payload[1:])
        return wrong.to_bytes() if len(forged) == 2 else b""

    with connect(firmware, lose_one_reply_and_forge_the_next) as (_, model):
        assert compare(model, UNO, small_program, make_rows(small_program, 2)).passed
    assert len(forged) == 2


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
    assert result.n_restarts >= 1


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


def test_a_board_that_falls_silent_is_reported(connect, firmware, small_program, monkeypatch):
    is_cut = False
    with connect(firmware, lambda message: b"" if is_cut else message) as (_, model):
        is_cut = True
        monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.1)
        with pytest.raises(ToolError, match="stopped answering"):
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
