"""The rows that a table sanitizer learns from, with what it must hide and what it must keep."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.data.service import Service
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.teaching.simulation import simulate
from drip_tf.sanitizers.table.teaching.teachers import Teacher, TeacherFeatures, as_target

ENOUGH_ROWS = 15_000

_ROWS_PER_STEP = 15
_MOST_VALUES = 2 * 10**7  # in the encoded rows that are held at once
_FEWEST_AT_ONCE = 1000
_MOST_AT_ONCE = 40_000
_LEAST_INFORMATION = 0.01  # so that a service that tells nothing gets no endless weight
_LEAST_PROBABILITY = 1e-4  # keeps the divergence from a model that is sure finite


def rows_for(steps: int) -> int:
    """Up to how many rows a small table is topped up with simulated ones."""
    return min(_ROWS_PER_STEP * steps, ENOUGH_ROWS)


class ServiceScores:
    """A service's scores of some rows: probabilities, or numbers that are standardised."""

    def __init__(self, service: Service, frame: pd.DataFrame) -> None:
        self.service = service
        self._example = frame.iloc[:1]
        self.probabilities = service.rule.probabilities
        scores = service.scores(frame)
        self.decisions = service.rule.decide(scores)
        self.shift = 0 if self.probabilities else scores.mean(axis=0)
        self.scale = 1 if self.probabilities else scores.std(axis=0) + 1e-12
        self.values = (scores - self.shift) / self.scale
        # What a constant answer would lose. Dividing by it makes λ1 mean the same for every task.
        constant = self.values.mean(axis=0, keepdims=True)
        lost = _disagreement(self.values, constant, probabilities=self.probabilities)
        self.information = max(lost, _LEAST_INFORMATION)

    def of(self, frame: pd.DataFrame) -> np.ndarray:
        """The scores of other rows, on the same scale.

        A function is handed every column, even an identifier that no release has.
        """
        example = self._example.iloc[np.zeros(len(frame), dtype=int)].set_axis(frame.index)
        lacking = example.columns.difference(frame.columns, sort=False)
        frame = pd.concat([frame, example[lacking]], axis=1)
        return (self.service.scores(frame) - self.shift) / self.scale

    def share_kept(self, before: np.ndarray, after: np.ndarray) -> float:
        """Of the service's information: 1 for the same answers, and 0 for a constant one."""
        lost = _disagreement(before, after, probabilities=self.probabilities)
        return 1 - lost / self.information

    def lift_kept(self, before: np.ndarray, after: np.ndarray) -> float:
        """About the share that is left of the service's lead over guessing, in AUC or in R²."""
        if not self.probabilities:
            return self.share_kept(before, after)
        before = before - before.mean(axis=0)
        after = after - after.mean(axis=0)
        spread = np.sqrt(np.sum(before**2) * np.sum(after**2))
        return float(np.sum(before * after) / spread) if spread else 1.0


class Population:
    """Real rows, topped up with simulated ones to `size`.

    Each row's secret is a teacher's p(s | x), the soft label of eq. 7: given the true labels, the
    networks learn their noise by heart, and new rows leak more. `service` is the model whose scores
    are to be kept: the user's, a teacher of the public column, or None.
    """

    def __init__(
        self,
        schema: Schema,
        real: Dataset,
        features: TeacherFeatures,
        service: Service | None,
        *,
        size: int,
        generator: np.random.Generator,
    ) -> None:
        self.schema = schema
        self.generator = generator
        self.real = real
        self.features = features
        self.secrets = [as_target(secret) for secret in real.private]
        self.teachers = [self.teach(secret) for secret in self.secrets]
        self.most_at_once = int(
            np.clip(_MOST_VALUES // schema.width, _FEWEST_AT_ONCE, _MOST_AT_ONCE)
        )

        labelled = np.any([secret.known for secret in real.private], axis=0)
        self.labelled = np.flatnonzero(labelled)  # the real rows with which `frame` starts
        parts = [real.records[labelled]]
        lacking = min(size, self.most_at_once) - labelled.sum()
        if lacking > 0:
            parts.append(simulate(schema, real.records, lacking, generator))
        self.frame = pd.concat(parts, ignore_index=True)
        self.labels = [teacher.scores(self.frame) for teacher in self.teachers]
        self.answers = None if service is None else ServiceScores(service, self.frame)

    def teach(self, label: Label) -> Teacher:
        """A teacher of a label of the real rows."""
        return Teacher(self.features, self.real, label, self.seed())

    def seed(self) -> int:
        return int(self.generator.integers(2**31 - 1))

    def draw_classes(self, probabilities: np.ndarray) -> np.ndarray:
        """One class for each row, one-hot."""
        # Sums of single-precision probabilities overshoot 1, which NumPy's sampler refuses.
        probabilities = probabilities.astype("float64")
        probabilities /= probabilities.sum(axis=1, keepdims=True) * (1 + 1e-9)
        return self.generator.multinomial(1, probabilities)


def _disagreement(before: np.ndarray, after: np.ndarray, *, probabilities: bool) -> float:
    """Mean Kullback-Leibler divergence of probabilities, or mean squared difference of numbers."""
    if not probabilities:
        return float(np.mean((before - after) ** 2))
    divergence = xlogy(before, before) - xlogy(before, after + _LEAST_PROBABILITY)
    return float(divergence.sum(axis=1).mean())
