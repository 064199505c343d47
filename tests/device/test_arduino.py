"""The generated library in sketches, built with the real Arduino core and run in simulation."""

import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from backends.driver import table_bytes
from commands import snapshot
from models import digits, digits_model
from sensors.support import make_window

import protoc
from device.sketches import build_with_arduino, build_with_platformio, monitor, run_platformio
from device.support import UNO, make_program
from protoc.backends.avr.backend import USB_FLASH
from protoc.boards import load_board
from protoc.build.package import library_files
from protoc.data.schema import Schema
from protoc.device.avr.elf import addresses, flash_image
from protoc.program import answers, simulator
from protoc.support.files import write_atomically
from protoc.support.limits import RESERVED_FLASH

SKETCHES = Path(__file__).parent / "arduino"
EXAMPLE = "examples/SerialMonitor/SerialMonitor.ino"
NAMES = ("zero", "één", 'tw"o', "three */", "four", "five", "six", "seven", "eight", "nine")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    model = replace(digits_model(), labels=NAMES)
    folder = tmp_path_factory.mktemp("build")
    return protoc.compile(model, "uno", folder, unknown="1%", learn=2, build=False, zip=True)


@pytest.fixture(scope="module")
def library(build, tmp_path_factory):
    """The library as the IDE installs it."""
    folder = tmp_path_factory.mktemp("libraries")
    with zipfile.ZipFile(build.folder / "model.zip") as archive:
        archive.extractall(folder)
    [installed] = folder.iterdir()
    return installed


def write_library(program, board, folder):
    for path, text in library_files(program, board, "model").items():
        write_atomically(folder / path, text.encode())
    return folder


def typed(row, separator=","):
    return separator.join(f"{reading:g}" for reading in row)


def expected_lines(program, rows):
    found = answers.classify(program, rows)
    return [
        f"{program.labels[index]}, confidence {confidence / 255:.0%}" if index >= 0 else "unknown"
        for index, confidence in zip(found.classes, found.confidences, strict=True)
    ]


def test_the_zip_holds_the_library(build, library):
    def contents(folder):
        return {path.relative_to(folder): text for path, text in snapshot(folder).items()}

    assert contents(library) == contents(build.folder / "lib" / "model")


@pytest.mark.parametrize(
    ("builder", "board"),
    [(build_with_platformio, "uno"), (build_with_arduino, "uno"), (build_with_arduino, "leonardo")],
)
def test_the_example_answers_typed_rows(build, library, builder, board, tmp_path):
    board, rows = load_board(board), digits()[2][:12] * np.float32(0.875)
    rows[-1] = 16
    lines = expected_lines(build.program, rows)
    assert lines[-1] == "unknown" != lines[1]
    elf = builder(library / EXAMPLE, [library], board, tmp_path)
    with monitor(elf, board) as serial:
        assert serial.read_line() == "Send 64 readings, separated by commas."
        assert [serial.ask(typed(row)) for row in rows] == lines
        assert serial.ask("1,2,3") == "Expected 64 readings, but got 3"
        assert serial.ask(typed(rows[0]) + ",7") == "Expected 64 readings, but got 65"
        for fault in ("n/a", "", "1.2.3", "4x", "1e", "-"):
            assert serial.ask(f"1,{fault},3") == "Not a number: reading 2"
        for text in (f" {typed(rows[1], ' , ')},\r", "\n" + typed(rows[1], "\t")):
            assert serial.ask(text) == lines[1]
    assert not [name for name in addresses(elf) if name.endswith(("sf3", "sisf"))]
    usb_bytes = USB_FLASH * board.native_usb
    assert len(flash_image(elf)) < build.manifest["flash_bytes"] + usb_bytes + RESERVED_FLASH


