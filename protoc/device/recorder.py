"""Records what a sketch prints, as labelled rows of a log."""

import hashlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from protoc.boards import load_board
from protoc.data.appending import LogFile
from protoc.data.printed import AGREEING_LINES, Row, Sieve, check_names
from protoc.device import ports
from protoc.device.frames import BAUD
from protoc.device.host import cache_folder
from protoc.errors import InputError, ToolError
from protoc.files import check_output

# After this long with no byte, the next one starts a line. A USB adapter holds bytes for 16 ms.
QUIET_SECONDS = 0.04
# How long the first line of numbers may take, with a board's start-up.
PATIENCE_SECONDS = 15.0
SUSPECT_SHARE = 0.1


@dataclass
class Recorded:
    """What has been added to the log. `rate_hz` is by this computer's clock."""

    output: str
    label: str
    recording: int
    columns: tuple[str, ...] = ()
    rows: int = 0
    skipped: int = 0
    rate_hz: float | None = None
    warnings: list[str] = field(default_factory=list)


def record(
    output: str | Path,
    label: str,
    *,
    port: str | None = None,
    baud: int = BAUD,
    columns: Sequence[str] = (),
    rows: int | None = None,
    seconds: float | None = None,
    on_progress: Callable[[Recorded], None] = lambda so_far: None,
) -> Recorded:
    """Add a recording of `label` to the log `output`, until `rows`, `seconds` or Ctrl-C.

    `columns` names a sketch's bare numbers, or picks among those that it names. Rows are written
    as they come, so they stay even if this raises, as it does when the board is unplugged.
    """
    path, label = Path(output), str(label).strip()
    if not label or not label.isprintable():
        raise InputError("The label is empty, or holds a control character. Give one: --as wave")
    for flag, value in {"--rows": rows, "--seconds": seconds, "--baud": baud}.items():
        if value is not None and not value > 0:
            raise InputError(f"{flag} cannot be {value}. Give a number above 0.")
    check_output(path, ())
    with ExitStack() as stack:
        stack.enter_context(_alone(path))
        log = LogFile(path)
        if columns:
            check_names(columns, log.channels)
        port = port or ports.find_port(load_board("uno"))
        serial = ports.open_port(port, baud)
        stack.callback(_close, serial)
        take = _Take(
            log, label, Sieve(columns, log.channels, rows or AGREEING_LINES), rows, seconds
        )
        is_unplugged = not take.listen(serial, stack.enter_context(_stop_on_signal()), on_progress)
        result = take.finish()

    if is_unplugged:
        raise ToolError(
            f"The port {port} stopped working, so the board may be unplugged. The {result.rows:,} "
            f"rows received are in {path}. Plug it in and record again to add more.",
            asdict(result),
        )
    if not result.rows:
        heard = "no line of numbers" if take.n_bytes else "nothing"
        raise ToolError(
            f"{port} sent {heard}, so {path} is as it was. Check that the sketch prints a line "
            f"such as 512,-3.5 for each sample, and that its Serial.begin matches --baud {baud}.",
            asdict(result),
        )
    return result


class _Take:
    def __init__(
        self, log: LogFile, label: str, sieve: Sieve, rows: int | None, seconds: float | None
    ) -> None:
        self.n_bytes = 0
        self._log, self._sieve = log, sieve
        self._most_rows, self._most_seconds = rows, seconds or math.inf
        self._result = Recorded(str(log.path), label, log.recording)
        self._first: float | None = None

    def listen(
        self, serial: Any, stop: threading.Event, on_progress: Callable[[Recorded], None]
    ) -> bool:
        """Returns False if the port failed."""
        opened = time.monotonic()
        while self._result.rows != self._most_rows:
            # One more read follows the signal, for what had come by then.
            is_last = stop.is_set()
            try:
                received = serial.read(serial.in_waiting or 1)
            except OSError:
                return False
            now = time.monotonic()
            if not (self.n_bytes or received) and now - opened > QUIET_SECONDS:
                self._sieve.at_start_of_line()
            self.n_bytes += len(received)
            self._add(self._sieve.feed(received, now))
            on_progress(self._result)
            if self._first is not None:
                is_last |= now - self._first >= self._most_seconds
            elif self._sieve.is_noise:
                is_last |= now - opened > PATIENCE_SECONDS
            if is_last:
                break
        return True

    def finish(self) -> Recorded:
        result = self._result
        if result.rows != self._most_rows:
            self._add(self._sieve.finish())
        if result.rows:
            self._log.sync()
        if result.skipped > 3 + SUSPECT_SHARE * result.rows:
            result.warnings.append(
                f"{result.skipped:,} lines were skipped, beside {result.rows:,} that were kept. "
                "Have the sketch print each sample on one line, and nothing else."
            )
        return result

    def _add(self, rows: list[Row]) -> None:
        result = self._result
        result.skipped, result.columns = self._sieve.n_skipped, self._sieve.channels
        if not rows:
            return
        rows = rows[: self._most_rows and self._most_rows - result.rows]
        first = self._first = rows[0][0] if self._first is None else self._first
        self._log.add(result.label, result.columns, ((at - first, cells) for at, cells in rows))
        result.rows += len(rows)
        if elapsed := rows[-1][0] - first:
            result.rate_hz = (result.rows - 1) / elapsed


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """Ctrl-C only sets the event, so that it cannot fall between a read and its write."""
    stop = threading.Event()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier = signal.signal(number, lambda *_: stop.set())
                stack.callback(signal.signal, number, earlier)
        yield stop


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Two recordings at once would be shuffled together."""
    key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(cache_folder() / f"log-{key}.lock", timeout=0))
        except Timeout:
            raise InputError(
                f"Another protoc is recording to {path}. Stop it, or give another --output."
            ) from None
        except (OSError, ToolError):
            pass  # A read-only home is no reason to refuse.
        yield


def _close(serial: Any) -> None:
    with suppress(OSError):
        serial.close()
