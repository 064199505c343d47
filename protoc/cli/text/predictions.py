"""What `simulate` prints."""

from pathlib import Path

from protoc.cli.text.events import describe_events
from protoc.simulation.result import Simulation


def describe_simulation(result: Simulation, output: Path | None) -> list[str]:
    rows = result.noun + "s" * (len(result.classes) != 1)
    lines = [f"Simulated {len(result.classes):,} {rows} with the chip's integers."]
    if result.events:
        lines += describe_events(result.events, "Events")
        lines += ["These are training takes: expect less on new data."] * (not result.held_out)
    elif result.accuracy is not None:
        caveat = "" if result.held_out else ", on training rows: expect less on new data"
        lines.append(
            f"Accuracy: {result.accuracy:.2%} (balanced: {result.balanced_accuracy:.2%}){caveat}."
        )
    if result.rejected:
        lines.append(f"Answered unknown: {result.rejected:.2%}.")
        if None not in (shares := result.by_kind).values():
            lines.append(
                f"Of the {rows} with a label that the model has, {shares['known_accuracy']:.2%} "
                f"are right and {shares['known_rejected']:.2%} unknown. Of the others, "
                f"{shares['strangers_rejected']:.2%} are unknown."
            )
    if output:
        lines.append(f"Wrote {output}.")
    elif result.truth is None:
        lines.append("The rows have no labels. To see the predictions, add -o predictions.csv.")
    return lines


def describe_checks(expect: Path | None, min_accuracy: float | None) -> list[str]:
    """For checks that passed."""
    lines = [f"Every label is as in {expect}."] if expect else []
    if min_accuracy is not None:
        lines.append(f"The accuracy is at least {min_accuracy:.2%}.")
    return lines
