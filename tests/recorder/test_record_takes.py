"""`protoc record` into a folder of takes, with a pseudo-terminal as the board."""

import os
import signal
import subprocess
import sys
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from commands import protoc, snapshot
from device.support import wait_until

import protoc as api
from protoc.data import read_for_training
from protoc.recorder.movement import ByMovement
from protoc.recorder.printed import LineFilter

HEADING = b"millis,x,y\n"


class Board:
    """Runs a sketch, a function of no arguments, once the recorder is listening."""

    def __init__(self):
        self.far, self.near = os.openpty()
        tty.setraw(self.near)
        self.port, self.listening = os.ttyname(self.near), threading.Event()

    def send(self, content):
        with os.fdopen(self.far, "wb", closefd=False) as line:
            line.write(content)

    def start(self, sketch):
        self.listening.clear()
        threading.Thread(target=lambda: self.listening.wait(10) and sketch(), daemon=True).start()

    def record(self, sketch, *options):
        self.start(sketch if callable(sketch) else lambda: self.send(sketch))
        return protoc("record", "--port", self.port, *options)


@pytest.fixture
def board(tmp_path, monkeypatch):
    board, at_start = Board(), LineFilter.at_start_of_line
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        LineFilter, "at_start_of_line", lambda it: (at_start(it), board.listening.set())
    )
    yield board
    for end in (board.near, board.far) if board.far else (board.near,):
        os.close(end)


