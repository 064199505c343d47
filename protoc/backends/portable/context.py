"""What the templates need to know of a program's stream, its layers and its decision."""

from typing import Any

from protoc.backends.portable.names import identifiers
from protoc.backends.portable.streams import stream_of
from protoc.backends.portable.trees import Walk
from protoc.model.calibration import LEEWAY, RIVAL_ROWS
from protoc.program import Program, means
from protoc.program.decision import DOUBT_STEP, STORAGE_BLOCK, record_bytes
from protoc.program.ops import Conv, Forest, Gains, Layer, Linear, Pool
from protoc.windows import features, take_features
from protoc.windows.smoothing import MAX_SMOOTHING

_EEPROM_WRITE_MS = 3.4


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
        "background": program.background,
        "window_rules": features,
        "take_rules": take_features,
    }


def trees_context(program: Program) -> dict[str, Any]:
    op, search = program.direct, program.search
    return {
        "forest_walk": Walk.of_forest(op, program.n_features) if isinstance(op, Forest) else None,
        "router_walk": search.router and Walk.of_router(search),
    }


def describe_layer(op: Layer) -> str:
    if isinstance(op, Gains):
        return f"{op.outputs} of the inputs, each with its own gain."
    if isinstance(op, Forest):
        return f"The sum of {op.trees.count} trees of depth {op.trees.depth}."
    if isinstance(op, Linear):
        return f"{op.matrix.columns} inputs to {op.outputs}, with weights of {op.matrix.bits} bits."
    if not isinstance(op, Conv | Pool):
        return "Unit length."
    patches = op.patches
    window = _times(*patches.size)
    result = _times(*patches.grid, op.outputs // patches.count)
    if isinstance(op, Pool):
        work = f"the {'mean' if op.mean else 'greatest'} of each {window}"
    else:
        work = f"{window} filters of {op.filters.matrix.bits} bits"
    return f"{_times(*patches.shape)} to {result}, by {work}."


def _times(*sizes: int) -> str:
    return " x ".join(map(str, sizes))


def decision_context(program: Program) -> dict[str, Any]:
    decision = program.decision
    context = {"decision": decision, "rival_rows": RIVAL_ROWS, "doubt_step": DOUBT_STEP}
    if not decision.learning:
        return context
    low, high = means.coordinate_range(program)
    return context | {
        "embedding_hash": means.embedding_hash(program),
        "labels_hash": means.labels_hash(program),
        "mean_type": f"{means.value_type(program).name}_t",
        "fraction_bits": means.fraction_bits(program),
        "differences_fit_a_byte": high - low <= 128,
        "leeway": LEEWAY,
        "pages": decision.learning.pages(program.width),
        "storage_block": STORAGE_BLOCK,
        # The record, and the mark of the one that it replaces.
        "longest_write_ms": round(_EEPROM_WRITE_MS * (record_bytes(program.width) + 1)),
    }
