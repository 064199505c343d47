"""The tutorial from end to end: record on the virtual board, train, flash, classify."""

import os
from contextlib import ExitStack

import numpy as np
import pages
from device.sketches import build_with_arduino, monitor
from device.support import UNO

from protoc.device.virtual import VirtualBoard

# Stands in for the accelerometer. A byte sent to the board chooses the movement.
SENSOR = """#include <Arduino.h>
int sense(uint8_t pin) {
  static uint8_t speed, phase;
  if (Serial.available()) speed = Serial.read();
  if (pin == A0) phase += speed;
  int8_t angle = phase + 64 * (pin - A0);
  return 400 + (speed ? 2 * abs(angle) : 128) + rand() % 16;
}
#define analogRead sense
"""
SPEEDS = {"idle": b"\0", "wave": b"\x0a", "shake": b"\x28"}
QUICKLY = ["--prototypes", "6", "--steps", "60"]


def build_sketch(text, libraries, folder):
    sketch = folder / "Sketch" / "Sketch.ino"
    sketch.parent.mkdir(parents=True)
    (folder / "libraries").mkdir()
    sketch.write_text(SENSOR + text)
    return build_with_arduino(sketch, libraries, UNO, folder)


def test_the_tutorial(tmp_path, first_guess_only):
    library, boards, names = tmp_path / "build/lib/model", [], {}
    example = library / "examples/ClassifyAnalog/ClassifyAnalog.ino"

    def cpp(text):
        """The first block is a sketch. The others are parts of the example, which is run below."""
        if boards:
            assert text in example.read_text()
        else:
            elf = build_sketch(text, [], tmp_path / "printing")
            boards.append(stack.enter_context(VirtualBoard(UNO, elf)))

    def rewrite(words):
        if words[1] == "record":
            line = os.open(boards[-1].port, os.O_WRONLY | os.O_NOCTTY)
            os.write(line, SPEEDS[words[words.index("--as") + 1]])
            os.close(line)
        elif words[1] == "train":
            boards[-1].stop()
            boards.append(stack.enter_context(VirtualBoard(UNO)))
            words += QUICKLY
        swaps = {"/dev/ttyUSB0": boards[-1].port, "2000": "200"}
        return [swaps.get(word, word) for word in words]

    with ExitStack() as stack:
        outcomes = pages.run_page(
            "docs/sensors.md", tmp_path, rewrite=rewrite, names=names, cpp=cpp
        )
    *_, trained, compiled, simulated, _, verified = (outcome.out for outcome in outcomes)
    assert "of x, y, z at 100 Hz" in trained and "whole stretches" in trained
    assert "of the processor at 100 Hz" in compiled
    assert "Simulated 21 windows" in simulated
    assert "21 of 21 rows match" in verified and "600 samples" in verified
    waving = names["samples"][names["log"]["label"] == "wave"]
    assert np.mean(names["build"].predict_stream(waving) == "wave") > 0.8
    assert "#define MODEL_RATE_HZ 100\n" in (library / "src/model.h").read_text()

    with monitor(build_sketch(example.read_text(), [library], tmp_path / "classifying"), UNO) as m:
        for label, speed in SPEEDS.items():
            m.send(speed.decode())
            assert label in (m.read_line() for _ in range(12))

    recording = (library / "examples/RecordAnalog/RecordAnalog.ino").read_text()
    with monitor(build_sketch(recording, [], tmp_path / "recording"), UNO) as m:
        lines = np.array([m.read_line().split(",") for _ in range(4)], int)
    assert lines.shape == (4, 4) and np.allclose(np.diff(lines[:, 0]), 10_000, atol=50)
