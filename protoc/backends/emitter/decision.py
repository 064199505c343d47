"""What the templates for confidence, "unknown" and learning need to know."""

from typing import Any

from protoc.model.calibration import LEEWAY, RIVAL_ROWS
from protoc.program import Program, means
from protoc.program.decision import DOUBT_STEP, STORAGE_BLOCK, record_bytes

_EEPROM_WRITE_MS = 3.4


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
