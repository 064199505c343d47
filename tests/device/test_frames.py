import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from learning.support import learner
from sensors.support import make_window, stream_program
from soak import cases

from device.direct import write_project
from device.support import PROBES, UNO
from protoc.device.frames import GREETING, REFUSAL, REPLY, Command, Frame, FrameReader, pack_values

EVERY_BYTE = bytes(range(256))


def test_a_frame_is_the_documented_bytes():
    assert Frame(1, 1).to_bytes().hex(" ") == "7e 01 01 c1 e0 7e"


def test_any_payload_survives_arriving_a_byte_at_a_time():
    frame, reader = Frame(0x7E, 0x7D, EVERY_BYTE), FrameReader()
    assert [found for byte in frame.to_bytes() for found in reader.feed(bytes([byte]))] == [frame]


def test_no_flipped_bit_gets_through_or_harms_the_next_frame():
    damaged, following = Frame(1, 2, b"\x00~} values").to_bytes(), Frame(2, 4, b"\x01")
    for bit in range(8 * len(damaged)):
        line = bytearray(damaged)
        line[bit // 8] ^= 1 << bit % 8
        assert FrameReader().feed(bytes(line) + following.to_bytes()) == [following]


def test_no_zero_can_be_added_to_the_end_of_a_frame_or_lost_from_it():
    frames = [Frame(sequence, 2, b"ab").to_bytes() for sequence in range(256)]
    ending_in_zero = [frame for frame in frames if frame[-2] == 0]
    assert ending_in_zero
    assert not FrameReader().feed(b"".join(frame[:-1] + b"\0~" for frame in frames))
    assert not FrameReader().feed(b"".join(frame[:-2] + b"~" for frame in ending_in_zero))


def test_requests_hold_no_byte_that_makes_a_bootloader_act():
    assert not set(Frame(0x64, 0x20, EVERY_BYTE).to_bytes()) & set(b" d!")


def unpack(payload):
    packed, raw = iter(payload[2:]), []
    for mask in packed:
        raw += [next(packed) if mask >> bit & 1 else 0 for bit in range(8)]
    return int.from_bytes(payload[:2], "little"), bytes(raw)


@pytest.mark.parametrize("n_values", [1, 2, 13, 784])
@pytest.mark.parametrize("zero_share", [0, 0.8, 1])
def test_packed_values_unpack_to_the_row(n_values, zero_share):
    random = np.random.default_rng(0)
    row = (random.normal(size=n_values) * (random.random(n_values) >= zero_share)).astype("<f4")
    received = b""
    for payload in pack_values(row, 64):
        first, raw = unpack(payload)
        assert len(payload) <= 64
        assert 4 * first == len(received)
        received += raw
    assert received == row.tobytes() + bytes(4 * (n_values % 2))


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    """The whole firmware of a stream that learns, under the sanitizers, on standard input."""
    program = stream_program(make_window(6, 3))
    program = replace(program, decision=learner().decision)
    folder = write_project(program, UNO, tmp_path_factory.mktemp("firmware"))
    shutil.copy(PROBES / "host_serial.h", folder / "src/verify-serial.h")
    library, binary = folder / "lib/model/src", folder / "firmware"
    sources = [folder / "src/verify-main.c", *library.glob("*.c")]
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", f"-I{library}"]
    subprocess.run(["gcc", *flags, *sources, "-o", binary], check=True)
    # LeakSanitizer needs ptrace, which containers forbid, and there is no heap to check.
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    return lambda line: subprocess.check_output([binary], input=line, env=options)


def noise(random):
    """Any bytes, short of those that happen to make a sound frame."""
    found = random.bytes(random.integers(600))
    return noise(random) if FrameReader().feed(found + b"~") else found


@pytest.mark.line
def test_the_firmware_answers_just_the_sound_frames_among_arbitrary_bytes(on_host):
    known = set(Command) - {Command.BEGIN_TAKE, Command.END_TAKE, Command.READ_INPUT}
    for seed in range(cases(5)):
        random, line = np.random.default_rng(seed), Frame(1, Command.HELLO).to_bytes()
        expected = [(0, GREETING), (1, REPLY | Command.HELLO)]
        for size in random.permutation([*range(70), *range(70), *range(250, 330)]):
            command = int(random.choice([*Command, random.integers(256)]))
            # Small numbers are likelier to be a feature, a class or an address.
            payload = random.integers(random.choice([1, 3, 256]), size=size, dtype=np.uint8)
            frame = Frame(int(random.integers(256)), command, payload.tobytes())
            added = b"\0" * (random.random() < 0.1)
            line += frame.to_bytes()[:-1] + added + b"~"
            if size <= 64 and not added:
                answer = REPLY | command if command in known else REFUSAL
                expected.append((frame.sequence, answer))
            line += noise(random)
        replies = FrameReader().feed(on_host(line))
        assert [(frame.sequence, frame.command) for frame in replies] == expected
