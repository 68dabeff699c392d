"""Labels that come beside an array of images or vectors."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.records.secrets import Secret


def labels_beside(
    labels: Any, count: int, role: str, *, noun: str, read: Callable[[Any, str], Secret] = Secret.of
) -> list[Secret]:
    """An array, a Series, a DataFrame or a dict of arrays, each with one value per `noun`."""
    if isinstance(labels, str):
        raise DripError(
            f'{noun}s have no columns, so {role}="{labels}" names nothing. Pass the labels themselves.'
        )
    if not isinstance(labels, Mapping | pd.DataFrame):
        labels = {getattr(labels, "name", None) or role: labels}
    secrets = [read(values, str(name)) for name, values in labels.items()]
    for secret in secrets:
        if len(secret) != count:
            raise DripError(
                f'"{secret.name}" has {len(secret):,} values for {count:,} {noun}s. Give one for each.'
            )
    if not secrets:
        raise DripError(f"{role} is empty. Give one label for each {noun}.")
    return secrets
