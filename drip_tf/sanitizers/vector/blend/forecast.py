"""What a remainder would leak at each signal. It steers the search, and is no audit.

The noise is Gaussian and known, so the best attacker needs no training: it weighs each labelled
vector by how likely it is to have given the release.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drip_tf.sanitizers.vector.blend.evening import CodedVectors, Evening
from drip_tf.sanitizers.vector.blend.questions import SecretAnswers, leak_of, means_by

_SCORED_ROWS = 5000  # releases in a trial
_MOST_DRAWS = 40
_WIDEST = 4.0  # the squared length of the signal from which few vectors are near any release
_SHARE_FOUND = 0.85  # of the audit's leak


class Rehearsal(NamedTuple):
    """An evening of some people. It is scored on the others, whose vectors come first."""

    evening: Evening
    data: CodedVectors
    answers: SecretAnswers  # less what the decision tells of them
    unseen: int


@dataclass(frozen=True)
class _View:
    """Points as an attacker sees them at full signal, in units of their noise."""

    points: np.ndarray
    decision: np.ndarray
    answers: SecretAnswers
    unseen: int
    pooled: bool = False  # whether a person's scores are summed

    def correlations(self, strength: float) -> np.ndarray:
        """(attackers, questions), when the points are scaled by `strength`."""
        points = (strength * self.points).astype("float32")
        people = self.answers.people
        draws = int(np.clip(_SCORED_ROWS // self.unseen, 1, _MOST_DRAWS))
        rows = np.tile(np.arange(self.unseen), draws)
        noise = np.random.default_rng(0).standard_normal((len(rows), points.shape[1]), "float32")
        squares = np.sum(points**2, axis=1)
        logits = (points[rows] + noise) @ points.T - squares / 2
        logits[people[rows, None] == people] = -1e30
        logits -= logits.max(axis=1, keepdims=True)
        logits *= min(_WIDEST / max(float(squares.mean()), 1e-9), 1.0)
        weights = np.exp(logits.clip(min=-60, out=logits), out=logits)

        lean = np.column_stack([self.answers.lean, np.ones(len(points))]).astype("float32")
        within = np.zeros((len(rows), lean.shape[1]))
        for decision in np.unique(self.decision[: self.unseen]):
            scored = self.decision[rows] == decision
            within[scored] = weights[scored] @ (lean * (self.decision == decision)[:, None])
        found = []
        for totals in (weights @ lean, within):
            scores = totals[:, :-1] / np.maximum(totals[:, -1:], 1e-30)
            if self.pooled:
                draw = np.arange(len(rows)) // self.unseen
                series = people[rows] + (people[rows].max() + 1) * draw
                scores = means_by(scores, series)[series]
            found.append(self.answers[rows].correlation(scores))
        return np.array(found)


class LeakForecast:
    """The leak of a remainder of one rank."""

    def __init__(
        self, rehearsals: list[Rehearsal], answers: SecretAnswers, raw_gaps: np.ndarray, rank: int
    ) -> None:
        """`answers` are those of the people to be evened out. `raw_gaps` are upper estimates."""
        self._answers = answers
        self._raw_gaps = raw_gaps
        self._rank = rank
        self._views = [_views(rehearsal, rank) for rehearsal in rehearsals]

    def from_sampling(self, signal: float) -> float:
        """The error in the classes' means and covariances, which enough new people would show."""
        error = 1 / (self._answers.headcount * self._answers.spread**2)
        squares = signal**2 * self._rank + signal**4 * self._rank**2 / 2
        return leak_of(np.minimum(np.sqrt(error * squares), signal * self._raw_gaps))

    def __call__(self, signal: float) -> float:
        return max(self.from_sampling(signal), min(self._found(signal) / _SHARE_FOUND, 1.0))

    def _found(self, signal: float) -> float:
        if not self._views:
            return 0.0
        strength = signal / np.sqrt(1 - signal**2)
        gaps = []
        for views in zip(*self._views, strict=False):
            correlations = np.mean([view.correlations(strength) for view in views], axis=0)
            gaps.append(self._answers.gap(correlations.max(axis=0)))
        single, *pooled = gaps
        return leak_of(np.maximum(single, np.linalg.norm(pooled or [single], axis=0)))


def _views(rehearsal: Rehearsal, rank: int) -> list[_View]:
    """Single vectors. Where people have several, also their means and the departures from those."""
    data = rehearsal.data
    answers = rehearsal.answers
    remainder = rehearsal.evening.remainder(rank)
    latent = data.latent(remainder)
    views = [_View(latent, data.decision, answers, rehearsal.unseen)]
    people = data.people
    sizes = np.bincount(people)
    if sizes.max() == 1:
        return views
    between = remainder.between
    means = means_by(latent, people)
    first = np.unique(people, return_index=True)[1]
    unseen_people = people[: rehearsal.unseen].max() + 1
    of_means = means / np.sqrt(between + (1 - between) / sizes[:, None])
    departures = (latent - means[people]) / np.sqrt(1 - between)
    return [
        *views,
        _View(of_means, data.decision[first], answers[first], unseen_people),
        _View(departures, data.decision, answers, rehearsal.unseen, pooled=True),
    ]
