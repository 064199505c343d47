"""The float model in plain C, on the smallest board that holds it."""

from typing import Any

import numpy as np

from benchmarks.firmware import UNO, Firmware, peer_files
from protoc.boards import load_board
from protoc.model.layers import Linear
from protoc.model.model import Model

# Beside the tables and the arrays: the code with avr-libc's float routines, and the stack.
CODE_BYTES, STACK_BYTES = 3000, 100


def measure_float(model: Model, x: np.ndarray) -> dict[str, Any] | None:
    """None if not even a Mega holds it."""
    (layer,), prototypes, vote = model.layers, model.prototypes, model.vote
    assert isinstance(layer, Linear)
    n_prototypes, width = prototypes.points.shape
    is_full = vote.ballots.ndim == 2
    tables = (
        np.column_stack([layer.bias, layer.weights]).astype("<f4").tobytes()
        + prototypes.points.astype("<f4").tobytes()
        + vote.ballots.astype("<f4" if is_full else "<u2").tobytes()
    )
    neighbors = min(vote.neighbors or 0, n_prototypes)
    ram = 4 * (model.n_features + width + len(model.labels)) + 6 * neighbors + STACK_BYTES
    for board in (UNO, load_board("mega")):
        if len(tables) + CODE_BYTES <= board.flash_bytes and ram <= board.ram_bytes:
            break
    else:
        return None

    bits, step = prototypes.bits, prototypes.step
    firmware = Firmware.link(
        peer_files("float_model.c", "float_tables.S") | {"tables.bin": tables},
        board,
        np.float32,
        MODEL_N_FEATURES=model.n_features,
        N_CLASSES=len(model.labels),
        N_PROTOTYPES=n_prototypes,
        WIDTH=width,
        EDGE=2 ** (bits - 1) * step if bits and step else "INFINITY",
        GAMMA=vote.gamma,
        NEIGHBORS=neighbors,
        FULL_BALLOTS=int(is_full),
    )
    run = firmware.run(model.scaling(x)).check(model.scores(x).argmax(axis=1), "The float C")
    return run.figures() | {"board": board.name}
