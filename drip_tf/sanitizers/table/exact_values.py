"""What a number tells beyond its bin. A sanitizer sees bins, and cannot hide that by itself."""

from dataclasses import replace

import numpy as np
import pandas as pd

from drip_tf.auditing import column_leaks
from drip_tf.errors import notice
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.parts import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.task import Labelled

_SMALLEST_GAIN = 0.05  # in the leak, that counts as telling
_CHANCE = 3.0  # over √rows: the most that luck adds to a leak


def blur_telling_numbers(schema: Schema, rows: Labelled) -> Schema:
    """Mark the columns whose exact values, like a survey weight's, tell more than their ranks."""
    frame = rows.frame
    candidates = [column for column in schema.inputs if _has_exact_values(column)]
    if len(frame) < FEWEST_FOR_AUDIT or not candidates:
        return schema
    exact = frame[[column.name for column in candidates]]
    unused_noise = np.zeros(len(frame))
    coarse = pd.DataFrame(
        {
            column.name: column.encode(exact[column.name], unused_noise).rank.round(1)
            for column in candidates
        }
    )
    margin = _SMALLEST_GAIN + _CHANCE / len(frame) ** 0.5
    telling = set()
    for secret in rows.secrets:
        if secret.known.sum() < FEWEST_FOR_AUDIT // 2:
            continue
        by_value = column_leaks(exact, secret)
        by_rank = column_leaks(coarse, secret)
        telling |= {name for name in exact if by_value[name] > by_rank[name] + margin}
    for name in sorted(map(str, telling)):
        notice(
            f'exact values of "{name}" tell more than their size does, '
            "so each is redrawn among similar ones."
        )
    columns = [replace(column, blurred=column.name in telling) for column in schema.columns]
    return Schema(tuple(columns))


def _has_exact_values(column: Column) -> bool:
    return column.role == "sanitized" and column.bins is not None and column.bins.smooth.any()
