"""One `audit` for tables, images and vectors."""

import importlib
import inspect
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.report.data import AuditReport
from drip_tf.errors import DripError

_KINDS = {"table": "audit_table", "image": "audit_images", "vector": "audit_vectors"}


def audit(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    kind: str | None = None,
    max_leak: float | None = None,
    random_state: Any = 0,
    **options: Any,
) -> AuditReport:
    """Train fresh attackers on a release, from any tool, and score them on records that they did not see.

    `sanitized` holds the records of `raw`, one for one and in order. `private` is what should stay secret and
    `public` what should stay predictable: column names or positions, or one value per record.

    `kind` is "table", "image" or "vector". Left out, a DataFrame is a table, and so is a 2-d array if `private`
    names columns or the array does not hold floats. Other 2-d arrays are vectors, and larger ones images.

    Further options:
        positions: each record's place in the released file, if that was shuffled and has been put back in order.
        groups (tables, vectors): each record's person. One person's records stay on one side of every split.
        attackers (tables, vectors): scikit-learn estimators, in a list or by name, to run besides the default ones.
        legacy (tables): a fitted model with `predict_proba` or `predict`, whose score on the release is wanted.
        features (images): "imagenet", or "identity" to do without the pretrained network.
        verbose (images, vectors): whether to show progress.
    """
    for data in (raw, sanitized):
        if isinstance(data, str | os.PathLike):
            raise DripError(
                f"audit takes data, not the path {data}. Read it first, or run the command drip audit."
            )
    kind = _kind_of(raw, private) if kind is None else kind
    if kind not in _KINDS:
        raise DripError(f'kind must be "table", "image" or "vector", not {kind!r}.')
    run = getattr(importlib.import_module(f"drip_tf.auditing.{kind}s.audit"), _KINDS[kind])
    options = {
        name: value
        for name, value in {"max_leak": max_leak, **options}.items()
        if value is not None
    }
    known = [
        name for name, p in inspect.signature(run).parameters.items() if p.kind is p.KEYWORD_ONLY
    ]
    if unknown := [name for name in options if name not in known]:
        raise DripError(
            f"an audit of {kind}s has no option {', '.join(unknown)}. Its options are {', '.join(known)}. "
            f"If the data are not {kind}s, say what they are with kind=."
        )
    return run(
        raw, sanitized, private=private, public=public, random_state=_seed(random_state), **options
    )


def _seed(random_state: Any) -> int:
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int((random_state or np.random.default_rng()).random() * 2**31)
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise DripError(f"random_state must be a whole number, 0 or more, not {random_state!r}.")
    return int(random_state) % 2**32


def _kind_of(raw: Any, private: Any) -> str:
    if isinstance(raw, pd.DataFrame):
        return "table"
    try:
        array = raw if hasattr(raw, "shape") else np.asarray(raw)
    except ValueError as error:
        raise DripError(
            "the raw records differ in shape. Give a DataFrame, or one array of them all."
        ) from error
    if len(array.shape) in (3, 4):
        return "image"
    if len(array.shape) != 2:
        raise DripError(
            f"cannot audit a {type(raw).__name__} of shape {array.shape}. Give a DataFrame, "
            "an array of (records, values), or one of (images, height, width, channels)."
        )
    values = (
        isinstance(private, Mapping | pd.DataFrame | pd.Series)
        or np.shape(private)[:1] == array.shape[:1]
    )
    return "vector" if values and np.asarray(array[:1]).dtype.kind == "f" else "table"
