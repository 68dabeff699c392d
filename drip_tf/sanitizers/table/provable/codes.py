"""What a provable sanitizer tells an audit: each row's code, on which alone its release depends."""

import hashlib
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from drip_tf.auditing.bound.proof import Codes
from drip_tf.data.identifiers import find_identifiers
from drip_tf.data.labels import Label
from drip_tf.data.people import read_people
from drip_tf.errors import DripError
from drip_tf.names import listing, match_column, option
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.release.matching import match
from drip_tf.sanitizers.table.release.mechanism import Mechanism

# Each combination multiplies the codes, and the bound grows with the root of their number.
_MOST_KEPT_VALUES = 16


def codes_of(mechanism: Mechanism, frame: pd.DataFrame, *, seed: int | None) -> Codes:
    """As in a release, a cell that is not valid takes a drawn level. `seed` seeds those draws."""
    core = mechanism.core
    assert isinstance(core, Provable)
    schema = mechanism.schema
    found = match(schema, frame.columns)
    known = frame[list(found.values())].set_axis(list(found), axis=1)
    rows = schema.levels_of(known, np.random.default_rng(seed))
    # A kept cell is released as it is, so its exact value counts, and not only its level.
    kept_levels = rows.level[:, core.encoder.kept.columns]
    shown = np.column_stack([_kept_values(schema, known), kept_levels])
    released = schema.named("sanitized", "kept", "filled")
    return Codes(
        chances=core.encoder.chances(rows).T,
        kept=np.unique(shown, axis=0, return_inverse=True)[1],
        columns=tuple(found.get(name, name) for name in released),
        read=tuple(found[secret.name] for secret in schema.secrets if secret.name in found),
        objection=_objection(schema, core, known),
    )


def _objection(schema: Schema, core: Provable, known: pd.DataFrame) -> str | None:
    if absent := [secret.name for secret in schema.secrets if secret.name not in known.columns]:
        return (
            f"the sanitizer reads {listing(absent)}, which these rows lack. "
            "Give the secret as a column of that name."
        )
    if fingerprint(schema, known) == core.fitted_on:
        return (
            "the sanitizer was fitted on these very rows. Audit other people's rows, or see "
            "`drip inspect` for the bound on the rows that `fit` held out."
        )
    return None


def with_people(codes: Codes, schema: Schema, frame: pd.DataFrame) -> Codes:
    """Each row's person, by the model's column for that, or else by an identifier that repeats."""
    if schema.grouped:
        column = match_column(schema.person, frame.columns)
        if column is None:
            return replace(codes, people_unknown=True)
        return replace(codes, people=read_people(frame[column], len(frame)))
    found = match(schema, frame.columns)
    private = [found[name] for name in schema.named("private", "filled") if name in found]
    secrets = [Label.of(frame[name]) for name in private if frame[name].nunique() > 1]
    described = schema.named("sanitized", "kept", "public")
    described = [found[name] for name in described if name in found]
    others = frame.drop(columns=[*private, *described]).reset_index(drop=True)
    return replace(codes, people=find_identifiers(others, secrets, None).people)


def _kept_values(schema: Schema, frame: pd.DataFrame) -> np.ndarray:
    """A number for each row, equal where all kept cells are the same in value and in spelling."""
    number = np.zeros(len(frame), dtype=int)
    for name in schema.named("kept"):
        own, spellings = pd.factorize(np.array([repr(cell) for cell in frame[name]], dtype=object))
        number = pd.factorize(number * len(spellings) + own)[0]
    return number


def fingerprint(schema: Schema, frame: pd.DataFrame) -> bytes:
    """Of how often each level occurs, so that neither the rows' order nor their types matter."""
    rows = schema.encode(schema.values(frame), np.zeros((len(frame), len(schema.inputs))))
    counts = np.concatenate([np.bincount(level) for level in rows.level.T])
    return hashlib.sha256(counts.astype("<i8").tobytes()).digest()


def check_kept(schema: Schema, frame: pd.DataFrame) -> None:
    kept = [column for column in schema.columns if column.role == "kept"]
    strata = math.prod(column.levels for column in kept)
    values = _kept_values(schema, frame).max() + 1
    if strata == 0 or max(strata, values) > _MOST_KEPT_VALUES:
        raise DripError(
            f"keeping {listing(column.name for column in kept)} would void the proof: what is kept "
            f"becomes part of the code, so it may have {_MOST_KEPT_VALUES} values or combinations "
            "of values at most, each of five people or more. Keep less, or do without "
            f"{option('provable')}."
        )
