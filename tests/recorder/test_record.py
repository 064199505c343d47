"""`protoc record`, with a pseudo-terminal as the board."""

import csv
import os
import signal
import threading
import time
import tty

import pytest
from commands import protoc
from device.support import wait_until

from protoc.recorder.printed import LineFilter


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Runs the command while the board sends `content`, and then does what `then` does."""
    log = tmp_path / "log.csv"
    listening = threading.Event()
    at_start = LineFilter.at_start_of_line
    monkeypatch.setattr(
        LineFilter, "at_start_of_line", lambda line_filter: (at_start(line_filter), listening.set())
    )

    def record(content, *options, then=lambda board: None):
        board, near = os.openpty()
        tty.setraw(near)
        listening.clear()

        def sketch():
            if listening.wait(10):
                os.write(board, content)
                then(board)

        thread = threading.Thread(target=sketch, daemon=True)
        thread.start()
        outcome = protoc("record", "--port", os.ttyname(near), "-o", log, *options)
        if listening.is_set():
            thread.join()
        os.close(near)
        return outcome

    record.log = log
    record.rows = lambda: [row[:1] + row[2:] for row in csv.reader(log.read_text().splitlines())]
    return record


def sift(content, columns=(), known=(), is_whole=True):
    line_filter = LineFilter(columns, known, agreeing=5)
    if is_whole:
        line_filter.at_start_of_line()
    rows = [
        row for byte in content for row in line_filter.feed(bytes([byte]), 0)
    ] + line_filter.finish()
    return line_filter.channels, [list(cells) for _, cells in rows], line_filter.n_skipped


@pytest.mark.parametrize(
    ("line", "names"),
    [
        (b"1,-2.5e3\r\n", ("channel1", "channel2")),
        (b"1\t-2.5e3\t\n", ("channel1", "channel2")),
        (b" 1  -2.5e3\r", ("channel1", "channel2")),
        (b"x:1,y:-2.5e3\n", ("x", "y")),
        (b"Accel X: 1 Accel Y: -2.5e3\r\n", ("Accel X", "Accel Y")),
    ],
)
def test_the_forms_that_sketches_print(line, names):
    assert sift(line * 6) == (names, [["1", "-2.5e3"]] * 6, 0)


def test_partial_and_garbled_lines_are_counted_and_skipped():
    good, bad = b"10,20\n", [b"Ready!", b"7", b"1,2,3", b"1,,2", b"1,nan", b"1,2\xff", b"1.2.3,4"]
    content = b"0,20\n" + good + b"".join(line + b"\n" + good for line in bad) + b"10,2"
    assert sift(content, is_whole=False)[1:] == ([["10", "20"]] * 8, 9)
    assert sift(b"x:1,y:2\n" * 5 + b"x:1,z:2\n")[1:] == ([["1", "2"]] * 5, 1)
    assert sift(b"\x80\n" * 20 + b"5\n") == ((), [], 21)


def test_columns_are_named_picked_and_matched():
    assert sift(b"ax,ay\n1,2\n") == (("ax", "ay"), [["1", "2"]], 0)
    assert sift(b"1,2\n", columns=("a", "b"))[0] == ("a", "b")
    assert sift(b"a:1 b:2 c:3\n", columns=("c", "a"))[:2] == (("c", "a"), [["3", "1"]])
    assert sift(b"b:2 a:1\n", known=("a", "b"))[:2] == (("a", "b"), [["1", "2"]])


def test_recordings_are_appended(record):
    first = record(b"x:1,y:2\nx:\nx:3,y:4\nx:5,y:6\n", "--as", "wave, left", "--rows", 2, "--json")
    assert (first.json["rows"], first.json["skipped"], first.json["columns"]) == (2, 1, ["x", "y"])
    record.log.write_text(record.log.read_text().rstrip())
    second = record(b"y:8\tx:7\n", "--as", "007", "--rows", 1)
    assert "recording 2" in second.out
    assert record.rows() == [
        ["recording", "x", "y", "label"],
        ["1", "1", "2", "wave, left"],
        ["1", "3", "4", "wave, left"],
        ["2", "7", "8", "007"],
    ]
    before = record.log.read_bytes()
    record(b"1,2,3\n", "--as", "a", "--rows", 1).assert_failed(2, "3 numbers a line", "has x, y")
    assert record.log.read_bytes() == before


def test_ctrl_c_loses_nothing(record):
    interrupt = lambda board: (time.sleep(0.1), os.kill(os.getpid(), signal.SIGINT))  # noqa: E731
    outcome = record(b"1,2\n3,4\n5,", "--as", "a", "--json", then=interrupt)
    assert (outcome.status, outcome.json["rows"], outcome.json["skipped"]) == (0, 2, 1)
    assert len(record.rows()) == 3


def test_rows_are_written_as_they_come_and_survive_unplugging(record):
    def unplug(board):
        wait_until(lambda: record.log.exists() and len(record.rows()) == 101)
        os.close(board)

    outcome = record(b"1,2\n" * 100, "--as", "a", "--json", then=unplug)
    assert (outcome.status, outcome.json["rows"], len(record.rows())) == (3, 100, 101)
    assert "unplugged" in outcome.json["error"]


def test_noise_makes_no_log(record, monkeypatch):
    monkeypatch.setattr("protoc.recorder.listening.PATIENCE_SECONDS", 0.3)
    record(b"\xf8\x80\n" * 50, "--as", "a").assert_failed(3, "no line of numbers", "--baud 115200")
    assert not record.log.exists()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"a,b,kind\n1,2,x\n", [], "not a log that can be added to"),
        (b"\x1f\x8b", [], "gzipped"),
        (b"recording,a,label\n", ["--columns", "b"], "has the columns a"),
        (b"", ["--columns", "a,Label"], "cannot be called"),
        (b"", ["--rows", 0], "--rows cannot be 0"),
        (b"", ["--as", " "], "label is empty"),
    ],
)
def test_refusals_leave_the_file_alone(record, content, options, message):
    record.log.write_bytes(content)
    record(b"", "--as", "a", *options).assert_failed(2, message)
    assert record.log.read_bytes() == content
