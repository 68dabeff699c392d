"""Choose the released codes and their mixing: keep every decision that the limit allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans

from drip_tf.auditing.bound.proof import Codes, Forecast
from drip_tf.data.people import count_people
from drip_tf.limits import FEWEST_PEOPLE
from drip_tf.sanitizers.codes.coding import Coding
from drip_tf.sanitizers.codes.mixing import least_lambda1
from drip_tf.sanitizers.vector.blend.questions import SecretAnswers, leak_of, means_by

_FEWEST_FOR_NUMBERS = 4  # codes, for a service that decides nothing
_MOST_EXTRA = 32
_PROVABLE_EXTRAS = (0, 2, 6, 14)
# Shares of the limit: for the decisions, for the luck in evening out finer codes on these very
# people, and for what is knowingly left in those.
_FOR_DECISIONS = 0.9
_FOR_LUCK = 0.5
_FOR_DETAIL = 0.2
_LEAST_AIM = 1 / 3  # of the decisions' share, however few the people are
_MILDEST = 0.01  # λ1
_STRICTEST = 128.0
_HALVINGS = 7
_APART = 10.0  # a distance between decisions that no λ1 makes worth going


class CodePlan(NamedTuple):
    member: np.ndarray  # (codes, released codes): whether a code is part of a released one
    lambda1: float
    mixing: np.ndarray
    leak: float  # as forecast


@dataclass(frozen=True)
class CodePlanner:
    """A released code is a group of the coder's codes that have the same decision."""

    coding: Coding[Any]
    decisions: np.ndarray | None  # of each training vector
    answers: SecretAnswers

    def under_limit(self, limit: float) -> CodePlan:
        """As many codes as these people can vouch for, mixed no more than is needed."""
        coarse = self._member(0)
        explained, by_luck = self._explained(self.coding.mixing(0.0, coarse))
        seen = self._leak(explained)
        luck = self._leak(by_luck)
        one_code = self._leak(1 / self.answers.headcount)
        member = self._member(min(int((_FOR_LUCK * limit / one_code) ** 2), _MOST_EXTRA))
        more_luck = one_code * (member.shape[1] - coarse.shape[1]) ** 0.5

        own = max(seen**2 - luck**2, 0) ** 0.5
        budget = _FOR_DECISIONS * limit
        # What is evened out on these people is off by their luck on any others. So changing
        # decisions pays only if those tell more than luck does.
        if own > budget and np.any(explained - by_luck > by_luck):
            coding = self.coding
            aim = max(budget**2 - luck**2 - more_luck**2, (_LEAST_AIM * budget) ** 2) ** 0.5
        else:
            apart = _APART * (self._decision[:, None] == np.unique(self._decision))
            coding = replace(self.coding, centres=np.hstack([self.coding.centres, apart]))
            aim = np.hypot(seen, _FOR_DETAIL * limit)

        def suffices(lambda1: float) -> bool:
            return self._leak(self._explained(coding.mixing(lambda1, member))[0]) <= aim

        lambda1 = _least_lambda1(suffices)
        leak = min(float(np.hypot(own, more_luck)), budget)
        return CodePlan(member, lambda1, coding.mixing(lambda1, member), leak)

    def provable(self, limit: float, forecast: Forecast) -> CodePlan:
        """The plan closest to the service whose bound is expected under the limit.

        If none is, the coarsest one proves what these people allow.
        """

        def bound(member: np.ndarray, lambda1: float) -> float:
            chances = self._chances(self.coding.mixing(lambda1, member))
            return forecast([Codes(chances, np.zeros(len(chances), int))])

        def plan(member: np.ndarray, aim: float) -> CodePlan:
            lambda1 = _least_lambda1(lambda weight: bound(member, weight) <= aim)
            return CodePlan(
                member, lambda1, self.coding.mixing(lambda1, member), bound(member, lambda1)
            )

        members = [self._member(extra) for extra in _PROVABLE_EXTRAS]
        plans = [plan(own, limit) for own in members if bound(own, _STRICTEST) <= limit]
        if not plans:
            return plan(members[0], np.hypot(bound(members[0], _STRICTEST), limit / 2))
        return min(plans, key=self._error)

    @property
    def _code(self) -> np.ndarray:
        return self.coding.samples[0].code

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self._code, minlength=len(self.coding.centres))

    @cached_property
    def _decision(self) -> np.ndarray:
        """That of each code."""
        decision = np.zeros(len(self.coding.centres), int)
        if self.decisions is not None:
            decision[self._code] = self.decisions
        return decision

    def _chances(self, mixing: np.ndarray) -> np.ndarray:
        return softmax(mixing[self._code, self.coding.samples[0].cells].sum(axis=0), axis=1)

    def _error(self, plan: CodePlan) -> float:
        """The mean squared distance of a vector's scores from those of its released code."""
        own = self.coding.centres[self._code]
        released = means_by(own, plan.member.argmax(axis=1)[self._code])
        distances = np.sum((own[:, None] - released) ** 2, axis=2)
        return float(np.sum(self._chances(plan.mixing) * distances) / len(own))

    def _leak(self, explained: np.ndarray) -> float:
        return leak_of(self.answers.gap(explained**0.5))

    def _explained(self, mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each question, the R² of a person's released codes, and what luck alone gives."""
        answers = self.answers
        chances = self._chances(mixing).astype(float)
        sizes = np.bincount(answers.people)
        weights = 1 / sizes[answers.people, None]

        mean = means_by(chances, answers.people)
        mean -= mean.mean(axis=0)
        between = mean.T @ mean / len(sizes)
        weighted = chances * weights**2 / len(sizes)
        from_drawing = np.diag(weighted.sum(axis=0)) - weighted.T @ chances
        inverse = np.linalg.pinv(between + from_drawing, rcond=1e-6, hermitian=True)
        told = mean.T @ means_by(answers.lean, answers.people) / answers.headcount
        # A secret that changes within a person shows in single vectors, and not in their mean.
        shares = chances.mean(axis=0)
        singly = (chances - shares).T @ answers.lean / answers.known.sum(axis=0).clip(min=1)
        explained = np.maximum(
            np.sum(told * (inverse @ told), axis=0),
            np.sum(singly**2 / np.maximum(shares, 1e-9)[:, None], axis=0),
        )
        by_luck = max(np.trace(inverse @ between), 0) / answers.headcount
        return explained, by_luck

    def _member(self, extra: int) -> np.ndarray:
        """One released code for each decision, and `extra` more that the decisions share out."""
        centres = self.coding.centres
        decision = self._decision
        if self.decisions is None:
            extra += _FEWEST_FOR_NUMBERS - 1
        group = np.zeros(len(centres), int)
        for number in np.unique(decision):
            own = decision == number
            points = centres[own].round(6)
            share = self._counts[own].sum() / len(self._code)
            count = min(1 + round(extra * share), len(np.unique(points, axis=0)))
            group[own] = group.max() + 1
            if count > 1:
                clusters = KMeans(count, n_init=10, random_state=0)
                group[own] += clusters.fit_predict(points, sample_weight=self._counts[own] + 1)
        group = self._without_rare(group)
        return group[:, None] == np.unique(group)

    def _without_rare(self, group: np.ndarray) -> np.ndarray:
        """A released code's anchor is a mean, and must not be that of a handful of people."""
        people = count_people(group[self._code], self.answers.people, group.max() + 1)
        common = np.flatnonzero(people[group] >= FEWEST_PEOPLE)
        if not len(common):
            return np.zeros_like(group)
        centres = self.coding.centres
        nearest = np.sum((centres[:, None] - centres[common]) ** 2, axis=2).argmin(axis=1)
        return np.where(people[group] >= FEWEST_PEOPLE, group, group[common[nearest]])


def _least_lambda1(suffices: Callable[[float], bool]) -> float:
    return 0.0 if suffices(0.0) else least_lambda1(suffices, _MILDEST, _STRICTEST, _HALVINGS)
