"""A table sanitizer for another runtime: its graph, and how to encode and decode a record."""

from typing import Any

from drip_tf.errors import notice
from drip_tf.names import listing
from drip_tf.sanitizers.base import Graph
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.provable.core import Provable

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

    core = mechanism.core
    if mechanism.rules.computed and not isinstance(core, Provable):
        notice(
            f"an exported model does not compute {listing(mechanism.rules.computed)} from the "
            "other columns. A record that still adds up is then known to be unchanged, which can "
            "leak more than the audit says. Compute it in your port, or fit again with --drop."
        )
    if isinstance(core, Chain):
        return Graph(exportable_chain(core, mechanism.schema), _encoding(mechanism))
    if isinstance(core, Provable):
        return Graph(exportable_provable(core, mechanism.schema), _encoding(mechanism))
    assert isinstance(core, Resampler)
    return Graph(exportable_sanitizer(core), _encoding(mechanism))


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
