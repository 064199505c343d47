"""What the templates need to know of a program's window."""

from typing import Any

from protoc.emitter.text import identifiers
from protoc.program.stream import Stream
from protoc.windows import Window, features
from protoc.windows.smoothing import MAX_SMOOTHING


def stream_context(window: Window | None) -> dict[str, Any]:
    if window is None:
        return {"stream": None}
    stream = Stream(window)
    numbers = [str(at + 1) for at in range(len(window.channels))]
    listed_bytes = len(b"".join(stream.tables.get("features", ())))
    return {
        "stream": stream,
        "channel_identifiers": identifiers(window.channel_names or numbers),
        "crossings_at": listed_bytes - stream.counts["crossings"],
        "max_smoothing": MAX_SMOOTHING,
        "steps_per_octave": features.STEPS_PER_OCTAVE,
        "correlation_bits": features.CORRELATION_BITS,
    }


def stream_remarks(window: Window, role: str) -> dict[int, str]:
    """What each entry of one of the window's tables stands for."""
    stream = Stream(window)
    if role == "channels":
        return dict(enumerate(window.names[at] for at in stream.channels))
    return dict(enumerate(map(window.name_of, stream.listed)))
