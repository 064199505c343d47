"""What `simulate` prints."""

from pathlib import Path

from protoc.cli.text.events import describe_events
from protoc.simulation.result import Simulation
from protoc.support.words import counted
from protoc.teaching.lessons import FILE_NAME


def describe_simulation(result: Simulation, output: Path | None) -> list[str]:
    lines = [f"Simulated {counted(len(result.classes), result.noun)} with the chip's integers."]
    if result.learned_classes:
        lines.append(f"Classes that were first learned from {FILE_NAME}: {result.learned_classes}.")
    if result.events:
        lines += describe_events(result.events, "Events")
        if not result.held_out:
            lines.append("These are training takes: expect less on new data.")
    elif result.accuracy is not None:
        caveat = "" if result.held_out else ", on training rows: expect less on new data"
        lines.append(
            f"Accuracy: {result.accuracy:.2%} (balanced: {result.balanced_accuracy:.2%}){caveat}."
        )
    if result.rejected:
        lines.append(f"Answered unknown: {result.rejected:.2%}.")
        if None not in (shares := result.by_kind).values():
            lines.append(
                f"Of the {result.noun}s with a label that the model has, "
                f"{shares['known_accuracy']:.2%} are right and {shares['known_rejected']:.2%} "
                f"unknown. Of the others, {shares['strangers_rejected']:.2%} are unknown."
            )
    if output:
        lines.append(f"Wrote {output}.")
    elif result.truth is None:
        lines.append("The rows have no labels. To see the predictions, add -o predictions.csv.")
    return lines
