"""Accuracy against flash and against time, with a panel for each data set."""

from pathlib import Path
from typing import Any

from benchmarks.firmware import UNO
from benchmarks.tables import Row
from protoc.support.errors import ToolError
from protoc.support.limits import KB

try:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator
except ImportError:
    raise ToolError(
        "The plots need matplotlib. Install it with: pip install -e '.[benchmark]', "
        "then pass --redraw."
    ) from None

# Colours that stay apart under colour blindness; the markers differ too.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#555555"
STYLES: dict[str, dict[str, Any]] = {
    "protoc": {"color": BLUE, "marker": "o", "linewidth": 2, "zorder": 3},
    "protoc, on EdgeML's model": {"color": BLUE, "marker": "o", "mfc": "white", "linestyle": ""},
    "SeeDot and Shiftry (measured separately)": {"color": ORANGE, "marker": "s", "linestyle": ""},
    "emlearn forest": {"color": GREEN, "marker": "^", "linewidth": 1.2},
}
PANELS_ACROSS = 4


def draw_plots(results: Row, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    size = _figure(results, "flash", KB, "Flash of the whole firmware (kB)")
    time = _figure(results, "cycles", UNO.clock_hz / 1000, "Mean time of a prediction (ms)")
    for panel in size.axes:
        panel.xaxis.set_major_locator(FixedLocator([1, 2, 4, 8, 16, 32]))
    for panel in time.axes:
        panel.xaxis.set_major_locator(LogLocator(numticks=10))
    size.savefig(folder / "accuracy-size.png")
    time.savefig(folder / "accuracy-time.png")


def _figure(results: Row, field: str, unit: float, label: str) -> Figure:
    names = list(dict.fromkeys(one["data"] for one in results["trained"]))
    across, down = min(len(names), PANELS_ACROSS), -(-len(names) // PANELS_ACROSS)
    figure = Figure(figsize=(11, 0.9 + 2.7 * down), dpi=150, layout="constrained")
    lines = {}
    for number, name in enumerate(names):
        panel = figure.add_subplot(down, across, number + 1, sharex=next(iter(figure.axes), None))
        for (series, style), rows in zip(
            STYLES.items(), _series(results, name, field), strict=True
        ):
            if rows:
                rows = sorted(rows, key=lambda row: row[field])
                x, y = [row[field] / unit for row in rows], [100 * row["accuracy"] for row in rows]
                (lines[series],) = panel.plot(x, y, **style)
        panel.set_title(name, loc="left", fontweight="bold")
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_locator(NullLocator())
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.margins(0.08)
        panel.grid(color="#E6E6E6")
        panel.tick_params(length=0, labelcolor=GREY)
        panel.spines[:].set_visible(False)
    figure.supxlabel(f"{label} on a simulated Arduino Uno", fontsize=11)
    figure.supylabel("Test accuracy (%)", fontsize=11)
    shown = [series for series in STYLES if series in lines]
    handles = [lines[series] for series in shown]
    figure.legend(handles, shown, loc="outside upper center", ncols=5, frameon=False, fontsize=9)
    return figure


def _series(results: Row, name: str, field: str) -> list[list[Row]]:
    """The points of each of STYLES. The lines join those that no cheaper point of theirs beats."""
    trained, timed, imported, quoted, forests = (
        [row for row in results[kind] if row["data"] == name]
        for kind in ("trained", "timed", "imported", "quoted", "forests")
    )
    timed += [row["ours"] for row in forests if row["ours"]]
    compilers = [row for row in quoted if not row["peer"].startswith("float C")]
    ours = _front(trained + timed, field) if field == "cycles" else trained
    return [ours, imported, compilers, _front(forests, field)]


def _front(rows: list[Row], field: str) -> list[Row]:
    return [
        row
        for row in rows
        if not any(one[field] < row[field] and one["accuracy"] >= row["accuracy"] for one in rows)
    ]
