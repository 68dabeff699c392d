"""One `audit` for tables, images and vectors."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.arrays import ArrayKind, audit_array
from drip_tf.auditing.images.kind import Images
from drip_tf.auditing.report.data import check_threat
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.audit import audit_table
from drip_tf.auditing.vectors.kind import Vectors
from drip_tf.data.containers import is_other_table, like, to_pandas
from drip_tf.errors import DripError

_ARRAYS: dict[str, type[ArrayKind]] = {"image": Images, "vector": Vectors}


def audit(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    kind: str | None = None,
    max_leak: float | None = None,
    threat: str = "informed",
    random_state: Any = 0,
    **options: Any,
) -> AuditReport:
    """Train fresh attackers on a release, from any tool, and score them on people they never saw.

    Args:
        raw: The raw records: a table, or an array of rows, vectors or images.
        sanitized: Their release, one for one and in order.
        private: What should stay secret: column names or positions, or a value for each record.
        public: What should stay predictable, given in the same way.
        kind: "table", "image" or "vector". Left out, a table of pandas, Polars or Arrow is a table,
            and so is a 2-d array if `private` names columns or the array does not hold floats.
            Other 2-d arrays are vectors, and larger ones images.
        max_leak: The limit of the verdict, 0.1 if not given.
        threat: The weakest attacker who can give a pass: "informed", which needs `sanitizer`, or
            "retrained".
        random_state: The seed of the folds and the attackers.
        **options: The keywords that follow.

    Keyword Args:
        sanitizer: The fitted sanitizer, or a function that releases records. With it the verdict is
            that of the informed attacker, who may find far more than one with a single release.
        train: Labelled raw records of other people for that attacker: a table with the raw one's
            columns, or (records, private) or (records, private, groups).
        groups: Each record's person. A person stays on one side of every split, and attackers pool
            the records of one.
        legacy: The service: a fitted model, a function of records, or an `.onnx` or `.keras` file.
        threshold: The score at which the service decides. For probabilities, 0.5 if not given.
        positions: Each record's place in a shuffled file that has been put back in order.
        attackers: For tables and vectors, scikit-learn estimators to run besides the default ones,
            in a list or by name.
        features: For images, "imagenet", or "identity" to do without the pretrained network.
        verbose: Whether to show progress.

    Returns:
        An `AuditReport`.

    Examples:
        >>> release = sanitizer.transform(test)
        >>> report = audit(test, release, private="sex", sanitizer=sanitizer, train=train)
        >>> report.threat_model
        'informed'
    """
    for data in (raw, sanitized, options.get("train")):
        if isinstance(data, str | os.PathLike):
            raise DripError(
                f"audit takes data, not the path {data}. "
                "Read it first, or run the command drip audit."
            )
    check_threat(threat)
    if is_other_table(raw) and options.get("sanitizer") is not None:
        options["sanitizer"] = _for_pandas(options["sanitizer"], raw)
    raw = to_pandas(raw)
    sanitized = to_pandas(sanitized)
    private = to_pandas(private)
    public = to_pandas(public)
    options = {name: to_pandas(value) for name, value in options.items()}
    if kind is None:
        kind = _kind_of(raw, private)
    if kind not in ("table", *_ARRAYS):
        raise DripError(f'kind must be "table", "image" or "vector", not {kind!r}.')
    given = {name: value for name, value in options.items() if value is not None}
    function, given = _entry(kind, given)
    seed = _seed(random_state)
    report = function(
        raw,
        sanitized,
        private=private,
        public=public,
        max_leak=max_leak,
        random_state=seed,
        **given,
    )
    return replace(report, required_threat=threat)


def _for_pandas(sanitizer: Any, raw: Any) -> Any:
    """The audit works in pandas, but a caller's function expects the kind of table that it gave."""
    if hasattr(sanitizer, "audit_"):  # one of DRIP's, which takes either
        return sanitizer
    function = getattr(sanitizer, "transform", sanitizer)
    if not callable(function):
        return sanitizer  # for the audit to refuse
    return lambda rows: function(like(rows, raw))


def _entry(kind: str, given: dict[str, Any]) -> tuple[Callable[..., AuditReport], dict[str, Any]]:
    """The function that audits this kind, and those of the `given` options that it takes."""
    if kind == "table":
        _check_options(kind, given, _keywords(audit_table))
        return audit_table, given
    own = list(inspect.signature(_ARRAYS[kind]).parameters)
    _check_options(kind, given, [*_keywords(audit_array), *own])
    array_kind = _ARRAYS[kind](**{name: given[name] for name in own if name in given})
    others = {name: value for name, value in given.items() if name not in own}
    return partial(audit_array, array_kind), others


def _keywords(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def _check_options(kind: str, given: dict[str, Any], known: list[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise DripError(
            f"an audit of {kind}s has no option {', '.join(unknown)}. "
            f"Its options are {', '.join(known)}. "
            f"If the data are not {kind}s, say what they are with kind=."
        )


def _seed(random_state: Any) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int(random_state.random() * 2**31)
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
    labelled = isinstance(private, Mapping | pd.DataFrame | pd.Series)
    one_for_each = labelled or np.shape(private)[:1] == array.shape[:1]
    floats = np.asarray(array[:1]).dtype.kind == "f"
    return "vector" if one_for_each and floats else "table"
