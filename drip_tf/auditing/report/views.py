"""The report that users get: an audit's data as text, as a page, and as JSON and back."""

import json
import math
from dataclasses import asdict, fields, is_dataclass
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

from drip_tf.auditing.report import html, text, wording
from drip_tf.auditing.report.data import Audit
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, write_text

FORMAT_VERSION = 1  # keys are only ever added, so it stays as it is


class AuditReport(Audit):
    """What fresh attackers could infer from a release, and what it is still good for.

    `audit` returns one, and a fitted sanitizer has one as `audit_`.

    Attributes:
        leak: That of the worst secret, against the strongest attacker. 0 is guessing, and 1 is
            fully revealed.
        leak_interval: Its 95% interval, as (low, high).
        threat_model: "informed" if the sanitizer was at hand, or else "retrained".
        bound: The leak that no attacker exceeds, with 95% confidence. None unless the sanitizer is
            provable.
        warnings: Findings that a reader of the verdict must not miss, as sentences.
        notes: What else qualifies the figures, as sentences.

    Examples:
        >>> report = load("adult.drip").audit_
        >>> low, high = report.leak_interval
        >>> low <= report.leak <= high
        True
    """

    def summary(self, *, details: bool = True) -> str:
        """The report as plain text.

        Args:
            details: Whether to give all of it, or just the few lines that commands print.

        Returns:
            The text.

        Examples:
            >>> print(report.summary(details=False))
            Verdict: ...
        """
        return text.in_full(self) if details else text.in_brief(self)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one page, which needs no network and holds no record.

        Args:
            path: A file to write it to.

        Returns:
            The page.

        Examples:
            >>> page = report.to_html("report.html")
        """
        return _written(html.page(self), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """The report as JSON.

        Args:
            path: A file to write it to.

        Returns:
            The text.

        Examples:
            >>> text = report.to_json("report.json")
        """
        return _written(json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n", path)

    def to_dict(self) -> dict[str, Any]:
        """The report as values that JSON can hold.

        Returns:
            A dict with the keys of the JSON.

        Examples:
            >>> report.to_dict()["threat_model"]
            'informed'
        """
        headline = {
            "format_version": FORMAT_VERSION,
            "statement": wording.statement(self),
            "leak": self.leak,
            "leak_interval": self.leak_interval,
            "verdict": self.verdict(),
            "threat_model": self.threat_model,
            "threat": wording.threat(self),
            "bound": self.bound,
            "rows_needed": self.rows_needed(),
            "leak_if_dropped": self.raw_leak,
        }
        return _plain(headline | asdict(self))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Read a stored report.

        Args:
            stored: What `to_dict` returned, or `to_json` after `json.loads`.

        Returns:
            The report.

        Examples:
            >>> AuditReport.from_dict(report.to_dict()) == report
            True
        """
        version = stored["format_version"]
        if version > FORMAT_VERSION:
            raise DripError(f"this audit has format version {version}. Upgrade drip-tf to open it.")
        return _typed(cls, stored)


def _written(content: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, content)
    return content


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
