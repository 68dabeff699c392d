"""An audit as data. Text, JSON and HTML are views of it."""

import json
import math
import numbers
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from drip_tf.auditing.leak import Estimate, strongest
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, write_text
from drip_tf.records.secrets import Secret

FORMAT_VERSION = 1
DEFAULT_LIMIT = 0.1


def check_limit(max_leak: float | None) -> None:
    if max_leak is not None and not (isinstance(max_leak, numbers.Real) and 0 < max_leak <= 1):
        raise DripError(
            f"the leak limit must be above 0 and at most 1, not {max_leak!r}. Try {DEFAULT_LIMIT}."
        )


@dataclass(frozen=True)
class Attack:
    attacker: str
    threat_model: str  # "retrained" or "closed"
    data: str  # what it was scored on: "raw" or "release"
    leak: Estimate
    accuracy: float | None = None


@dataclass(frozen=True)
class Proxy:
    """What one column alone gives away. A figure is None if the raw data, or the release, lacks the column."""

    column: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class SecretAudit:
    name: str
    kind: str  # "classes" or "number"
    rows: int  # scored rows whose secret is known
    attacks: tuple[Attack, ...]
    guess_accuracy: float | None = None  # of always naming the commonest class
    with_public: Estimate | None = None  # the leak if the public column were released too
    from_order: Estimate | None = None  # the leak of a row's position alone
    proxies: tuple[Proxy, ...] = ()

    @classmethod
    def of(cls, secret: Secret, attacks: list[Attack], **details: Any) -> Self:
        rows = int(secret.known.sum())
        guess = None if secret.classes is None else float(secret.counts().max() / max(rows, 1))
        return cls(secret.name, secret.kind, rows, tuple(attacks), guess, **details)

    def strongest(self, threat_model: str = "retrained", data: str = "release") -> Estimate | None:
        found = [a.leak for a in self.attacks if (a.threat_model, a.data) == (threat_model, data)]
        return strongest(found) if found else None

    @property
    def leak(self) -> Estimate:
        """That of the strongest retrained attacker on the release."""
        return strongest(
            a.leak for a in self.attacks if (a.threat_model, a.data) == ("retrained", "release")
        )


@dataclass(frozen=True)
class Utility:
    """One metric of one task. `legacy` is a model trained on raw data, and `retrained` one trained on the release."""

    task: str
    metric: str  # "auc", "accuracy", "r2", "mae", ...
    guess: float | None
    raw: float | None
    legacy: float | None
    retrained: float | None = None


@dataclass(frozen=True)
class ColumnChange:
    column: str
    changed: float  # share of cells
    marginal_distance: float  # total variation for categories, Kolmogorov-Smirnov for numbers


@dataclass(frozen=True)
class AuditReport:
    """What fresh attackers could infer from a release, and what it is still good for."""

    kind: str  # "table", "image" or "vector"
    secrets: tuple[SecretAudit, ...]
    utility: tuple[Utility, ...] = ()
    fidelity: dict[str, float] = field(
        default_factory=dict
    )  # "cells_changed", "psnr", "cosine", ...
    changes: tuple[ColumnChange, ...] = ()
    notes: tuple[str, ...] = ()
    max_leak: float | None = None
    warnings: tuple[str, ...] = ()  # findings that a reader of the verdict must not miss

    @property
    def leak(self) -> float:
        """The leak of the worst private attribute, against the strongest retrained attacker."""
        return max(secret.leak.value for secret in self.secrets)

    @property
    def leak_interval(self) -> tuple[float, float]:
        worst = strongest(secret.leak for secret in self.secrets)
        return worst.low, worst.high

    def verdict(self, max_leak: float | None = None) -> str:
        """Return "pass" if the interval lies under the limit, "fail" if over it, else "inconclusive".

        The limit defaults to the one that the audit was given, or else to 0.1.
        """
        limit, (low, high) = self.limit(max_leak), self.leak_interval
        return "pass" if high <= limit else "fail" if low > limit else "inconclusive"

    def rows_needed(self, max_leak: float | None = None) -> int | None:
        """About how many rows would settle an inconclusive verdict, if the leak is as estimated."""
        if self.verdict(max_leak) != "inconclusive":
            return None
        limit, worst = self.limit(max_leak), max(self.secrets, key=lambda secret: secret.leak.high)
        leak = worst.leak
        reach = leak.high - leak.value if leak.value <= limit else leak.value - leak.low
        rows = (
            1.2 * max(worst.rows, 1) * max(reach / max(abs(limit - leak.value), limit / 10), 1) ** 2
        )
        return int(round(rows, 1 - int(math.log10(rows))))

    def limit(self, max_leak: float | None = None) -> float:
        """The limit that `verdict` judges by."""
        check_limit(max_leak)
        return max_leak or self.max_leak or DEFAULT_LIMIT

    def summary(self) -> str:
        """The report as plain text."""
        from drip_tf.auditing.report.text import summary

        return summary(self)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one page that needs no network. It is also written to `path`, if given."""
        from drip_tf.auditing.report.html import page

        return _written(page(self), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """The report as JSON. It is also written to `path`, if given."""
        return _written(json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n", path)

    def to_dict(self) -> dict[str, Any]:
        headline = {
            "leak": self.leak,
            "leak_interval": self.leak_interval,
            "verdict": self.verdict(),
        }
        return _plain(
            {
                "format_version": FORMAT_VERSION,
                **headline,
                "threat_model": "retrained",
                **asdict(self),
            }
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_dict`, and of `to_json` after `json.loads`."""
        if stored["format_version"] > FORMAT_VERSION:
            raise DripError(
                f"this audit has format version {stored['format_version']}. Upgrade drip-tf to open it."
            )
        return cls(
            kind=stored["kind"],
            secrets=tuple(map(_secret_from, stored["secrets"])),
            utility=tuple(Utility(**entry) for entry in stored["utility"]),
            fidelity=stored["fidelity"],
            changes=tuple(ColumnChange(**entry) for entry in stored["changes"]),
            notes=tuple(stored["notes"]),
            max_leak=stored["max_leak"],
            warnings=tuple(stored.get("warnings", ())),
        )


def _secret_from(stored: dict[str, Any]) -> SecretAudit:
    nested: dict[str, Any] = {
        "attacks": tuple(
            Attack(**{**entry, "leak": Estimate(**entry["leak"])}) for entry in stored["attacks"]
        ),
        "proxies": tuple(Proxy(**entry) for entry in stored["proxies"]),
        **{key: stored[key] and Estimate(**stored[key]) for key in ("with_public", "from_order")},
    }
    return SecretAudit(**{**stored, **nested})


def _plain(value: Any) -> Any:
    """JSON has neither tuples, nor NumPy scalars, nor infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _written(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, text)
    return text
