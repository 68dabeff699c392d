"""The last step of writing: what every format's sink does, and the file under those for text."""

import gzip
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from drip_tf.data.notation.cells import concatenate, quoted
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import LineStyle

# Most readers would skip a row with no cell filled, and the rows after it would shift.
EMPTY_ROW = "NaN"
_GZIP_LEVEL = 4  # higher levels take several times as long, for a file that is little smaller


@dataclass(frozen=True)
class OutputColumn:
    """A column of the file that is being written."""

    key: str  # its name in the frame
    source: FileColumn
    notation: Notation
    position: int | None  # in the file that was read
    follows_cells: bool  # whether the raw cells may decide how it is quoted and typed

    @property
    def styled_as(self) -> int | None:
        """The position under which to look up what the raw cells showed. None finds nothing."""
        return self.position if self.follows_cells else None


class Sink(Protocol):
    def encode(self, output: OutputColumn, values: pa.Array) -> pa.Array:
        """Values as the file's own cells."""

    def encode_verbatim(self, output: OutputColumn, cells: pa.Array) -> pa.Array:
        """The same for cells that are copied from a file of this format."""

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        """Encoded columns as rows that are ready to write, in any order."""

    def write(self, batch: pa.RecordBatch) -> None: ...

    def close(self, *, complete: bool) -> None: ...

    def notes(self) -> list[str]:
        """What the user should know of the file."""


class LineSink:
    """Writes lines in the style's encoding to `partial`, gzipped if `path` is named so."""

    def __init__(self, partial: Path, path: Path, style: LineStyle, top: list[str]) -> None:
        self._path = path
        self._encoding = style.encoding
        self._line_end = style.line_end
        bom = "\ufeff" if style.bom else ""
        start = self._bytes(bom + "".join(line + style.line_end for line in top))
        self._files = ExitStack()
        file = self._files.enter_context(partial.open("wb"))
        self._write = file.write
        if path.suffix.lower() == ".gz":
            # Without a name and a time, which gzip would otherwise record.
            zipped = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
            self._write = self._files.enter_context(zipped).write
        self._write(start)

    def write(self, batch: pa.RecordBatch) -> None:
        lines = batch.column(0)
        if not len(lines):
            return
        # Arrow holds the lines end to end as UTF-8, so they are written without a copy.
        _, offset_bytes, data = lines.buffers()
        offsets = np.frombuffer(offset_bytes, np.int32)[lines.offset :]
        text = data[int(offsets[0]) : int(offsets[len(lines)])]
        self._write(text if self._encoding == "utf-8" else self._bytes(str(text, "utf-8")))

    def close(self, *, complete: bool) -> None:
        if complete:
            self._files.close()
        else:
            with suppress(OSError):
                self._files.close()

    def notes(self) -> list[str]:
        return []

    def _batch_of(self, lines: pa.Array) -> pa.RecordBatch:
        return pa.record_batch([concatenate(lines, self._line_end)], ["line"])

    def _bytes(self, text: str) -> bytes:
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError as error:
            raise DripError(
                f"{self._path} would be in the input's encoding, {self._encoding}, which cannot "
                f"write {quoted(text[error.start : error.end])} of one of the model's categories. "
                "Save the input as UTF-8."
            ) from error
