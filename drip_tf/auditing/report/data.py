"""An audit as data, and the verdict that follows from it."""

import math
import numbers
from dataclasses import KW_ONLY, astuple, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

from drip_tf.auditing.leak import strongest
from drip_tf.auditing.report.figures import two_digits
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.errors import DripError
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.names import option

LEADING = ("auc", "r2")  # the metrics by which a model leads over guessing

_NOISE = 1.645  # standard errors, which pure noise exceeds once in twenty times
_REACH = 1.96  # standard errors from an estimate to the end of its interval
_LEAST_LEAD = 0.05  # of a service that has something to lose
_SPARE_ROWS = 1.2  # so that the rows that are asked for do not just barely suffice
_NEAREST_GAP = 0.1  # of the limit. A leak nearer to it than this could need any number of rows.


class View(NamedTuple):
    """What an attacker has, and what it is scored on."""

    threat_model: str  # "informed", "retrained" or "closed"
    data: str  # "raw" or "release"


RAW = View("retrained", "raw")
INFORMED = View("informed", "release")
RETRAINED = View("retrained", "release")
CLOSED = View("closed", "release")


def check_limit(max_leak: float | None) -> None:
    if max_leak is not None and not (isinstance(max_leak, numbers.Real) and 0 < max_leak <= 1):
        raise DripError(
            f"the leak limit must be above 0 and at most 1, not {max_leak!r}. Try {DEFAULT_LIMIT}."
        )


def check_threat(threat: str) -> None:
    if threat not in (INFORMED.threat_model, RETRAINED.threat_model):
        raise DripError(f'{option("threat")} takes "informed" or "retrained", not {threat!r}.')


@dataclass(frozen=True)
class Attack:
    attacker: str
    threat_model: str
    data: str
    leak: Estimate
    accuracy: float | None = None

    @property
    def view(self) -> View:
        return View(self.threat_model, self.data)


@dataclass(frozen=True)
class Proxy:
    """What one column alone gives away. A figure is None where the column is absent."""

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
    order_counts: bool = False  # whether `from_order` is beyond luck, and is part of the leak
    # The leak of the service's answer alone. No release that keeps every answer can leak less.
    from_answer: Estimate | None = None

    @classmethod
    def of(cls, secret: Label, attacks: list[Attack], **details: Any) -> Self:
        rows = int(secret.known.sum())
        guess = None if secret.classes is None else float(secret.counts().max() / max(rows, 1))
        return cls(secret.name, secret.kind, rows, tuple(attacks), guess, **details)

    def leak_in(self, view: View) -> Estimate | None:
        """The highest leak of the attackers with this very view, or None if there were none."""
        found = [attack.leak for attack in self.attacks if attack.view == view]
        return strongest(found) if found else None

    def strongest(self, threat_model: str = "retrained", data: str = "release") -> Estimate | None:
        """The leak under one threat model, or None if that was not measured.

        An informed attacker can do all that the others can, so theirs count for it too.
        """
        leak = self.leak_in(View(threat_model, data))
        if leak is None or threat_model != "informed":
            return leak
        return strongest(attack.leak for attack in self.attacks if attack.data == data)

    @cached_property
    def leak(self) -> Estimate:
        """That of the informed attacker, or without one that of the retrained.

        What the order of the rows tells is independent of what their cells do, so the two add up
        about as squares.
        """
        leak = self.strongest("informed") or self.strongest("retrained")
        assert leak is not None
        if not self.order_counts or self.from_order is None:
            return leak
        pairs = zip(astuple(leak), astuple(self.from_order), strict=True)
        return Estimate(*(min(math.hypot(*pair), 1.0) for pair in pairs))

    @property
    def noise(self) -> float:
        """The leak that pure noise would show on so few records, at most."""
        share = self.guess_accuracy or 0.5
        error = (3 * max(self.rows, 1) * share * (1 - share) + 1) ** -0.5
        return _NOISE * max(error, (self.leak.high - self.leak.value) / _REACH)


@dataclass(frozen=True)
class Utility:
    """One metric of one task.

    `legacy` is that of a model trained on raw data, and `retrained` of one trained on the release.
    """

    task: str
    metric: str  # "auc", "accuracy", "r2", "mae", ...
    guess: float | None
    raw: float | None
    legacy: float | None
    retrained: float | None = None

    @property
    def lift_kept(self) -> float | None:
        """The share that is left of the lead over guessing, in AUC or R², if there was one."""
        if self.legacy is None or self.raw is None or self.guess is None:
            return None
        lead = self.raw - self.guess
        return (self.legacy - self.guess) / lead if lead >= _LEAST_LEAD else None