@pytest.fixture
def keyboard(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as keys:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield keys


def readings(seconds, *movements, rate=100, noise=1.0):
    """The time in ms, and two channels of which the first shakes from each start to each end."""
    count = round(seconds * rate)
    values = np.random.default_rng(0).normal(500, noise, (count, 2))
    for start, end in movements:
        span = np.arange(round(start * rate), round(end * rate))
        values[span, 0] += 200 * (-1) ** span
    return np.column_stack([np.arange(count) * 1000 / rate, values]).round().astype(int)


def printed(table):
    return "".join(",".join(map(str, row)) + "\n" for row in table).encode()


def cut(table, channels=("millis", "x", "y")):
    """The seconds that each take spans, when lines come by this computer's clock as they should."""
    cutter = ByMovement()
    rows = [(row[0] / 1000, list(map(str, row[-len(channels) :]))) for row in table]
    takes = [take for row in rows for take in cutter.feed(channels, [row], row[0])]
    return [(take[0][0], take[-1][0]) for take in takes], cutter.warnings


def interrupt():
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("rate", [25, 100, 400])
@pytest.mark.parametrize("noise", [0, 0.3, 8])
def test_a_take_has_stillness_on_both_sides_and_spans_a_pause(rate, noise):
    table = readings(20, (3, 3.4), (4, 5), (15, 15.2), rate=rate, noise=noise)
    spans, warnings = cut(table, ("x", "y"))
    assert np.allclose(spans, [(2.5, 6), (14.5, 16.2)], atol=0.09) and not warnings


def test_the_sensor_may_rest_in_a_new_position_and_be_knocked_at_the_start():
    table = readings(10, (0.5, 0.6), (3, 4), (7, 8))
    table[400:, 2] += 300
    assert np.allclose(cut(table)[0], [(2.5, 5), (6.5, 9)], atol=0.03)


def test_a_clock_with_no_name_is_no_movement():
    table = readings(8, (3, 4))
    table[600:, 0] += 5000
    spans, (warning,) = cut(table, ("channel1", "channel2", "channel3"))
    assert len(spans) == 1 and '"channel1" only ever rises' in warning


def test_rest_is_learned_again_after_a_movement_that_never_ends():
    table = readings(42, (38, 39))
    table[200:, 2] += np.random.default_rng(1).integers(-15, 15, 4000)
    spans, (warning,) = cut(table)
    assert np.allclose(spans, [(37.5, 40)], atol=0.03) and "over 30 s" in warning


def test_takes_are_added_by_movement(board):
    table = readings(8, (2, 3), (6, 6.5))
    first = board.record(HEADING + printed(table[:750]), "--as", "wave", "--takes", 2)
    assert "Take 2 of 2 has 199 rows" in first.err and "2 takes were added to takes" in first.out
    assert Path("takes/wave/001.csv").read_bytes() == HEADING + printed(table[150:399])
    assert Path("takes/wave/002.csv").read_bytes() == HEADING + printed(table[550:749])

    Path("takes/wave/001.csv").unlink()
    board.start(lambda: board.send(printed(table[:400])))
    said = []
    more = api.record("takes", "wave", port=board.port, takes=1, on_prompt=said.append)
    assert (more.recording, more.takes, more.rows) == (3, 1, 249)
    assert more.files == ["takes/wave/003.csv"] and said[0].startswith("Hold the sensor still")
    assert Path(more.files[0]).read_bytes() == HEADING + printed(table[150:399])

    before = snapshot(Path("takes"))
    other = board.record(b"a:1,b:2,c:3\n" * 5, "--as", "clap", "--takes", 1)
    other.assert_failed(2, "prints a, b, c", "has millis, x, y")
    assert snapshot(Path("takes")) == before


@pytest.mark.parametrize("status", [0, 3])
def test_ctrl_c_or_unplugging_keeps_only_the_finished_takes(board, status):
    def sketch():
        board.send(HEADING + printed(readings(6, (2, 3), (5, 6))))
        wait_until(Path("g/a/001.csv").exists)
        if not status:
            return interrupt()
        time.sleep(0.2)
        far, board.far = board.far, None
        return os.close(far)

    outcome = board.record(sketch, "--as", "a", "--takes", 5, "-o", "g", "--json")
    assert (outcome.status, outcome.json["takes"]) == (status, 1)
    assert "The finished take is in g/a" in outcome.json.get("error", outcome.json["warnings"][0])
    assert list(snapshot(Path("g"))) == [Path("g/a/001.csv")]


def test_enter_starts_and_ends_a_take(board, keyboard):
    said = []

    def sketch():
        for prompts, content in {
            0: b"x:0\n" * 5,
            2: b"x:1\nx:2\n",
            3: b"x:3\n",
            4: b"x:4\n",
        }.items():
            wait_until(lambda: len([s for s in said if "Enter" in s]) == prompts)  # noqa: B023
            board.send(content)
            time.sleep(0.15)
            keyboard.write(b"\r\n")

    board.start(sketch)
    result = api.record("g", "a", port=board.port, takes=2, by="key", on_prompt=said.append)
    takes = [[line.split(",") for line in Path(f).read_text().split()] for f in result.files]
    assert [[cells[1] for cells in take] for take in takes] == [["x", "1", "2"], ["x", "4"]]
    assert [cells[0] for cells in takes[1]] == ["host_time", "0.0000"]


@pytest.mark.parametrize("ending", ["input ends", "Ctrl-C"])
def test_piped_presses_start_takes_of_a_fixed_length(board, ending):
    command = f"record --port {board.port} --as a --by key --rows 3 --columns x,y".split()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    os.set_blocking(board.far, False)
    with subprocess.Popen([sys.executable, "-m", "protoc", *command], **pipes) as process:
        os.write(process.stdin.fileno(), b"\n\n")

        def has_two_takes():
            with suppress(BlockingIOError):
                os.write(board.far, b"1,2\n")
            return Path("takes/a/002.csv").exists()

        try:
            wait_until(has_two_takes)
            process.stdin.close() if ending == "input ends" else process.send_signal(signal.SIGINT)
            assert process.wait(10) == 0
        finally:
            process.kill()
        assert (b"The input ended" in process.stderr.read()) == (ending == "input ends")
    assert [text.count(b",1,2\n") for text in snapshot(Path("takes")).values()] == [3, 3]


def test_a_folder_gains_one_long_take(board):
    table = readings(1)
    board.record(HEADING + printed(table), "--as", "idle", "--rows", 100, "-o", "g/")
    board.record(printed(table), "--as", "idle", "--seconds", 0.2, "-o", "g")
    board.record(lambda: (board.send(printed(table)), interrupt()), "--as", "idle", "-o", "g")
    cut_short = board.record(
        lambda: (board.send(printed(table)), interrupt()), "--as", "idle", "--rows", 200, "-o", "g"
    )
    assert "No take was finished" in cut_short.err
    assert snapshot(Path("g")) == {
        Path(f"g/idle/00{number}.csv"): HEADING + printed(table) for number in (1, 2, 3)
    }


def test_a_recorded_folder_is_read_as_takes(board):
    moving = HEADING + printed(readings(8, (2, 3), (6, 6.5)))
    for label in ("wave", "clap"):
        board.record(moving, "--as", label, "--takes", 2, "-o", "g")
        termios.tcflush(board.near, termios.TCIFLUSH)
    board.record(printed(readings(6)), "--as", "idle", "--rows", 600, "-o", "g")
    data, _ = read_for_training(Path("g"))
    assert data.origin.hold_takes and data.feature_names == ("x", "y")
    assert data.labels() == ("clap", "idle", "wave")
    assert np.bincount(data.recordings).tolist() == [249, 199, 600, 249, 199]


def test_a_new_log_that_is_named_like_a_folder_says_how_to_get_one(board):
    content, options = HEADING + printed(readings(1)), ("--as", "idle", "--rows", 9, "-o", "g")
    assert "give -o g/" in board.record(content, *options).err
    assert "Warning" not in board.record(content, *options).err and Path("g").is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--as", "../up"], "one of the characters"),
        (["--as", "C:a"], "one of the characters"),
        (["--as", ".."], "with a dot"),
        (["--as", "Nul.txt"], "Windows keeps that name"),
        (["--as", "é" * 128], "over 255 bytes"),
        (["--as", "Wave"], 'has takes of "wave"'),
        (["--as", "notes"], "takes/notes is a file"),
        (["--columns", "a,b"], "has the columns x, y"),
        (["-o", "bare"], "does not start with the names"),
        (["-o", "log.csv"], "Takes go in a folder"),
        (["-o", "/dev/stdout"], "is neither"),
        (["-o", "takes/notes"], "takes/notes is a file"),
        (["--seconds", 2], "or give --by key"),
        (["--takes", 0], "--takes cannot be 0"),
    ],
)
def test_refusals_leave_the_folder_alone(board, options, message):
    files = {"takes/wave/001.csv": "host_time,x,y\n", "takes/notes": "", "bare/a/1.csv": "1,2\n"}
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    outcome = protoc("record", "--port", board.port, "--as", "a", "--takes", 1, *options)
    outcome.assert_failed(2, message)
    assert set(snapshot(Path())) == set(map(Path, files))
