"""What a model's text inputs get: each cell as the service finds it in the file."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.cells import as_spellings, key_of
from drip_tf.data.notation.cells import defuse, quoted
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.errors import notice


@dataclass(frozen=True)
class FileText:
    """The file that a table was read from, and how a release of it is written."""

    cells: pd.DataFrame | None  # the table's rows as the file spells them, if they were kept
    columns: Mapping[Hashable, FileColumn]
    spaced: bool  # whether a space follows each separator
    defused: bool  # whether text that a spreadsheet would run gets an apostrophe

    def written(self, name: Hashable, values: pd.Series) -> pd.Series:
        """The cells that `drip apply` writes for these values."""
        column = self.columns[name]
        if not isinstance(column.notation, Notation):
            return values
        if column.notation.kind == "text":
            values = values.astype("str")
        encoded = pa.array(values, from_pandas=True)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        encoded = encoded.dictionary_encode()
        texts = column.notation.format(encoded.dictionary)
        if self.defused and column.notation.kind == "text":
            texts = defuse(texts)
        cells = texts.take(encoded.indices).fill_null(column.marker).to_pandas()
        return " " + cells if self.spaced and name != next(iter(self.columns)) else cells


def as_texts(cells: pd.Series, respelling: Mapping[str, str] | None = None) -> np.ndarray:
    """ONNX has no missing text, so a gap is empty. `respelling` comes from `find_respelling`."""
    codes, distinct = as_spellings(cells)
    is_date = pd.api.types.is_datetime64_any_dtype(cells)
    # pandas leaves midnight out of a column of dates, and not out of a lone one.
    texts = list(pd.Series(distinct).astype(str)) if is_date else list(map(str, distinct))
    if respelling:
        texts = [_respelled(text, respelling) for text in texts]
    return np.array([*texts, ""], dtype=object)[codes]


def find_respelling(name: Hashable, texts: np.ndarray, known: Collection[str]) -> dict[str, str]:
    """The model's own spellings, if it knows the column's cells mainly in another spelling.

    Then the service's reader cleans them, as one that skips a space or parses `1.10` does.
    Otherwise the result is empty, and the model gets each cell as it is.
    """
    respelling = {_meaning(text): text for text in sorted(known)} | {text: text for text in known}
    counts = pd.Series(texts).value_counts()
    as_they_are = counts[[text in known for text in counts.index]].sum()
    changed = counts[[_respelled(text, respelling) != text for text in counts.index]]
    if changed.sum() <= as_they_are:
        return {}
    example = changed.index[0]
    notice(
        f'the legacy model knows {quoted(_respelled(example, respelling))} where "{name}" has '
        f"{quoted(example)}, so it gets that column in its own spelling."
    )
    return respelling


def _respelled(text: str, respelling: Mapping[str, str]) -> str:
    forms = (text, text.strip(), _meaning(text))
    return next((respelling[form] for form in forms if form in respelling), text)


def _meaning(text: str) -> str:
    """What ` 1.10` and `1.1` share, or `TRUE` and `True`. It is never a text of the model's."""
    try:
        return "\0" + key_of(float(text))
    except ValueError:
        return "\0" + key_of(text)
