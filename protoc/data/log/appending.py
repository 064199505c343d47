"""Adds a recording to a CSV log, so that whatever was added stays if the program dies."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from protoc.data.clock import HOST_TIME
from protoc.data.text import guarded, open_text
from protoc.support.errors import InputError
from protoc.support.files import explained, read_bytes

OWN_COLUMNS = ("recording", HOST_TIME, "label")


class LogFile:
    """`channels` are those of the rows already there. No file is made until rows are added."""

    def __init__(self, path: Path) -> None:
        self.path, self.recording = path, 1
        self._header: list[str] = []
        self._ends_a_line = True
        content = read_bytes(path) if path.exists() else b""
        if path.suffix == ".gz" or content.startswith(b"\x1f\x8b"):
            raise InputError(f"Rows cannot be added to {path}, which is gzipped. Name a .csv file.")
        if content.strip():
            self._read(content)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(name for name in self._header if name not in OWN_COLUMNS)

    def add(
        self, label: str, channels: Sequence[str], rows: Iterable[tuple[float, Sequence[str]]]
    ) -> None:
        """Each row is its time and its readings. All are written, or none."""
        header = self._header or ["recording", HOST_TIME, *channels, "label"]
        # The reader takes the guard off again in a log that it knows for protoc's own.
        label = guarded(label) if HOST_TIME in header else label
        text = io.StringIO("" if self._ends_a_line else "\n")
        text.seek(0, io.SEEK_END)
        writer = csv.DictWriter(text, header, extrasaction="ignore", lineterminator="\n")
        if not self._header:
            writer.writeheader()
        for seconds, cells in rows:
            own = zip(OWN_COLUMNS, (self.recording, f"{seconds:.4f}", label), strict=True)
            writer.writerow({**dict(zip(channels, cells, strict=True)), **dict(own)})
        with explained(self.path, "write"):
            self._append(text.getvalue().encode(errors="replace"))
        self._header, self._ends_a_line = header, True

    def sync(self) -> None:
        """Puts the rows on the disk itself."""
        with explained(self.path, "write"), self.path.open("ab") as file:
            os.fsync(file.fileno())

    def _append(self, content: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            size = file.seek(0, io.SEEK_END)
            try:
                while content:
                    content = content[file.write(content) :]
            except OSError:
                file.truncate(size)  # A full disk must not leave half a row.
                raise

    def _read(self, content: bytes) -> None:
        text = open_text(content, str(self.path))
        try:
            rows = (cells for cells in csv.reader(text) if cells)
            self._header = [name.strip() for name in next(rows)]
            at = self._header.index("recording")
            takes = {cells[at].strip() for cells in rows if at < len(cells)}
        except (ValueError, csv.Error):
            self._header = []
        if "label" not in self._header or not self.channels or text.encoding != "utf-8-sig":
            raise InputError(
                f"{self.path} is not a log that can be added to, which is comma-separated UTF-8 "
                'with the columns "recording" and "label". Give another --output.'
            )
        self.recording = max((int(take) for take in takes if take.isdecimal()), default=0) + 1
        self._ends_a_line = content.endswith((b"\n", b"\r"))
