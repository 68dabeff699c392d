"""Reading JSON Lines. Values become text, so that one reader types every kind of file.

Arrow's JSON reader would refuse a column that mixes numbers and words, and round long numbers.
"""

import graphlib
import io
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from drip_tf.data.notation.cells import BLANKS, Cells, strings
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import JsonStyle
from drip_tf.io.tables.formats import delimited
from drip_tf.io.tables.formats.decoding import TextFile
from drip_tf.io.tables.layout import HeaderLayout, check_width
from drip_tf.limits import MAX_JSON_DEPTH

Keys = tuple[str, ...]  # those that lead to a value, from the outermost object in

_COMMENTS = ("//", "#", "```")
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_SPACED = re.compile(rf"\s*\{{\s*{_STRING}: ")  # after the first key


class _Number(str):
    """A number, as the file spells it."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)


class JsonLinesFile:
    """Each key is a column, and a key of an inner object is one named `outer.inner`.

    A key may first appear in the last line, so opening goes through the whole file.
    """

    def __init__(self, text: TextFile) -> None:
        self.path = text.path
        self._text = text
        types, blank = self._survey()
        paths = self._columns(types)
        self.layout = HeaderLayout(header=tuple(".".join(keys) for keys in paths))
        held = {position: types[keys] for position, keys in enumerate(paths)}
        line = next(io.StringIO(next(text.blocks(1)), newline=""))
        without_null = (at for at, keys in enumerate(paths) if type(None) not in types[keys])
        self.style = JsonStyle(
            encoding=text.encoding,
            bom=text.bom,
            line_end=line.removeprefix(line.rstrip("\r\n")),
            spaced=_SPACED.match(line) is not None,
            paths=tuple(paths),
            bare=frozenset(at for at, found in held.items() if found & {_Number, bool, list}),
            strings=frozenset(at for at, found in held.items() if found - {type(None)} == {str}),
            lists=frozenset(at for at, found in held.items() if list in found),
            blank=frozenset(at for at in without_null if paths[at] in blank),
        )

    def chunks(self) -> Iterator[Cells]:
        for records in self._blocks():
            yield [self._cells(records, keys) for keys in self.style.paths]

    def _survey(self) -> tuple[dict[Keys, set[type]], set[Keys]]:
        """The types of each key's values, and the keys that have an empty string."""
        types: dict[Keys, set[type]] = defaultdict(set)
        blank = set()
        neighbours: set[tuple[Keys, Keys]] = set()
        count = 0
        for records in self._blocks():
            for record in records:
                neighbours.update(itertools.pairwise(record))
                for keys, value in record.items():
                    types[keys].add(type(value))
                    if value == "":
                        blank.add(keys)
            count += len(records)
            if count == 1 and _holds_table(self.path.suffix, types):
                raise json_document(self.path)
            check_width(len(types), self.path)
        return {keys: types[keys] for keys in _in_order(types, neighbours)}, blank

    def _columns(self, types: Mapping[Keys, set[type]]) -> list[Keys]:
        """Without the keys of objects, which are null in some lines."""
        objects: set[Keys] = set()
        for keys in types:
            objects.update(keys[:depth] for depth in range(1, len(keys)))
        for keys in objects & set(types):
            if types[keys] != {type(None)}:
                raise DripError(
                    f'"{".".join(keys)}" is an object in some lines of {self.path} and a value in '
                    "others. Give it one form."
                )
        paths = [keys for keys in types if keys not in objects]
        if not paths:
            raise DripError(f"{self.path} is empty. Export the table again.")
        return paths

    def _blocks(self) -> Iterator[list[dict[Keys, object]]]:
        number = 0
        for block in self._text.blocks(delimited.BLOCK_BYTES):
            records = []
            for line in io.StringIO(block, newline=""):
                number += 1
                line = line.strip(BLANKS)
                if line and not line.startswith(_COMMENTS):
                    records.append(self._parse(line, number))
            yield records

    def _parse(self, line: str, number: int) -> dict[Keys, object]:
        if line == "{":
            raise json_document(self.path)
        if _is_too_deep(line):
            raise DripError(
                f"line {number:,} of {self.path} nests lists or objects more than "
                f"{MAX_JSON_DEPTH} deep, which is the limit. Flatten the value, or remove it."
            )
        try:
            record = _DECODER.decode(line)
            if isinstance(record, dict):
                return dict(_flattened(record))
            cause = "another kind of value"
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise DripError(
            f"line {number:,} of {self.path} is not one JSON object ({cause}). "
            "Mend or remove the line."
        )

    def _cells(self, records: list[dict[Keys, object]], keys: Keys) -> pa.Array:
        try:
            return strings(_as_text(record.get(keys)) for record in records)
        except UnicodeEncodeError as error:
            raise DripError(
                f'"{".".join(keys)}" in {self.path} has a \\u escape that is half a character. '
                "Mend or remove it."
            ) from error


def json_document(path: Path) -> DripError:
    return DripError(
        f"{path} is one JSON document, and DRIP reads JSON Lines, with an object on each line. "
        'Convert it in Python: pandas.read_json(path).to_json("table.jsonl", orient="records", '
        "lines=True)."
    )


def _is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= MAX_JSON_DEPTH:
        return False
    brackets = re.findall(r"[\[\]{}]", re.sub(_STRING, "", line))
    depths = itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    return max(depths, default=0) > MAX_JSON_DEPTH


def _in_order(paths: Iterable[Keys], neighbours: Iterable[tuple[Keys, Keys]]) -> list[Keys]:
    """The order that all lines agree on, and else that of the names.

    By first appearance, a key that the first line lacks would come last, and give that away.
    """
    sorter = graphlib.TopologicalSorter[Keys](dict.fromkeys(paths, ()))
    for earlier, later in neighbours:
        sorter.add(later, earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return sorted(paths)
    order: list[Keys] = []
    while ready := sorted(sorter.get_ready()):
        order += ready
        sorter.done(*ready)
    return order


def _holds_table(suffix: str, types: Mapping[Keys, set[type]]) -> bool:
    """Whether a file's only object is a whole table, by columns or around a list of rows."""
    nested = any(len(keys) > 1 or list in found for keys, found in types.items())
    return nested and suffix.lower() == ".json"


def _flattened(record: Mapping[str, object], outer: Keys = ()) -> Iterator[tuple[Keys, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*outer, key))
        else:
            yield (*outer, key), value


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    """`json.dumps`, but with each number as the file spells it."""
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{','.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        members = (f"{_as_json(key)}:{_as_json(inner)}" for key, inner in value.items())
        return f"{{{','.join(members)}}}"
    return json.dumps(value, ensure_ascii=False)
