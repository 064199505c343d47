"""What `train` and `simulate` say of the events that a trigger finds."""

from protoc.data.events import EventScore


def describe_events(score: EventScore, heading: str) -> list[str]:
    lines = []
    if score.takes:
        lines.append(
            f"{heading}: {score.found:,} of {score.takes:,} gestures found once and rightly "
            f"({score.accuracy:.1%}), {score.missed:,} missed, {score.wrong:,} wrong and "
            f"{score.doubled:,} doubled."
        )
    if score.background_minutes:
        lines.append(
            f"False events: {score.false_events:,} in {60 * score.background_minutes:,.0f} s of "
            f"background, or {score.false_per_minute:.1f} a minute."
        )
    elif score.background_samples:
        lines.append(
            f"False events: {score.false_events:,} in {score.background_samples:,} samples of "
            "background. To see how many that is a minute, train with --rate."
        )
    return lines
