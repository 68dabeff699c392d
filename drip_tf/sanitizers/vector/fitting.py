"""Vectors through `fit`: which mechanism they get, its audit, and what the user should know."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drip_tf.auditing.arrays import MOST_RECORDS, audit_held_out
from drip_tf.auditing.bound.proof import prove
from drip_tf.auditing.report import figures
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.vectors.kind import Vectors
from drip_tf.data.dataset import Dataset
from drip_tf.errors import DripError
from drip_tf.names import option
from drip_tf.sanitizers.arrays import ArrayNoise, people_named
from drip_tf.sanitizers.fitting import Fitting
from drip_tf.sanitizers.vector import rank_search
from drip_tf.sanitizers.vector.blend.mechanism import Blend
from drip_tf.sanitizers.vector.blend.method import BlendMethod
from drip_tf.sanitizers.vector.mmd import fit_ascent
from drip_tf.sanitizers.vector.projection import fit_projection
from drip_tf.sanitizers.vector.release import VectorMechanism, VectorRelease, codes_of
from drip_tf.sanitizers.vector.task import Search, VectorTask, in_float64, services
from drip_tf.sanitizers.vector.transport import NOTHING_LEFT, Moments

# Shares of the people. The attacker's own are not evened out, so they show what new people would.
_AUDITED = 0.2
_ATTACKERS_OWN = 0.15
_FEWEST_AUDITED = 20  # people
_ROOM = 2  # standard errors of the audit, for its interval
_LITTLE = 0.5  # of the likeness, the true accepts or the service's lead over guessing


class FittedVectors(NamedTuple):
    mechanism: VectorMechanism
    search: Search
    limit: float | None = None  # that the search kept to


class VectorFitting(Fitting[FittedVectors]):
    """`settings` are the sanitizer's. Without `audits`, nobody is held out."""

    noun = "vector"
    fewest_for_audit = 2 * _FEWEST_AUDITED

    def __init__(
        self, task: VectorTask, settings: Mapping[str, Any], *, seed: int, audits: bool
    ) -> None:
        self.task = task
        self.settings = settings
        self.audits = audits
        _check_fits(task, settings, audits)
        provable = bool(settings["provable"])
        super().__init__(task.data, seed=seed, provable=provable, verbose=settings["verbose"])

    def train(self) -> FittedVectors:
        settings = self.settings
        data = self._trained_on
        rank = settings["rank"]
        if settings["method"] == "mmd":
            options = {name: settings[name] for name in ("sigma", "step_size", "iterations")}
            return FittedVectors(fit_ascent(data, **options, seed=self.seed()), [])
        if settings["method"] == "projection":
            checkpoint = settings["checkpoint"]
            label = self._label("Removing directions")
            projection = fit_projection(
                data, rank=rank, seed=self.seed(), checkpoint=checkpoint, label=label
            )
            return FittedVectors(projection, [])
        search: Search = []
        if rank == "auto":
            rank, search = rank_search.rank_that_verifies(self._seen, self.generator)
        return FittedVectors(Moments.of(data).transport(rank), search)

    def search(self, limit: float) -> FittedVectors:
        """For verification, a transport if any is under the limit. Otherwise a blend always is."""
        label = self._label("Searching under the limit")
        if self.provable:
            fresh = len(np.unique(self.data.people[self.audited]))
            return FittedVectors(*self._blends.provable(limit, fresh), limit)
        if self._verifies:
            rank, search = rank_search.rank_under_limit(self._seen, limit, self.generator, label)
            if rank is not None:
                return FittedVectors(Moments.of(self._trained_on).transport(rank), search, limit)
        blend, search = self._blends.search(self.aim(limit), label)
        if self.task.rule is None and not blend.rank:
            raise DripError(NOTHING_LEFT)
        return FittedVectors(blend, search, limit)

    def aim(self, limit: float) -> float:
        """A blend's forecast is of more than an audit can find, so it needs less room."""
        if not len(self.audited):
            return limit
        error = self.audit_error
        return limit if 2 * _ROOM * error > limit else limit - _ROOM * error

    def little_left(self, result: FittedVectors, report: AuditReport | None) -> str | None:
        if result.limit is None or report is None:
            return None
        little = f"little is left under the limit of {result.limit:g}"
        if self.task.rule is not None:
            lost = _service_lost(report)
            return lost and f"{little}: {lost}. A larger {option('max_leak')} keeps more."
        if self._verifies:
            if not (lost := _verification_lost(report)):
                return None
            needed = rank_search.limit_that_verifies(self._seen, self.generator)
            return f"{little}: {lost}. {_advice(needed, result.limit, 'keep it')}"
        cosine = report.fidelity["centred_cosine"]
        if cosine >= _LITTLE:
            return None
        needed = self._blends.remainders.leak_at(_LITTLE)
        advice = _advice(needed, result.limit, f"keep {_LITTLE}")
        return (
            f"{little}: a vector's centred cosine with its release is {cosine:.2f}. {advice} "
            f"To keep a model's answers, give {services()}."
        )

    def observations(self, result: FittedVectors, report: AuditReport | None) -> Iterator[str]:
        rank = self.settings["rank"]
        if rank not in (None, "auto", result.mechanism.rank):
            yield f"The training vectors allow rank {result.mechanism.rank}, and not {rank}."
        if report is not None:
            yield from report.warnings
        elif self.audits and result.limit is None:
            yield "There are too few people to hold some out, so this model has no audit."

    def why_not_shown(self, result: FittedVectors, report: AuditReport | None) -> Iterator[str]:
        if result.limit is None:
            return
        if self.audits:
            yield from super().why_not_shown(result, report)
        else:
            yield "no audit was made, so nothing shows that the limit holds."

    def _attack(
        self, result: FittedVectors, known: Dataset, unseen: Dataset, max_leak: float | None
    ) -> AuditReport:
        mechanism = result.mechanism
        seeds = itertools.count(self.seed())

        def release(vectors: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
            own = VectorRelease(mechanism, self.task.form, ArrayNoise(None, next(seeds)))
            return own(vectors, people_named(groups, len(vectors)))

        report = audit_held_out(
            Vectors(),
            known,
            unseen,
            release,
            service=self.task.legacy,
            threshold=self.task.threshold,
            has_groups=self.task.has_groups,
            max_leak=max_leak,
            verbose=self.verbose,
            seed=self.seed(),
        )
        if not (self.provable and isinstance(mechanism, Blend)):
            return report
        codes = codes_of(mechanism, unseen.records)
        return replace(report, proof=prove([codes], unseen.private, unseen.people, self.seed()))

    def _shares(self) -> list[float]:
        people = self.data.labelled_people
        if not self.audits:
            return [0.0, 0.0]
        if self.provable or people < self.fewest_for_audit:
            return super()._shares()
        audited = min(max(_AUDITED, _FEWEST_AUDITED / people), MOST_RECORDS / len(self.data))
        return [audited, min(_ATTACKERS_OWN, audited)]

    @cached_property
    def _trained_on(self) -> Dataset:
        data = in_float64(self.data.take(np.sort(self.training)))
        if _has_one_secret_with_classes(data) and not data.private[0].counts().all():
            raise DripError(
                f'a class of "{data.private[0].name}" has too few people to hold some out. '
                "Give more of them, or join it to another class."
            )
        return data

    @cached_property
    def _seen(self) -> Dataset:
        """All but the audited people, with those to train on first."""
        return in_float64(self.data.take(np.concatenate([self.training, self.searched])))

    @cached_property
    def _blends(self) -> BlendMethod:
        return BlendMethod(self.task, self._seen, np.arange(len(self.training)), self.generator)

    @property
    def _verifies(self) -> bool:
        """Whether the aim is to tell if two vectors are of one person."""
        is_plain = self.task.rule is None and _has_one_secret_with_classes(self.data)
        return is_plain and rank_search.has_pairs(self.data)

    def _label(self, text: str) -> str | None:
        return text if self.verbose else None


def _has_one_secret_with_classes(data: Dataset) -> bool:
    return len(data.private) == 1 and data.private[0].classes is not None


def _check_fits(task: VectorTask, settings: Mapping[str, Any], audits: bool) -> None:
    """Whether the settings suit these vectors and labels."""
    if settings["provable"] and task.rule is None:
        raise DripError(
            "a provable release keeps the service's answer and nothing else, so it needs a "
            f"service. Give {services()}."
        )
    if settings["provable"] and not audits:
        raise DripError("the bound comes from the audit. Leave out audit=False.")
    rank = settings["rank"]
    if settings["method"] in ("projection", "mmd"):
        dial = option("method", settings["method"])
    elif rank is not None:
        dial = option("rank", rank)
    else:
        return
    if task.rule is not None:
        raise DripError(f"{dial} keeps verification, and no task. Leave out it or {services()}.")
    if not _has_one_secret_with_classes(task.data):
        raise DripError(
            f"{dial} hides one secret with classes. Leave it out to hide several, or a number."
        )
    width = task.data.records.shape[1]
    if rank not in (None, "auto") and rank > width:
        raise DripError(
            f"rank is {rank}, but the vectors have {width} dimensions. Give a lower one."
        )


def _service_lost(report: AuditReport) -> str | None:
    entry = report.service_score
    if entry is None or entry.lift_kept is None or entry.lift_kept >= _LITTLE:
        return None
    metric = figures.label(entry.metric)
    return f"the service's {metric} is {entry.legacy:.2f}, where raw vectors give {entry.raw:.2f}"


def _verification_lost(report: AuditReport) -> str | None:
    entry = next((own for own in report.utility if own.metric == "true_accepts"), None)
    if entry is None or not entry.raw or entry.retrained is None:
        return None
    if entry.retrained >= _LITTLE * entry.raw:
        return None
    return (
        f"verification accepts {entry.retrained:.0%} of true pairs, "
        f"where raw vectors give {entry.raw:.0%}"
    )


def _advice(needed: float | None, limit: float, gain: str) -> str:
    if not needed or needed <= limit:
        return f"A larger {option('max_leak')} keeps more."
    return f"About {option('max_leak', min(math.ceil(20 * needed) / 20, 1.0))} would {gain}."
