"""How another runtime encodes a record for an exported table model, and decodes the result."""

from typing import Any

from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.schema import Schema

_RULES = {
    "raw": "Each of `inputs` as a one-hot vector of its level, in order, and then each one's rank.",
    "level": (
        "A category's index, ignoring letter case and outer spaces. For a number, rounded to "
        "`decimals`, the count of `edges[1:-1]` at or below it. If `missing`, the last level is a "
        "missing value. Any other cell takes a level drawn by `shares`."
    ),
    "rank": "For a number, interpolated in `rank_curve` (values, ranks). Otherwise 0.",
    "date": (
        "A date is a number: microseconds since 1970-01-01 on the wall clock, divided by `unit`."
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
}


def encoding(schema: Schema) -> dict[str, Any]:
    return {
        "rules": _RULES,
        "released": schema.named("sanitized", "kept", "filled"),
        "kept": schema.named("kept"),
        "inputs": [_describe(column) for column in schema.inputs],
        "filled": [_describe(column) for column in schema.filled],
    }


def _describe(column: Column) -> dict[str, Any]:
    entry, arrays = column.to_manifest()
    if column.bins is not None:
        entry |= {key: arrays[key].tolist() for key in ("edges", "knots", "smooth")}
        entry["rank_curve"] = [part.tolist() for part in column.bins.rank_curve]
    return entry
