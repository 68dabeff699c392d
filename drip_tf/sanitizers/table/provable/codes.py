"""What a provable sanitizer tells an audit: each row's code, on which alone its release depends."""

import hashlib
import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from drip_tf.auditing import Codes
from drip_tf.errors import DripError
from drip_tf.names import listing, match_column
from drip_tf.records.people import read_people
from drip_tf.sanitizers.table.matching import match
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.schema import Schema

# Each combination multiplies the codes, and the bound grows with the root of their number.
_MOST_KEPT_VALUES = 16


def codes_of(
    mechanism: Mechanism, frame: pd.DataFrame, *, seed: int | None, groups: Hashable | None = None
) -> Codes:
    """As in a release, a cell that is not valid takes a drawn level. `seed` seeds those draws."""
    core = mechanism.core
    assert isinstance(core, Provable)
    schema = mechanism.schema
    found = match(schema, frame.columns)
    known = frame[list(found.values())].set_axis(list(found), axis=1)
    rows = schema.encoded(known, np.random.default_rng(seed))
    # A kept cell is released as it is, so its exact value counts, and not only its level.
    kept_levels = rows.level[:, core.encoder.kept.columns]
    shown = np.column_stack([_kept_values(schema, known), kept_levels])
    released = schema.named("sanitized", "kept", "filled")
    column = None if groups is None else match_column(groups, frame.columns)
    return Codes(
        chances=core.encoder.chances(rows).T,
        kept=np.unique(shown, axis=0, return_inverse=True)[1],
        columns=tuple(found.get(name, name) for name in released),
        read=tuple(found[secret.name] for secret in schema.secrets if secret.name in found),
        people=None if column is None else read_people(frame[column], len(frame)),
        fitted_on=fingerprint(schema, known) == core.fitted_on,
    )


def _kept_values(schema: Schema, frame: pd.DataFrame) -> np.ndarray:
    """A number for each row, equal where all kept cells are the same in value and in spelling."""
    number = np.zeros(len(frame), dtype=int)
    for name in schema.named("kept"):
        own, spellings = pd.factorize(np.array([repr(cell) for cell in frame[name]], dtype=object))
        number = pd.factorize(number * len(spellings) + own)[0]
    return number


def fingerprint(schema: Schema, frame: pd.DataFrame) -> bytes:
    """Of how often each level occurs, so that neither the rows' order nor their types matter."""
    cells = schema.encode(frame, np.zeros((len(frame), len(schema.inputs))))
    counts = np.concatenate([np.bincount(column.level) for column in cells])
    return hashlib.sha256(counts.astype("<i8").tobytes()).digest()


def check_kept(schema: Schema, frame: pd.DataFrame) -> None:
    kept = [column for column in schema.columns if column.role == "kept"]
    strata = math.prod(column.levels for column in kept)
    values = _kept_values(schema, frame).max() + 1
    if strata == 0 or max(strata, values) > _MOST_KEPT_VALUES:
        raise DripError(
            f"keeping {listing(column.name for column in kept)} would void the proof: what is kept "
            f"becomes part of the code, so it may have {_MOST_KEPT_VALUES} values or combinations "
            "of values at most, each of five people or more. Keep less, or do without --provable."
        )
