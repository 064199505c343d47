"""One table, as serial monitors and terminals save it."""

import numpy as np
import pytest

from protoc.data import read_for_model, read_for_training
from protoc.support.errors import InputError

NAMES = ("ax", "ay", "az")
X = (np.random.default_rng(0).integers(-2000, 2000, (150, 3)) / [1, 4, 1]).tolist()
Y = ["idle"] * 75 + ["wave"] * 75
CELLS = [[*(f"{value:g}" for value in x), y] for x, y in zip(X, Y, strict=True)]
HEADER, ROWS = "ax,ay,az,label", [",".join(cells) for cells in CELLS]
STAMPS = {
    "Arduino": "12:00:{:06.3f} -> ",
    "PlatformIO": "12:00:{:06.3f} > ",
    "Visual Studio Code": "12:00:{:02.0f}:123 -> ",
    "Tera Term": "[2025-01-31 12:00:{:06.3f}] ",
    "tio": "[12:00:{:06.3f}] ",
    "grabserial": "[{:.6f} 0.100000] ",
    "CoolTerm": "2025-01-31 12:00:{:02.0f} ",
}
PUTTY = "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2025.01.31 12:00:00 =~=~=~=~=~=~=~=~=~=~=~="
PLATFORMIO = ["--- Terminal on /dev/ttyUSB0 | 9600 8-N-1", "--- Quit: Ctrl+C | Menu: Ctrl+T"]


def stamped(lines, form=STAMPS["Arduino"]):
    return [form.format(at / 10) + line for at, line in enumerate(lines)]


def plotted(pair="{}:{}", gap=",", count=4):
    return [gap.join(map(pair.format, (*NAMES, "label"), cells[:count])) for cells in CELLS]


def text(lines):
    return "".join(f"{line}\r\n" for line in lines)


@pytest.fixture
def check(file):
    """That the lines give the table, for training and for a model. It returns the warnings."""

    def read(lines, names=NAMES):
        schema = read_for_training(file(text([HEADER, *ROWS])))[0].schema()
        trained, _ = read_for_training(path := file(text(lines)))
        assert trained.feature_names == names
        for data in (trained, read_for_model(path, schema)):
            assert (data.x.tolist(), data.y.tolist()) == (X, Y)
        return " ".join(trained.warnings)

    return read


@pytest.mark.parametrize("gap", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize("monitor", STAMPS)
def test_a_monitors_time_takes_no_channel_with_it(check, monitor, gap):
    lines = [line.replace(",", gap) for line in (HEADER, *ROWS)]
    if (monitor, gap) != ("CoolTerm", " "):  # Its date and time are then columns like the others.
        assert "time before each line" in check(stamped(lines, STAMPS[monitor]))
    check(stamped(lines[1:], STAMPS[monitor]), None)


def test_what_lies_around_stamped_lines(check):
    check([*PLATFORMIO, *stamped([HEADER, *ROWS], STAMPS["PlatformIO"])])
    check(stamped(["Sensor ready", "", HEADER, *ROWS[:9], "", *ROWS[9:], ""]))
    check([HEADER, *stamped(ROWS)])
    check([HEADER, *ROWS[:3], *stamped(ROWS[3:])])


def test_the_time_may_be_switched_on_or_off_part_way(check):
    check([HEADER, *ROWS[:90], *stamped(ROWS[90:])])
    check([*stamped(ROWS[:30]), *ROWS[30:]], None)


def test_a_column_of_times_is_still_the_clock(file):
    data, _ = read_for_training(file(text(["time," + HEADER, *stamped(ROWS, "12:00:{:06.3f},")])))
    assert data.x.tolist() == X and np.diff(data.clock.seconds) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("gap", [",", ", ", "\t", " "])
@pytest.mark.parametrize("pair", ["{}:{}", "{}: {}", "{}={}", "{} = {}"])
def test_the_plotters_names_are_the_header(check, pair, gap):
    assert check(plotted(pair, gap)) == ""
    check(stamped(["Starting at 9600 baud", *plotted(pair, gap)]))


def test_plotted_lines_with_units_another_order_or_a_bare_label(check):
    check([line.replace(",ay", " mg,ay") for line in plotted()])
    check([*plotted()[:99], *(",".join(line.split(",")[::-1]) for line in plotted()[99:])])
    check([line.replace("label:", "") for line in plotted()])


def test_a_plotted_line_that_lacks_a_value_is_located(file):
    with pytest.raises(InputError, match=r"line 151: .* ax, ay, az, label"):
        read_for_training(file(text([*plotted(), "ax:1,ay"])))


def test_a_file_from_a_monitor_for_each_class(save):
    lines = stamped(plotted(count=3))
    save({"d/idle.txt": text(lines[:75]), "d/wave.txt": text(lines[75:])})
    data, _ = read_for_training("d")
    assert (data.feature_names, data.x.tolist(), data.y.tolist()) == (NAMES, X, Y)


@pytest.mark.parametrize("at", [0, 1, 40, 120, 150])
def test_a_board_that_resets_prints_its_header_again(check, at):
    assert check([HEADER, *ROWS[:at], HEADER, *ROWS[at:]]) == ""
    check(stamped([HEADER, *ROWS[:at], HEADER, *ROWS[at:]]))
    check(["Ready", HEADER, *ROWS[:at], "Ready", HEADER, *ROWS[at:]])
    check([PUTTY, HEADER, *ROWS[:at], PUTTY.replace("12:", "13:"), HEADER, *ROWS[at:]])


@pytest.mark.parametrize("at", [40, 120])
@pytest.mark.parametrize(
    "restart", [["903,4", HEADER], ["903,4" + HEADER], ["rst:0x1 (POWERON),boot:0x13", HEADER]]
)
def test_a_line_that_a_reset_cut_short_is_named(check, restart, at):
    assert f"Line {at + 2} of" in check([HEADER, *ROWS[:at], *restart, *ROWS[at:]])


def test_a_short_line_with_no_reset_after_it_is_refused(file):
    with pytest.raises(InputError, match="line 42: 2 cells"):
        read_for_training(file(text([HEADER, *ROWS[:40], "903,4", *ROWS[40:], HEADER])))


def test_the_tuples_of_micropython(file):
    data, _ = read_for_training(file(text(f"({x[0]}, {x[1]}, {x[2] % 2})" for x in X)))
    assert data.x.tolist() == [x[:2] for x in X]