@dataclass(frozen=True)
class ColumnChange:
    column: str
    changed: float  # share of cells
    marginal_distance: float  # total variation for categories, Kolmogorov-Smirnov for numbers


@dataclass(frozen=True)
class Surest:
    """Of the `share` of records that an attacker most surely takes for `subject`, how many are."""

    subject: str
    share: float
    precision: float
    base_rate: float
    people: int


@dataclass(frozen=True)
class Subgroup:
    """The people with one category or range of one raw column, and the leak among them."""

    column: str
    level: str
    people: int
    leak: Estimate


@dataclass(frozen=True)
class Exposure:
    """Who is exposed. `singled_out` is set if the attacker is nearly certain of a few."""

    secret: str
    worst_class: str
    surest: tuple[Surest, ...]
    singled_out: Surest | None = None
    subgroup: Subgroup | None = None
    two_classes: bool = False  # which leak alike, so `worst_class` is merely the smaller
    groups_tried: int = 0  # of which `subgroup` is the one that clearly leaks more than everyone


@dataclass(frozen=True)
class Flips:
    """The decisions that the release changes, for everyone or for one `group` of a secret."""

    secret: str | None
    group: str | None
    records: int
    flipped: float
    lost: float | None = None  # of the decisions that were positive on raw records
    gained: float | None = None  # of those that were negative
    positive_before: float | None = None
    positive_after: float | None = None


@dataclass(frozen=True)
class Calibration:
    error: float  # the mean gap between the chance that is given and the rate that is found
    predicted: float
    observed: float


@dataclass(frozen=True)
class ServiceAudit:
    """What one task's model makes of the release. A stand-in was trained by the audit."""

    task: str
    stand_in: bool
    threshold: float | None = None
    positive: str | None = None  # the class that a score over the threshold stands for
    flips: tuple[Flips, ...] = ()
    raw_calibration: Calibration | None = None
    release_calibration: Calibration | None = None


@dataclass(frozen=True)
class Realism:
    """Whether released rows look real."""

    rules: int  # that the raw rows keep
    raw_broken: float  # the share of rows that break one
    broken: float
    most_broken: str | None
    detector_auc: float  # of telling released rows from other people's raw ones


@dataclass(frozen=True)
class Provenance:
    """What was audited, when and how."""

    date: str
    version: str
    seed: int | None  # as the user gave it
    sha256: dict[str, str]
    settings: dict[str, Any]


@dataclass(frozen=True)
class SecretBound:
    """The bound for one secret. It is that of the `worst` of the `covered` classes or bands."""

    name: str
    bound: float
    estimate: float  # the best attacker's leak on these very people, their luck included
    people: int
    covered: tuple[str, ...]
    worst: str | None


@dataclass(frozen=True)
class Proof:
    """A bound on the leak of every attacker who sees one release of a record."""

    confidence: float
    codes: int  # a release depends on its record only through one of so many
    secrets: tuple[SecretBound, ...]
    not_covered: tuple[str, ...] = ()

    @property
    def bound(self) -> float:
        return max(secret.bound for secret in self.secrets)


