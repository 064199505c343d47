"""Takes and their trigger: the specification, and the generated C on the host and on a chip."""

from dataclasses import replace

import numpy as np
import pytest
from device.direct import compile_firmware, compile_project, connected, write_project
from device.support import UNO
from sensors.support import build_driver, drive, make_takes, random_takes, stream_program
from soak import programs

from backends.driver import run
from protoc.backends import backend_for
from protoc.backends.avr import footprint
from protoc.backends.avr.streams import pushing
from protoc.backends.portable.size import input_bytes
from protoc.boards import load_board
from protoc.data.dataset import Cuts
from protoc.device.avr.elf import read_sizes
from protoc.device.avr.profile import profile
from protoc.device.frames import Command
from protoc.device.remote_stream import RemoteStream
from protoc.device.verify import compare
from protoc.program.answers import NOT_READY
from protoc.windows import Channel, Takes, Trigger, signals

PLAIN = Channel("x", 0, 0, 0, 4095)
TAKES = {
    "everything": make_takes(lag=2),
    "marked": make_takes(points=16),
    "statistics": make_takes(300, 2, points=0, channels=(0, 1), lag=5),
    "shape": make_takes(points=8, has_features=False, history=20),
    "one point": make_takes(1, 1, points=1, has_features=False),
}


def readings(takes, samples):
    samples = np.array(samples, np.float32).reshape(len(samples), -1)
    [row] = takes.rows(samples, takes.spans(len(samples)))
    return dict(zip(takes.reading_names, row.tolist(), strict=True))


def bursts(takes, count):
    """Noise of any strength and length, with rests of any length between."""
    rng, parts = np.random.default_rng(0), []
    for _ in range(count):
        rest, noise = signals.rest(takes, 1), signals.noise(takes, rng.integers(1, 200))
        parts += [rest + rng.random() * (noise - rest), rest.repeat(rng.integers(1, 90), axis=0)]
    return np.concatenate(parts).astype(np.float32)


def verify(model, board, program, samples):
    spans = program.window.spans(len(samples))
    rows = program.window.rows(samples, spans)
    return compare(model, board, program, rows, cuts=Cuts(samples, spans, spans))


def test_statistics_do_not_depend_on_the_length():
    takes = Takes(4, (PLAIN,))
    takes = replace(takes, features=takes.possible)
    for repeats in (1, 50, 40_000):
        found = readings(takes, [1000, 1004] * repeats)
        assert (found["x mean"], found["x deviation"]) == (16 * 1002, 8 * 2 + 8)
        assert (found["x minimum"], found["x maximum"]) == (1000, 1004)


@pytest.mark.parametrize("length", [4, 8, 100, 1001, 70_000])
def test_a_ramp_has_one_shape_at_any_length(length):
    shape = readings(Takes(8, (PLAIN,), points=4), (np.arange(length) + 0.5) * 4096 / length)
    assert list(shape.values()) == pytest.approx([32, 96, 160, 224], abs=25 if length > 8 else 0)


def test_the_trigger_keeps_history_waits_for_a_pause_and_drops_knocks():
    trigger = Trigger((0,), 1, 0, start=50, stop=20, history=2, pause=3, shortest=7, longest=20)
    signal = np.zeros(100, np.float32)
    signal[10:16] = 30, 100, 100, 100, 130, 0  # A weak step, then strong ones with a short rest.
    signal[30:] = 100  # A knock.
    signal[40:70:2] = 0  # Too long.
    signal[95:100:2] = 0  # Not over.
    assert Takes(8, (PLAIN,), points=1, trigger=trigger).predicted(signal[:, None]).tolist() == [
        [9, 19]
    ]


