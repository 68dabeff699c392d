"""A mechanism as a model file holds it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from drip_tf.data.rules import Rules
from drip_tf.sanitizers.base import Arrays, Manifest, State
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.core import Core
from drip_tf.sanitizers.table.decoder.decoder import Decoder
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.release.mechanism import Mechanism

_CORES: tuple[type[Core], ...] = (Chain, Resampler, Provable)


def to_state(mechanism: Mechanism) -> State:
    arrays = mechanism.core.arrays()
    if mechanism.decoder is not None:
        arrays |= mechanism.decoder.arrays()
    schema = {field.name: getattr(mechanism.schema, field.name) for field in fields(Schema)}
    for part in ("columns", "secrets"):
        schema[part] = _entries(schema[part], part, arrays)
    manifest = {
        "core": mechanism.core.name,
        "schema": schema,
        "rules": mechanism.rules.to_manifest(),
    }
    return State(manifest, arrays)


def from_state(manifest: Manifest, arrays: Arrays) -> Mechanism:
    entry = dict(manifest["schema"])
    for part in ("columns", "secrets"):
        entry[part] = _columns(entry[part], part, arrays)
    entry["private"] = tuple(entry["private"])
    schema = Schema(**entry)
    core = {cls.name: cls for cls in _CORES}[manifest["core"]].from_arrays(schema, arrays)
    rules = Rules.from_manifest(manifest["rules"])
    if not set(rules.fields) <= {column.name for column in schema.read}:
        raise ValueError("the rules do not fit the columns")
    return Mechanism(schema, core, rules, Decoder.from_arrays(schema, arrays))


def _entries(columns: Sequence[Column], folder: str, arrays: Arrays) -> list[dict[str, Any]]:
    """The columns' arrays are added to `arrays`."""
    entries = []
    for index, column in enumerate(columns):
        entry, own = column.to_manifest()
        entries.append(entry)
        arrays |= {f"{folder}/{index}/{key}": array for key, array in own.items()}
    return entries


def _columns(entries: list[dict[str, Any]], folder: str, arrays: Arrays) -> tuple[Column, ...]:
    return tuple(
        Column.from_manifest(entry, arrays, f"{folder}/{index}/")
        for index, entry in enumerate(entries)
    )
