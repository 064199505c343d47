"""What `inspect` says about a model file or a build folder."""

from typing import Any

import numpy as np
from rich.console import RenderableType
from rich.table import Table

from protoc.backends.emitter.network import describe_layer
from protoc.backends.portable.size import model_bytes, stream_state, working_ram
from protoc.backends.portable.tables import tables
from protoc.build import Build
from protoc.cli.text.stream import describe_cutting
from protoc.cli.text.teaching import describe_decision
from protoc.model import layers
from protoc.model.model import Model
from protoc.program import Program
from protoc.program.ops import Blend, Linear, Search
from protoc.quantizer.arrange import smallest
from protoc.quantizer.lower import lower


def model_fields(model: Model) -> dict[str, Any]:
    ballots = model.vote.ballots
    filters = [layer.filters if isinstance(layer, layers.Conv) else layer for layer in model.layers]
    weights = [layer.weights for layer in filters if isinstance(layer, layers.Linear)]
    return {
        "kind": "model",
        **_program_fields(smallest(lower(model))),
        "nonzeros": {
            "w": sum(map(int, map(np.count_nonzero, weights))),
            "b": int(np.count_nonzero(model.prototypes.points)),
            "z": len(ballots) if ballots.ndim == 1 else int(np.count_nonzero(ballots)),
        },
        "gamma": model.vote.gamma,
        **vars(model.limits),
        "notes": model.notes,
    }


def build_fields(build: Build) -> dict[str, Any]:
    manifest = {key: value for key, value in build.manifest.items() if key != "files"}
    return {"kind": "build", **manifest, **_program_fields(build.program)}


def describe_inspection(fields: dict[str, Any]) -> list[RenderableType]:
    table = Table("Table", "Format", box=None, pad_edge=False)
    table.add_column("Bytes", justify="right")
    for entry in fields["tables"]:
        table.add_row(entry["name"], entry["format"], f"{entry['bytes']:,}")
    table.add_row("working RAM", "", f"{fields['working_ram_bytes']:,}")
    if fields["window"]:
        table.add_row("stream's RAM", "", f"{fields['stream_ram_bytes']:,}")
    table.add_row("model bytes", "", f"{fields['model_bytes']:,}", style="bold")

    lines: list[RenderableType] = [
        f"{fields['n_features']:,} features, embedded in {fields['width']} dimensions; "
        f"{fields['prototypes']:,} prototypes; {len(fields['labels']):,} classes.",
        f"Labels: {some(fields['labels'])}",
    ]
    if len(fields["layers"]) > 1:
        lines += [f"Layer {at + 1}: {layer}" for at, layer in enumerate(fields["layers"])]
    if window := fields["window"]:
        lines.append(describe_cutting(window))
    if fields["feature_names"]:
        lines.append(f"Features: {some(fields['feature_names'])}")
    if counts := fields.get("nonzeros"):
        lines.append(f"Non-zeros: W {counts['w']:,}, B {counts['b']:,}, Z {counts['z']:,}")
    facts = {key: fields.get(key) for key in ("board", "budget", "max_ms", "model_hash")}
    for key, value in (facts | fields.get("notes", {})).items():
        if value is not None:
            text = f"{value:.4g}" if isinstance(value, float) else value
            lines.append(f"{key.replace('_', ' ').capitalize()}: {text}")
    if "calibration_rows" in fields:  # a build that has its manifest
        lines += describe_decision(fields)
    return [*lines, "", table]


def _program_fields(program: Program) -> dict[str, Any]:
    return {
        "n_features": program.n_features,
        "feature_names": program.feature_names,
        "labels": program.labels,
        "layers": [describe_layer(layer) for layer in program.layers],
        "window": program.window and program.window.fields(),
        "width": program.search.width,
        "prototypes": program.search.rows,
        "tables": [
            {"name": table.name, "format": _format(table.role, table.op), "bytes": table.size}
            for table in tables(program)
        ],
        "working_ram_bytes": working_ram(program),
        "stream_ram_bytes": stream_state(program),
        "model_bytes": model_bytes(program),
    }


def _format(role: str, op: object) -> str:
    if isinstance(op, Linear | Blend) and role != "rescale":
        matrix = op.matrix
        return f"{matrix.rows} x {matrix.columns}, {matrix.bits}-bit, {matrix.layout}"
    if isinstance(op, Search):
        return f"{op.rows} x {op.width}, {op.bits}-bit, {'sparse' if op.sparse else 'dense'}"
    return ""


def some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:30]) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
