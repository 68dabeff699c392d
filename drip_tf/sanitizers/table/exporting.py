"""A table sanitizer for another runtime: its graph, and how to encode and decode a record."""

from collections.abc import Callable
from typing import Any

from drip_tf.sanitizers.base import Graph
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.release.mechanism import Mechanism

_RULES = {
    "raw": (
        "Each of `inputs` as a one-hot vector of its level, in order, and then each one's rank. "
        "Then each of `secrets` as a one-hot vector, or zeros if it is absent, missing or unknown."
    ),
    "level": (
        "A category's index, ignoring letter case and outer spaces. For a number, rounded to "
        "`decimals`, the count of `edges[1:-1]` at or below it. If `missing`, the last level is a "
        "missing value. Any other cell takes a level drawn by `shares`."
    ),
    "rank": "For a number, interpolated in `rank_curve` (values, ranks). Otherwise 0.",
    "date": (
        "A date is a number: microseconds since 1970-01-01 on the wall clock, divided by `unit`."
    ),
    "compact": "If `compact`, a cell is a date as YYYYMMDD, and its number is days since 1970.",
    "sentinel": (
        "Each of `sentinels` has a level, after those of `edges`, and the rank 0. It is compared "
        "and released as it is: a date's is in microseconds, and a compact one is not in days."
    ),
    "noise": "Uniform in (0, 1), secret, and fresh for each record.",
    "output": "One value for each of `inputs`: -1 to keep the cell's level, or else its new level.",
    "decode": (
        "A category is always spelled as in `categories`. A kept number stays, rounded, unless it "
        "lies outside `edges` or its column is `blurred`. Any other number is drawn from its "
        "level's `knots`: uniformly along the line through them if that level is `smooth`, or else "
        'one of them, and rounded. A column whose role is "kept" passes through. Each of `filled` '
        "takes a level drawn by `shares`. Nothing else is released."
    ),
    "check": (
        "The graph works on levels, so a few decoded records can break a rule of `across_columns`. "
        "`drip apply` mends those. Its audit is of mended records, which can tell less."
    ),
}


def exportable(mechanism: Mechanism) -> Graph:
    """This loads TensorFlow."""
    from drip_tf.sanitizers.table.chain.graph import exportable_chain
    from drip_tf.sanitizers.table.game.network import exportable_sanitizer
    from drip_tf.sanitizers.table.provable.graph import exportable_provable

    graphs: dict[str, Callable[..., Any]] = {
        "chain": exportable_chain,
        "game": exportable_sanitizer,
        "provable": exportable_provable,
    }
    core = mechanism.core
    return Graph(graphs[core.name](core, mechanism.schema), _encoding(mechanism))


def _encoding(mechanism: Mechanism) -> dict[str, Any]:
    schema = mechanism.schema
    return {
        "rules": _RULES,
        "released": schema.named("sanitized", "kept", "filled"),
        "kept": schema.named("kept"),
        "inputs": [_describe(column) for column in schema.inputs],
        "filled": [_describe(column) for column in schema.filled],
        "secrets": [_describe(column) for column in schema.secrets],
        "across_columns": mechanism.rules.describe(),
    }


def _describe(column: Column) -> dict[str, Any]:
    entry, arrays = column.to_manifest()
    if column.bins is not None:
        entry |= {key: arrays[key].tolist() for key in ("edges", "knots", "smooth")}
        entry["rank_curve"] = [part.tolist() for part in column.bins.rank_curve]
    return entry
