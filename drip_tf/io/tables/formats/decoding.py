"""From a text file's bytes, gzipped or not, to blocks of whole lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from drip_tf.errors import DripError
from drip_tf.limits import MAX_LINE_LENGTH

# What Windows and spreadsheets save. Given all that it knows to choose from, a detector takes a
# short Western table with a few accents for Baltic or Turkish.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE_BYTES = 2**20
_GZIP = b"\x1f\x8b"
_BOM = "\ufeff"


class TextFile:
    """`encoding` and `bom` are such that a release can be written as this file was."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with self._opened() as file:
            start = file.read(4)
        self.encoding = _explicit(encoding or self._detect(), start)
        self.bom = start.decode(self.encoding, errors="ignore").startswith(_BOM)

    def blocks(self, size: int) -> Iterator[str]:
        """About `size` characters at a time, each block ending with a line."""
        try:
            with self._opened() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
                if self.bom:
                    text.read(1)
                while block := text.read(size):
                    yield block + self._rest_of_line(text, block)
        except UnicodeDecodeError as error:
            raise DripError(
                f"line {self._undecodable_line():,} of {self.path} is not {self.encoding} text: "
                "the file mixes encodings, is cut short, or has another. Save it as UTF-8, or "
                "name its encoding with --encoding."
            ) from error

    def _detect(self) -> str:
        sample = self._sample()
        found = chardet.detect(
            sample, include_encodings=_ENCODINGS, no_match_encoding=None, max_bytes=len(sample)
        )
        if found["encoding"] is None:
            raise DripError(
                f"{self.path} is not a table, or is not UTF-8, UTF-16 or Windows-1252 text. DRIP "
                "reads CSV, TSV, JSON Lines, Parquet and xlsx. Name another encoding with "
                "--encoding."
            )
        return found["encoding"]

    def _sample(self) -> bytes:
        """The first block that is not all ASCII, since the only accent may be in the last row."""
        with self._opened() as file:
            first = block = file.read(_SAMPLE_BYTES)
            while block and block.isascii():
                block = file.read(_SAMPLE_BYTES)
            return (block or first) + (file.read(4) or b"\n")

    def _rest_of_line(self, text: io.TextIOWrapper, block: str) -> str:
        if block.endswith("\n"):
            return ""
        rest = text.readline(MAX_LINE_LENGTH + 1)
        if len(rest) > MAX_LINE_LENGTH:
            raise DripError(
                f"{self.path} has a line of more than {MAX_LINE_LENGTH:,} characters, which is "
                "the limit. Check that it is a table with a row on each line."
            )
        return rest if (rest or block).endswith(("\n", "\r")) else rest + "\n"

    def _undecodable_line(self) -> int:
        with self._opened() as file, io.TextIOWrapper(file, self.encoding, "replace") as text:
            damaged = (number for number, line in enumerate(text, 1) if "\ufffd" in line)
            return next(damaged, 1)

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        try:
            with self.path.open("rb") as file:
                yield gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DripError(
                f"{self.path} is a gzip file that is cut short or damaged. Copy it again."
            ) from error
        except OSError as error:
            raise DripError(f"cannot read {self.path}: {error.strerror}.") from error


def _explicit(encoding: str, start: bytes) -> str:
    """Python's name for the encoding, in the form that neither adds nor drops a byte-order mark."""
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
        name = codecs.lookup(encoding).name
    except LookupError as error:
        raise DripError(
            f'there is no encoding "{encoding}". Try utf-8, cp1252, cp1251, shift_jis or gbk.'
        ) from error
    if name in ("utf-16", "utf-32"):
        big_endian = start.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        return f"{name}-be" if big_endian else f"{name}-le"
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