@dataclass(frozen=True)
class Audit:
    """The figures of an audit, and the verdict that follows from them."""

    kind: str  # "table", "image" or "vector"
    secrets: tuple[SecretAudit, ...]
    utility: tuple[Utility, ...] = ()
    fidelity: dict[str, float] = field(default_factory=dict)  # "cells_changed", "psnr", ...
    changes: tuple[ColumnChange, ...] = ()
    notes: tuple[str, ...] = ()
    max_leak: float | None = None
    warnings: tuple[str, ...] = ()  # findings that a reader of the verdict must not miss
    _: KW_ONLY
    exposure: tuple[Exposure, ...] = ()
    services: tuple[ServiceAudit, ...] = ()
    realism: Realism | None = None
    provenance: Provenance | None = None
    records_given: int | None = None  # if only some of them were held out and scored
    proof: Proof | None = None
    # The weakest attacker who can give a pass. Audits of formats 1 and 2 took any.
    required_threat: str = "retrained"

    @property
    def bound(self) -> float | None:
        """The leak that no attacker exceeds, with 95% confidence, if the sanitizer is provable.

        It says nothing of what `proof.not_covered` lists, such as rare classes.
        """
        return None if self.proof is None else self.proof.bound

    @property
    def threat_model(self) -> str:
        """That of the strongest attackers: "informed" if the sanitizer was at hand."""
        informed = all(secret.strongest("informed") for secret in self.secrets)
        return "informed" if informed else "retrained"

    @property
    def leak(self) -> float:
        """The leak of the worst private attribute, against the strongest attacker."""
        return max(secret.leak.value for secret in self.secrets)

    @property
    def raw_leak(self) -> float | None:
        """That of the raw records, without the secrets themselves."""
        raw = [secret.strongest(*RAW) for secret in self.secrets]
        return max((leak.value for leak in raw if leak is not None), default=None)

    @property
    def service_score(self) -> Utility | None:
        """The first task's AUC or R²."""
        return next((entry for entry in self.utility if entry.metric in LEADING), None)

    @property
    def leak_interval(self) -> tuple[float, float]:
        worst = strongest(secret.leak for secret in self.secrets)
        return worst.low, worst.high

    def verdict(self, max_leak: float | None = None) -> str:
        """Judge the leak by its interval.

        With a bound, it is the bound that must lie under the limit. The interval must too, if the
        attackers look where the bound does not, or find more than it allows.

        Only the informed attacker can give a pass, unless the audit was told to take another.

        Args:
            max_leak: The limit. If not given, the one that the audit was given, or else 0.1.

        Returns:
            "pass" if the interval lies under the limit, "fail" if over it, or else "inconclusive".

        Examples:
            >>> report.verdict(max_leak=1)
            'pass'
        """
        limit = self.limit(max_leak)
        low, high = self.leak_interval
        if low > limit:
            return "fail"
        if self.proof is not None:
            suffices = not self.proof.not_covered and low <= self.proof.bound
            high = self.proof.bound if suffices else max(self.proof.bound, high)
        return "pass" if high <= limit and not self.lacks_attacker else "inconclusive"

    @property
    def lacks_attacker(self) -> bool:
        """Whether the attacker that a pass needs did not take part."""
        return self.required_threat == "informed" and self.threat_model != "informed"

    def is_over(self, max_leak: float | None = None, *, scale: float = 1.0) -> bool:
        """Whether the leak, times `scale`, is over the limit by more than pure noise would show."""
        limit = self.limit(max_leak)
        return any(
            scale * secret.leak.value > limit + secret.noise or scale * secret.leak.low > limit
            for secret in self.secrets
        )

    def rows_needed(self, max_leak: float | None = None) -> int | None:
        """About how many records would settle an inconclusive verdict.

        Where records are too few, it is the number that gives a pass to a leak as estimated, or to
        half the limit if that is less. For the audit that `fit` stores, it is the number to give
        to `fit`, which scores only some of them.

        Args:
            max_leak: The limit, as for `verdict`.

        Returns:
            The number, or None if more records are not what is missing.

        Examples:
            >>> needed = report.rows_needed(max_leak=0.05)
        """
        limit = self.limit(max_leak)
        is_settled = self.lacks_attacker and self.leak_interval[1] <= limit
        if self.verdict(max_leak) != "inconclusive" or is_settled:
            return None
        leak = self.least_certain.leak
        shortfall = self.shortfall(limit)
        if shortfall <= 1:
            gap = max(abs(limit - leak.value), _NEAREST_GAP * limit)
            shortfall = max((leak.high - leak.value) / gap, 1) ** 2
        rows = _SPARE_ROWS * shortfall * (self.records_given or max(self.least_certain.rows, 1))
        return two_digits(rows)

    def shortfall(self, limit: float) -> float:
        """How many times as many records a pass would take, for a leak of half the limit at most.

        On few records the estimate is mostly luck, so it counts only up to that point.
        """
        leak = self.least_certain.leak
        assumed = min(leak.value, limit / 2)
        reach = leak.high - leak.value
        if self.bound is not None and self.bound > limit:
            reach = self.bound - max(leak.low, assumed)
        return (reach / (limit - assumed)) ** 2

    @property
    def least_certain(self) -> SecretAudit:
        """The secret whose interval reaches highest."""
        return max(self.secrets, key=lambda secret: secret.leak.high)

    def limit(self, max_leak: float | None = None) -> float:
        """The limit that `verdict` judges by."""
        check_limit(max_leak)
        return max_leak or self.max_leak or DEFAULT_LIMIT
