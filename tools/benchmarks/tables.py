"""The results as Markdown tables."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Row = dict[str, Any]
Column = Callable[[Row], str]


def tables(results: Row) -> dict[str, str]:
    """Each table that the results have rows for, by the name of its place in the page."""
    trained, imported, quoted = results["trained"], results["imported"], results["quoted"]
    models = trained + imported
    texts = {
        "models": _table(
            trained,
            {"Data": _text("data"), "Budget": _budget},
            {
                "Accuracy": _percent("accuracy"),
                "In float": _percent("float_accuracy"),
                "Model bytes": _whole("model_bytes"),
                "Code": _whole("code"),
                "Library flash": _whole("library_flash"),
                "Flash": _whole("flash"),
                "RAM": _whole("ram"),
                "Mean cycles": _whole("cycles"),
                "Slowest": _whole("cycles_max"),
                "Rows": _whole("rows"),
            },
        ),
        "methods": _table(
            results.get("methods", []),
            {"Data": _text("data"), "Method": lambda row: row["method"].replace("-", ", ")},
            {
                "Accuracy": _percent("accuracy"),
                "In float": _percent("float_accuracy"),
                "Width × prototypes": _shape,
                "Model bytes": _whole("model_bytes"),
                "Flash": _whole("flash"),
                "RAM": _whole("ram"),
                "Mean cycles": _whole("cycles"),
                "Slowest": _whole("cycles_max"),
            },
        ),
        "imported": _table(
            [row for one in imported for row in _same_model(one, quoted)],
            {"Model": _text("export"), "Compiler": _text("peer")},
            _PEER | {"Code": _whole("code"), "Slowest": _whole("cycles_max")},
        ),
        "quoted": _table(
            [row for row in quoted if not row["export"]],
            {"Data": _text("data"), "Compiler": _text("peer"), "Model": _text("model")},
            _PEER,
        ),
        "timed": _table(
            results["timed"],
            {"Data": _text("data"), "Limit": _limit, "Design": _text("design")},
            _PEER
            | {
                "Slowest": _whole("cycles_max"),
                "Bound": _whole("cycles_bound"),
                "Features read": _whole("features_read"),
                "As portable C": _whole("portable_cycles"),
            },
        ),
        "forests": _table(
            [row for forest in results["forests"] for row in _beside_ours(forest)],
            {"Data": _text("data"), "Model": _text("design")},
            _PEER | {"Slowest": _whole("cycles_max")},
        ),
        "stages": _table(
            models,
            {"Model": _name},
            {
                "Width × prototypes": _shape,
                "Embed": _whole("embed"),
                "Search": _whole("search"),
                "Vote": _whole("vote"),
                "Encode a float": _whole("encode"),
                "Encode an integer": lambda row: (
                    _whole("encode_int")(row) + " †" * row["takes_bytes"]
                ),
            },
        ),
        "baselines": _table(
            models,
            {"Model": _name},
            {
                "Assembly": _whole("few_rows_cycles"),
                "Portable C": _slower("portable_c"),
                "Float C": _slower("float_c"),
                "Float C's flash": _float_flash,
            },
        ),
        "dense": _table(
            results.get("dense", []),
            {"Weights": lambda row: f"{row['bits']} bits"},
            {"Whole call": _hundredths("call"), "Loops alone": _hundredths("loops")},
        ),
        "trees": _table(
            results.get("trees", []),
            {"Levels as code": _text("levels")},
            {"Mean cycles": _whole("cycles"), "Flash": _whole("flash")},
        ),
        "encoding": _table(
            results.get("encoding", []),
            {"Scaling": _text("case")},
            {"From a float": _whole("encode"), "From an integer": _whole("encode_int")},
        ),
        "host": _host(results["host"]) if "host" in results else "",
    }
    return {name: text for name, text in texts.items() if text}


def fill_page(page: str, texts: dict[str, str]) -> str:
    """Puts each table between `<!-- NAME -->` and the next `<!-- end -->`."""
    for name, text in texts.items():
        if place := re.search(f"<!-- {name} -->(.*?)<!-- end -->", page, re.DOTALL):
            page = f"{page[: place.start(1)]}\n{text}\n{page[place.end(1) :]}"
    return page


def _table(rows: list[Row], names: Mapping[str, Column], numbers: Mapping[str, Column]) -> str:
    columns = {**names, **numbers}
    header, *body = (
        f"| {' | '.join(cells)} |"
        for cells in [columns, *([column(row) for column in columns.values()] for row in rows)]
    )
    rule = "|" + "---|" * len(names) + "--:|" * len(numbers)
    return "\n".join([header, rule, *body]) if rows else ""


def _same_model(one: Row, quoted: list[Row]) -> list[Row]:
    """What each compiler makes of an imported model."""
    rows = [one | {"peer": "**protoc**"}]
    rows += [row | {"peer": f"{row['peer']} *"} for row in quoted if row["export"] == one["export"]]
    if plain := one["float_c"]:
        peer = "float C" if plain["board"] == "uno" else "float C, on a Mega"
        shared = {"export": one["export"], "peer": peer, "accuracy": one["float_accuracy"]}
        rows.append(shared | {"flash": plain["flash"], "cycles": plain["cycles"]})
    return rows


def _beside_ours(forest: Row) -> list[Row]:
    rows = [forest | {"design": f"emlearn: {forest['trees']} × {forest['leaves']:,} leaves"}]
    if ours := forest["ours"]:
        rows.append(ours | {"data": "", "design": f"**protoc**: {ours['design']}"})
    return rows


def _host(host: Row) -> str:
    compiled, simulated = _name(host["compiled"]), _name(host["simulated"])
    rows = [
        {"job": "`protoc --help`", "seconds": host["help_seconds"]},
        {"job": f"`protoc compile` of {compiled}", "seconds": host["compile_seconds"]},
        *(
            run | {"job": f"Simulating {simulated}, {run['rows']:,} rows"}
            for run in host["simulator"]
        ),
    ]
    return _table(
        rows,
        {host["machine"]: _text("job")},
        {
            "Seconds": _hundredths("seconds"),
            "Peak memory beside the rows": _field("peak_bytes", lambda n: f"{n / 2**20:.1f} MB"),
        },
    )


def _budget(row: Row) -> str:
    return str(row["budget"]).replace("kB", " kB")


def _limit(row: Row) -> str:
    return re.sub(r".*-([\d.]+)", r"\1 ", row["budget"])


def _shape(row: Row) -> str:
    return f"{row['width']} × {row['prototypes']:,}"


def _name(row: Row) -> str:
    return row.get("export") or f"{row['data']} {_budget(row)}"


def _slower(version: str) -> Column:
    def column(row: Row) -> str:
        if not row[version]:
            return "–"
        cycles = row[version]["cycles"]
        return f"{cycles:,.0f} ({cycles / row['few_rows_cycles']:.1f}×)"

    return column


def _float_flash(row: Row) -> str:
    if not (plain := row["float_c"]):
        return "too much for a Mega"
    return f"{plain['flash']:,}" + " (Mega)" * (plain["board"] != "uno")


def _field(name: str, write: Callable[[Any], str]) -> Column:
    return lambda row: "–" if row.get(name) is None else write(row[name])


def _text(name: str) -> Column:
    return _field(name, str)


def _whole(name: str) -> Column:
    return _field(name, "{:,.0f}".format)


def _hundredths(name: str) -> Column:
    return _field(name, "{:.2f}".format)


def _percent(name: str) -> Column:
    return _field(name, lambda share: f"{100 * share:.2f}")


_PEER = {
    "Accuracy": _percent("accuracy"),
    "Flash": _whole("flash"),
    "Mean cycles": _whole("cycles"),
}