def test_the_example_takes_a_stream_a_sample_to_a_line(tmp_path):
    window = make_window(length=6, hop=2, n_channels=1, is_raw=True)
    program = replace(make_program(window.n_readings), window=window)
    library = write_library(program, UNO, tmp_path / "model")
    samples = np.random.default_rng(0).uniform(-4, 4, (16, 1)).round(2)
    first, *later = expected_lines(program, Schema(6, window=window).windows(samples))
    with monitor(build_with_arduino(library / EXAMPLE, [library], UNO, tmp_path), UNO) as serial:
        assert serial.read_line() == "Send 1 reading."
        assert serial.ask(typed(samples[:6, 0], "\n")) == first
        assert [serial.ask(typed(pair, "\n")) for pair in samples[6:].reshape(-1, 2)] == later


def test_the_example_reads_numbers_as_python_does(library, tmp_path):
    random = np.random.default_rng(0)
    floats = (random.normal(size=3000) * 10.0 ** random.integers(-6, 9, 3000)).astype("f4")
    exact = [f"{value:.9g}" for value in floats] + [repr(float(value)) for value in floats]
    exact += ["0", "-0", "+7", ".5", "5.", "0.375", "16777215", "1E3", "00012", "1e-999"]
    close = [f"{value:.3g}" for value in floats] + ["3e38", "2e-38", "1" + "0" * 30]
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined"]
    flags += ["-ffunction-sections", "-Wl,--gc-sections", "-fno-sanitize-recover=all"]
    includes = [f"-I{library / 'src'}", f"-I{(library / EXAMPLE).parent}"]
    reader = tmp_path / "reader"
    subprocess.run(["g++", *flags, *includes, SKETCHES / "numbers.cpp", "-o", reader], check=True)

    def read(texts):
        text = "".join(f"{text}\n" for text in texts).encode()
        return np.frombuffer(subprocess.check_output(reader, input=text), "f4")

    assert read(exact).tolist() == np.array(exact, "f4").tolist()
    np.testing.assert_array_max_ulp(read(close), np.array(close, "f4"), 1)
    assert (read(["1e39", "9e99999"]) > 1e38).all()


def test_two_libraries_join_a_project_of_ones_own_and_give_the_simulators_integers(tmp_path):
    shutil.copytree(SKETCHES / "TwoModels", tmp_path / "src")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "notes.txt").write_text("mine")
    (tmp_path / "platformio.ini").write_text(
        "[env:uno]\nplatform = atmelavr\nboard = uno\nframework = arduino\n"
    )
    before = snapshot(tmp_path)
    builds = [
        protoc.compile(model, "uno", library=tmp_path / "lib" / name, name=name, build=False)
        for name, model in (("wide", digits_model()), ("Narrow", digits_model(5, 2)))
    ]
    after = snapshot(tmp_path)
    assert {path: text for path, text in after.items() if "lib" not in path.parts} == before

    rows = digits()[2][:10]
    traces = [simulator.trace(build.program, rows) for build in builds]
    expected = np.column_stack([t.scores for t in traces] + [t.classes for t in traces])
    with monitor(run_platformio(tmp_path, UNO), UNO) as serial:  # The framework turns on -flto.
        assert [serial.ask(typed(row)) for row in rows] == [typed(row, " ") for row in expected]


@pytest.mark.parametrize("builder", [build_with_platformio, build_with_arduino])
def test_pins_and_serial_work_on_a_mega_beside_a_model_of_over_64_kb(builder, tmp_path):
    mega, program = load_board("mega"), make_program(n_prototypes=4400, n_classes=40, width=16)
    assert table_bytes(program) > 70_000
    library = write_library(program, mega, tmp_path / "model")
    sketch = SKETCHES / "BesideLarge" / "BesideLarge.ino"
    elf = builder(sketch, [library], mega, tmp_path / "sketch")

    rows = np.random.default_rng(0).integers(0, 256, (3, program.n_features))
    labels = [program.labels[index] for index in simulator.predict(program, rows)]
    pins = {13: "A=0 B=128", 22: "A=1 B=0", 53: "A=0 B=1"}
    with monitor(elf, mega) as serial:
        for (pin, ports), row, label in zip(pins.items(), rows, labels, strict=True):
            assert serial.ask(f"{pin},{typed(row)}") == f"{ports} {label}"
