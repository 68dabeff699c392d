"""The parts of a report that answer an owner's further questions."""

from dataclasses import dataclass
from typing import Any

from drip_tf.data.estimate import Estimate
from drip_tf.migrations import former_names

__getattr__ = former_names(__name__)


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
    """The people with one level of one raw column, and the leak of their secret."""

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
    seed: int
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
