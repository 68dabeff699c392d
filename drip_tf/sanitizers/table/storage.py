"""A mechanism as a model file holds it. Format 1 has the game alone, and no rules."""

from collections.abc import Sequence
from typing import Any

from drip_tf.data.rules import Rules
from drip_tf.sanitizers.base import Arrays, Manifest, State
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.schema import Schema

_CORES: dict[str, type[Chain] | type[Resampler] | type[Provable]] = {
    "chain": Chain,
    "game": Resampler,
    "provable": Provable,
}


def to_state(mechanism: Mechanism) -> State:
    arrays = mechanism.core.arrays()
    manifest = {
        "core": next(name for name, cls in _CORES.items() if isinstance(mechanism.core, cls)),
        "schema": _entries(mechanism.schema.columns, "columns", arrays),
        "secrets": _entries(mechanism.schema.secrets, "secrets", arrays),
        "most_rows_each": mechanism.schema.most_rows_each,
        "rules": mechanism.rules.to_manifest(),
    }
    return State(manifest, arrays)


def from_state(manifest: Manifest, arrays: Arrays) -> Mechanism:
    schema = Schema(
        _columns(manifest["schema"], "columns", arrays),
        _columns(manifest.get("secrets", []), "secrets", arrays),
        int(manifest.get("most_rows_each", 1)),
    )
    if manifest["format_version"] == 1:
        return Mechanism(schema, Resampler.from_arrays(schema, arrays))
    core = _CORES[manifest["core"]].from_arrays(schema, arrays)
    return Mechanism(schema, core, Rules.from_manifest(manifest["rules"]))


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
