"""A report as JSON values. Keys are only ever added, so the format's version stays as it is."""

import math
from dataclasses import asdict, fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from drip_tf.auditing.report import wording
from drip_tf.auditing.report.data import Audit
from drip_tf.errors import DripError

FORMAT_VERSION = 1

Report = TypeVar("Report", bound=Audit)


def to_values(report: Audit) -> dict[str, Any]:
    headline = {
        "format_version": FORMAT_VERSION,
        "statement": wording.statement(report),
        "leak": report.leak,
        "leak_interval": report.leak_interval,
        "verdict": report.verdict(),
        "threat_model": report.threat_model,
        "threat": wording.threat(report),
        "bound": report.bound,
        "rows_needed": report.rows_needed(),
        "leak_if_dropped": wording.leak_if_dropped(report),
    }
    return _plain(headline | asdict(report))


def from_values(cls: type[Report], stored: dict[str, Any]) -> Report:
    if stored["format_version"] > FORMAT_VERSION:
        raise DripError(
            f"this audit has format version {stored['format_version']}. Upgrade drip-tf to open it."
        )
    return _typed(cls, stored)


def _typed(hint: Any, value: Any) -> Any:
    """A JSON value as the type that a field declares. An absent key leaves the default."""
    if value is None:
        return None
    if isinstance(hint, UnionType):  # always `X | None`
        return _typed(get_args(hint)[0], value)
    if get_origin(hint) is tuple:
        return tuple(_typed(get_args(hint)[0], item) for item in value)
    if isinstance(hint, type) and is_dataclass(hint):
        hints = get_type_hints(hint)
        names = [field.name for field in fields(hint) if field.name in value]
        return hint(**{name: _typed(hints[name], value[name]) for name in names})
    return value


def _plain(value: Any) -> Any:
    """JSON has neither tuples, nor NumPy scalars, nor infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item"):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