def assert_host_c_is_exact(takes, folder, lengths=(1, 2, 5, 31, 32, 33, 1000)):
    binary = build_driver(takes, folder)

    def expected(samples, spans):
        rows = takes.rows(samples, spans).astype(int)
        return np.column_stack([rows, (rows & 255).sum(axis=1) % 3 - 1]).ravel()

    longest = signals.noise(takes, max(lengths))
    longest[len(longest) // 2 :] = signals.square_wave(takes, len(longest), 6)[len(longest) // 2 :]
    for take in [*signals.extreme_takes(takes), *(longest[-length:] for length in lengths)]:
        assert np.array_equal(drive(binary, take, 1), expected(take, takes.spans(len(take))))
    assert drive(binary, longest[:0], 1).tolist() == [NOT_READY]

    stream = bursts(takes, 100)
    if takes.trigger:
        stream = np.concatenate([signals.extreme_events(takes), stream])
    for samples, more in ((stream, []), (signals.as_integers(stream), ["int"])):
        spans = takes.predicted(samples)
        assert np.array_equal(drive(binary, samples, 0, *more), expected(samples, spans))
    return len(takes.predicted(stream))


@pytest.mark.parametrize("name", TAKES)
def test_host_c_gives_every_reading_exactly(name, tmp_path):
    """The sums are first halved after 32,768 samples, and a shape's stride stops at that."""
    most = 700_000 if name in ("shape", "one point") else 100_000
    lengths = 1, 2, 5, 31, 32, 33, 32_768, 32_769, 49_153, most
    n_events = assert_host_c_is_exact(TAKES[name], tmp_path, lengths)
    assert n_events > 10 if TAKES[name].trigger else n_events == 0


@programs(2, share=0.05)
def test_random_takes_on_the_host_and_the_chip(seed, tmp_path):
    takes, board = random_takes(seed), load_board("mega")
    assert_host_c_is_exact(takes, tmp_path)
    program = stream_program(takes)
    with connected(compile_firmware(program, board, tmp_path), board, program) as model:
        result = verify(model, board, program, bursts(takes, 4))
    assert result.passed, result.first_mismatch


@pytest.mark.parametrize("name", ["everything", "statistics", "shape"])
def test_the_chip_equals_the_simulator_within_the_planned_costs(name, tmp_path):
    takes = TAKES[name]
    program, stream, samples = stream_program(takes), pushing(takes), bursts(takes, 6)
    elf = compile_firmware(program, UNO, tmp_path)
    with connected(elf, UNO, program) as model:
        result = verify(model, UNO, program, samples)
    assert result.passed and len(takes.predicted(samples)), result.first_mismatch

    timed = profile(elf, UNO, program, "model", takes.rows(samples, takes.spans(9).repeat(2, 0)))
    assert timed.library_stack <= footprint.stack_bound(program)
    assert read_sizes(elf, "model").library_flash <= backend_for("uno").costs(program).flash_bytes
    size = run(["avr-nm", "-S", "-td", elf]).decode().partition(" b stream\n")[0].split()[-1]
    assert int(size) == input_bytes(program)
    assert timed.pushes[0] == pytest.approx(stream.mean_cycles, rel=0.2)
    assert 0.6 * stream.slowest_cycles <= timed.pushes[1] <= 1.1 * stream.slowest_cycles


@pytest.fixture(scope="module")
def one_channel(tmp_path_factory):
    program = stream_program(make_takes(60, 1, lag=2))
    return program, compile_firmware(program, UNO, tmp_path_factory.mktemp("takes"))


def test_a_take_and_a_trigger_that_outlast_a_16_bit_counter(one_channel):
    program, elf = one_channel
    takes = program.window
    samples = np.concatenate([signals.noise(takes, 66_000), bursts(takes, 3)])
    assert takes.predicted(samples).min() > 66_000
    with connected(elf, UNO, program) as model:
        assert verify(model, UNO, program, samples).passed


def test_marking_a_take_silences_the_trigger_and_drops_what_was_open(one_channel):
    program, elf = one_channel
    takes = program.window
    event = np.concatenate([signals.noise(takes, 40), signals.rest(takes, 60)])
    with connected(elf, UNO, program) as model:
        stream = RemoteStream(model.link, program)
        assert stream.end_take().result == NOT_READY
        assert stream.push(event).n_answers == 1
        stream.push(event[:30])
        stream.begin_take()
        assert stream.push(event).n_answers == 1
        ended = stream.end_take()
        again = model.link.request(Command.END_TAKE, (232).to_bytes(2, "little"))
        assert ended.n_answers == again[0] == 2 and again[4:] == ended.input.tobytes()

        stream.begin_take()
        stream.push(event[:40])
        stream.end_take()
        assert stream.push(event[39:40].repeat(60, axis=0)).n_answers == 3
        fresh = RemoteStream(model.link, program)
        fresh.begin_take()
        fresh.push(event)
        assert np.array_equal(fresh.end_take().input, ended.input)


def test_verify_finds_a_trigger_that_answers_late(one_channel, tmp_path):
    program = one_channel[0]
    source = write_project(program, UNO, tmp_path) / "lib/model/src/model_stream.c"
    source.write_text(source.read_text().replace("define PAUSE 6", "define PAUSE 7"))
    with connected(compile_project(tmp_path, UNO), UNO, program) as model:
        result = compare(model, UNO, program, np.zeros((1, program.n_features)))
    assert (result.passed, result.first_mismatch.what) == (False, "the number of answers")


def test_verify_finds_a_false_event_in_a_file_before_the_first_take(one_channel, monkeypatch):
    program, elf = one_channel
    takes, push, n_quiet = program.window, RemoteStream.push, 777

    def push_with_a_false_event(stream, samples):
        pushed = push(stream, samples)
        return pushed._replace(n_answers=1) if len(samples) == n_quiet else pushed

    monkeypatch.setattr(RemoteStream, "push", push_with_a_false_event)
    samples = np.concatenate([signals.rest(takes, n_quiet), signals.noise(takes, 40)])
    spans = np.array([[n_quiet, len(samples)]])
    cuts = Cuts(samples, spans, spans, restarts=(n_quiet,))
    with connected(elf, UNO, program) as model:
        result = compare(model, UNO, program, takes.rows(samples, spans), cuts=cuts)
    assert not result.passed
    assert (result.first_mismatch.row, result.first_mismatch.what) == (1, "the number of answers")
