"""What the templates need to know of a program's stream."""

from typing import Any

from protoc.backends.emitter.text import identifiers
from protoc.backends.portable.streams import stream_of
from protoc.program import Program
from protoc.windows import Frontend, features, take_features
from protoc.windows.smoothing import MAX_SMOOTHING


def stream_context(program: Program) -> dict[str, Any]:
    if not (window := program.window):
        return {"stream": None}
    stream = stream_of(window)
    numbers = [str(at + 1) for at in range(len(window.channels))]
    listed_bytes = len(b"".join(stream.tables.get("features", ())))
    return {
        "stream": stream,
        "channel_identifiers": identifiers(window.channel_names or numbers),
        "crossings_at": listed_bytes - stream.counts["crossings"],
        "max_smoothing": MAX_SMOOTHING,
        "steps_per_octave": features.STEPS_PER_OCTAVE,
        "correlation_bits": features.CORRELATION_BITS,
        "background": program.background,
        "mean_bits": take_features.MEAN_BITS,
        "deviation_bits": take_features.DEVIATION_BITS,
        "max_count": take_features.MAX_COUNT,
        "cell_bits": take_features.CELL_BITS,
        "max_stride_bits": take_features.MAX_STRIDE_BITS,
    }


def stream_remarks(window: Frontend, role: str) -> dict[int, str]:
    """What each entry of one of the window's tables stands for."""
    stream = stream_of(window)
    if role == "channels":
        return dict(enumerate(window.names[at] for at in stream.channels))
    if role == "voids":
        return dict(enumerate(window.names[at] for at, *_ in stream.voids))
    return dict(enumerate(map(window.name_of, stream.listed)))
