"""What `record` returns. The work is done in `protoc.recorder`."""

from dataclasses import dataclass, field


@dataclass
class Recorded:
    """What has been added to the log or the folder. `rate_hz` is by this computer's clock.

    In a folder, `files` are the new takes, and `recording` is the number of the first.
    """

    output: str
    label: str
    recording: int
    columns: tuple[str, ...] = ()
    rows: int = 0
    skipped: int = 0
    rate_hz: float | None = None
    warnings: list[str] = field(default_factory=list)
    takes: int = 0
    files: list[str] = field(default_factory=list)
