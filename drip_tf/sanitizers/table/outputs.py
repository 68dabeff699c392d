"""A release in the kind of table that came in, or in the kind that `set_output` asks for."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator

from drip_tf.data import containers
from drip_tf.sanitizers.table.matching import match
from drip_tf.sanitizers.table.schema import Schema


def asked_of(estimator: BaseEstimator) -> str:
    """Return "default", "pandas" or "polars". scikit-learn has no public way to ask."""
    own = getattr(estimator, "_sklearn_output_config", {})
    return own.get("transform", get_config()["transform_output"])


def as_output(release: pd.DataFrame, given: Any, schema: Schema, asked: str) -> Any:
    """`given` is what `transform` was handed."""
    if asked != "default":
        # scikit-learn writes `get_feature_names_out` over the names, whatever they were.
        release = release[_in_training_order(schema, release)]
    if asked == "pandas":
        return release
    if asked == "polars":
        return containers.to_polars(release)
    if containers.is_other_table(given):
        found = match(schema, release.columns)
        kept = [found[name] for name in schema.named("kept")]
        return containers.like(release, given, unchanged=kept)
    return release if isinstance(given, pd.DataFrame) else release.to_numpy()


def _in_training_order(schema: Schema, release: pd.DataFrame) -> list[Hashable]:
    found = match(schema, release.columns)
    return [found[name] for name in schema.named("sanitized", "kept", "filled")]
