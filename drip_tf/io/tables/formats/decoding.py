"""From a file's bytes to blocks of whole lines, in one pass: gzip, byte-order marks and encodings."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from drip_tf.errors import DripError
from drip_tf.limits import MAX_LINE_LENGTH

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_WITH_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
# Western text has an accent here and there. Other alphabets and two-byte encodings give runs of high bytes.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3,}|(?:[\x81-\x9f][\x40-\xff]){3,}")
_HIGH_LINE = re.compile(rb"[^\r\n\x80-\xff]{0,40}[\x80-\xff][^\r\n]{0,200}")


class Decoder:
    """While a file has shown nothing but ASCII its encoding stays open, and the first other byte decides it."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.bom = False
        self.encoding = None if encoding is None else _canonical(encoding)

    def blocks(self, size: int) -> Iterator[str]:
        """About `size` bytes at a time, each block ending with a line."""
        rest = ""
        for text in self._texts(size):
            text = rest + text
            # A carriage return at the very end may be half of a line end.
            cut = max(text.rfind("\n"), text.rfind("\r", 0, len(text) - 1)) + 1
            rest = text[cut:]
            if len(rest) > MAX_LINE_LENGTH:
                raise DripError(
                    f"{self.path} has a line of more than {MAX_LINE_LENGTH:,} characters, which is the limit. "
                    "Check that it is a table with a row on each line."
                )
            if cut:
                yield text[:cut]
        if rest:
            yield rest + "\n"

    def _texts(self, size: int) -> Iterator[str]:
        decoder, line = None, 1
        for index, data in enumerate(self._bytes(size)):
            if index == 0:
                data = self._begin(data)
            if self.encoding is None and not data.isascii():
                self.encoding = self._guess(data)
            if decoder is None and self.encoding is not None:
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = (
                    data.decode("ascii")
                    if decoder is None
                    else decoder.decode(data, final=not data)
                )
            except UnicodeDecodeError as error:
                line += data.count(b"\n", 0, error.start)
                raise DripError(
                    f"line {line:,} of {self.path} is not {self.encoding} text: the file mixes encodings, is cut "
                    "short, or has another. Save it as UTF-8, or name its encoding with --encoding."
                ) from error
            line += text.count("\n")
            yield text

    def _bytes(self, size: int) -> Iterator[bytes]:
        """Ends with an empty block."""
        try:
            with self.path.open("rb") as raw:
                file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
                while data := file.read(size):
                    # To the end of the line, so that the encoding is never judged on half a character.
                    yield data + file.readline(4096)
                yield b""
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DripError(
                f"{self.path} is a gzip file that is cut short or damaged. Copy it again."
            ) from error
        except OSError as error:
            raise DripError(f"cannot read {self.path}: {error.strerror}.") from error

    def _begin(self, data: bytes) -> bytes:
        for bom, encoding in _BOMS.items():
            if data.startswith(bom):
                self.bom, self.encoding = True, encoding
                return data.removeprefix(bom)
        head = data[:4096]
        if self.encoding is None:
            even, odd = head[0::2].count(0), head[1::2].count(0)
            if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 4:
                self.encoding = "utf-16-le" if odd > even else "utf-16-be"
            elif len(re.findall(rb"[\x01-\x08\x0e-\x19]", head)) > len(head) / 50:
                raise DripError(
                    f"{self.path} is not a table. DRIP reads CSV, TSV, Parquet and xlsx files."
                )
        return data

    def _guess(self, data: bytes) -> str:
        text = data.decode("utf-8", errors="replace")
        broken = text.count("\ufffd") - data.count("\ufffd".encode())
        if broken <= len(text) - len(text.encode("ascii", errors="ignore")) - broken:
            return "utf-8"  # wholly or mostly; any other bytes are reported with their line
        sample = b"\n".join(
            _HIGH_LINE.findall(data[max(0, text.find("\ufffd") - 40) :][:200_000])[:200]
        )
        if sum(map(len, _NOT_WESTERN.findall(sample))) < sum(byte > 127 for byte in sample) / 3:
            return "cp1252"
        from charset_normalizer import from_bytes

        best = from_bytes(sample).best()
        raise DripError(
            f"{self.path} is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding with --encoding"
            + (f" (it may be {best.encoding})." if best else ".")
        )


def _canonical(encoding: str) -> str:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
        name = codecs.lookup(encoding).name
    except LookupError as error:
        raise DripError(
            f'there is no encoding "{encoding}". Try utf-8, cp1252, cp1251, shift_jis or gbk.'
        ) from error
    return _WITH_BOM.get(name, name)
