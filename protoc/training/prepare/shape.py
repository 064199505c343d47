"""The layout of a row that is an image or a signal."""

import math
import re

from protoc.model.patches import Shape
from protoc.support.errors import InputError


def parse_shape(text: str, n_features: int) -> Shape:
    """`28x28` is an image and `100` a signal. Channels not given are as many as fill the row."""
    if not re.fullmatch(r"[1-9]\d{0,8}([x×][1-9]\d{0,8}){0,2}", text := text.strip().lower()):
        raise InputError(f'"{text}" is not a shape. Write 28x28, 32x32x3 or, for a signal, 100.')
    sizes = [int(size) for size in re.split("[x×]", text)]
    rows, columns = (*sizes, 1)[:2]
    channels = sizes[2] if sizes[2:] else n_features // (rows * columns)
    if rows * columns * channels != n_features:
        raise InputError(
            f"--shape {text} makes {math.prod(sizes):,} values, and a row has {n_features:,}. "
            "Give an image's rows and columns, or a signal's length."
        )
    return rows, columns, channels
