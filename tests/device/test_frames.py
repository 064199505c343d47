import subprocess

import numpy as np
import pytest

from device.support import PROBES
from protoc.assets import TEMPLATES
from protoc.device.frames import Frame, FrameReader, pack_values

EVERY_BYTE = bytes(range(256))


def test_a_frame_is_the_documented_bytes():
    assert Frame(1, 1).to_bytes().hex(" ") == "7e 01 01 3e 1f 7e"


def test_any_payload_survives_arriving_a_byte_at_a_time():
    frame, reader = Frame(0x7E, 0x7D, EVERY_BYTE), FrameReader()
    assert [found for byte in frame.to_bytes() for found in reader.feed(bytes([byte]))] == [frame]


def test_no_flipped_bit_gets_through_or_harms_the_next_frame():
    damaged, following = Frame(1, 2, b"\x00~} values").to_bytes(), Frame(2, 4, b"\x01")
    for bit in range(8 * len(damaged)):
        line = bytearray(damaged)
        line[bit // 8] ^= 1 << bit % 8
        assert FrameReader().feed(bytes(line) + following.to_bytes()) == [following]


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


def test_the_firmware_finds_just_the_sound_frames_among_arbitrary_bytes(tmp_path):
    source, program = PROBES / "host_frames.c", tmp_path / "frames"
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover", f"-I{TEMPLATES}/project/src"]
    subprocess.run(["gcc", *flags, source, "-o", program], check=True)

    random, line, sound = np.random.default_rng(0), b"", []
    for size in [*range(70), *range(250, 330)]:
        frame = Frame(size % 256, 2, random.bytes(size))
        line += random.bytes(random.integers(600)) + frame.to_bytes()
        sound += [frame] if size <= 64 else []
    # LeakSanitizer needs ptrace, which containers forbid, and there is no heap to check.
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    echoed = subprocess.run([program], input=line, capture_output=True, check=True, env=options)
    assert FrameReader().feed(echoed.stdout) == sound
