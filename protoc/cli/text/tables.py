"""The one look of the tables that commands print."""

from collections.abc import Iterable, Sequence

from rich.table import Column, Table


def table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Columns of text headed by `names`, then columns of whole numbers headed by `figures`."""
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in figures)
    result = Table(*names, *numbers, box=None, pad_edge=False)
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def _cell(value: object) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
