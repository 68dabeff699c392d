"""Cells that hold several values, as columns of their own: lists, records, and numbers in text."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_spellings, is_free_text, kind_of

Unpack = Callable[[pd.Series], dict[str, pd.Series]]

WORDS = "\0words"  # the part that is not taken apart again
_MOST_PARTS = 2048  # of a list, which is as long as the usual embeddings are
_MOST_NUMBERS_IN_PROSE = 12
_PROBED_CELLS = 200
_NUMBER = re.compile(r"[-+]?\d{1,17}(?:\.\d+)?(?:e[-+]\d\d)?")
_SEQUENCES = (list, tuple, np.ndarray)


def unpacker(column: pd.Series) -> tuple[Unpack | None, bool]:
    """How to take this column apart, if at all, and whether it is still worth reading whole."""
    if column.dtype.kind in "biufmM":
        return None, True
    cells = column.dropna()
    probes = cells.iloc[:: max(len(cells) // _PROBED_CELLS, 1)].tolist()
    if any(isinstance(cell, Mapping) for cell in probes):
        return _fields, False
    if any(_as_vector(cell).size for cell in probes):
        return _elements, False
    kind = kind_of(column)
    if kind == "date":
        return _zone, True
    if kind == "text" and is_free_text(column):
        with_numbers = np.mean([bool(_NUMBER.search(str(cell))) for cell in probes])
        if with_numbers > 0.1:
            return _numbers_in_text, True
    return None, True


def _as_vector(cell: object) -> np.ndarray:
    """The numbers of a list, or none if the cell is something else."""
    if isinstance(cell, _SEQUENCES):
        try:
            return np.asarray(cell, dtype=float).ravel()[:_MOST_PARTS]
        except (TypeError, ValueError):
            return _numbers_of(str(list(cell)))
    return np.empty(0)


def _numbers_of(text: str) -> np.ndarray:
    return np.array(_NUMBER.findall(text)[:_MOST_PARTS], dtype=float)


def _elements(column: pd.Series) -> dict[str, pd.Series]:
    cells = column.tolist()
    parts = _by_position([_as_vector(cell) for cell in cells])
    # Words and codes in a list, and cells that are no list at all, are read as text too.
    return {**parts, WORDS: pd.Series([_words_and_codes(cell) for cell in cells], dtype=object)}


def _words_and_codes(cell: object) -> object:
    if not isinstance(cell, _SEQUENCES):
        return cell
    return " ".join(str(item) for item in cell if isinstance(item, str | int | np.integer))


def _numbers_in_text(column: pd.Series) -> dict[str, pd.Series]:
    """A list that was saved as text, a place as "52.5, 13.4", or the parts of a time."""
    codes, spellings = as_spellings(column)
    vectors = [_numbers_of(str(spelling)) for spelling in spellings]
    if not any(str(spelling).lstrip().startswith(("[", "(", "{")) for spelling in spellings[:20]):
        typical = int(np.median([len(vector) for vector in vectors] or [0]))
        vectors = [vector[: max(typical, _MOST_NUMBERS_IN_PROSE)] for vector in vectors]
    parts = _by_position([*vectors, np.empty(0)])
    return {name: pd.Series(part.to_numpy()[codes]) for name, part in parts.items()}


def _by_position(vectors: list[np.ndarray]) -> dict[str, pd.Series]:
    lengths = np.array([len(vector) for vector in vectors], dtype=int)
    table = np.full((len(vectors), lengths.max(initial=1)), np.nan)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.concatenate([np.empty(0), *vectors])
    frame = pd.DataFrame(table)
    parts = {str(position): frame[position] for position in frame.columns}
    if len(parts) == 1:
        return parts
    # In a set of values, the secret has no fixed position.
    summary = {"mean": frame.mean(axis=1), "least": frame.min(axis=1), "most": frame.max(axis=1)}
    return {**parts, **summary, "length": pd.Series(lengths)}


def _fields(column: pd.Series) -> dict[str, pd.Series]:
    records = [dict(cell) if isinstance(cell, Mapping) else {"": cell} for cell in column.tolist()]
    fields = pd.json_normalize(records).iloc[:, :_MOST_PARTS]
    return {str(name): values for name, values in fields.items()}


def _zone(column: pd.Series) -> dict[str, pd.Series]:
    """Times that are compared as instants lose the offset that says where they were taken."""
    offsets = [_offset(cell) for cell in column.tolist()]
    return {"offset": pd.Series(offsets, dtype=object)} if any(offsets) else {}


def _offset(cell: object) -> str | None:
    return cell.strftime("%z") if getattr(cell, "tzinfo", None) else None  # type: ignore[attr-defined]
