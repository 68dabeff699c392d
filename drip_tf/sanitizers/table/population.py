"""The rows that a table game is played on, with what it must hide and what it must keep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.simulation import scramble, simulate
from drip_tf.sanitizers.table.teachers import Teacher, as_target, disagreement

_MOST_VALUES = 2 * 10**7  # in one round's encoded rows
_MOST_ROWS = 40_000


class Population:
    """Real rows, topped up with simulated ones to `size`.

    Each row's secret is a teacher's p(s | x), the soft label of eq. 7: given the true labels, the networks learn
    their noise by heart, and new rows leak more. `service` is the model whose scores
    are to be kept: the user's, a teacher of the public column, or None.
    """

    def __init__(
        self,
        schema: Schema,
        frame: pd.DataFrame,
        secrets: Sequence[Secret],
        service: Legacy | Teacher | None,
        *,
        size: int,
        generator: np.random.Generator,
    ) -> None:
        self.schema, self.service, self.generator = schema, service, generator
        self.real, self.secrets = frame, [as_target(secret) for secret in secrets]
        inputs = frame[[column.name for column in schema.inputs]]
        self.teachers = [Teacher(inputs, secret, self.seed()) for secret in self.secrets]
        self.round_size = min(_MOST_ROWS, max(_MOST_VALUES // schema.width, 1000))

        labelled = np.flatnonzero(np.any([secret.known for secret in secrets], axis=0))
        made = max(min(size, self.round_size) - len(labelled), 0)
        parts = [
            frame.iloc[labelled],
            *([simulate(schema, frame, made, generator)] if made else []),
        ]
        self.frame = pd.concat(parts, ignore_index=True)
        self.labels = [teacher.scores(self.frame) for teacher in self.teachers]
        if service is not None:
            self.probabilities = (
                service.label if isinstance(service, Teacher) else service
            ).classes is not None
            scores = service.scores(self.frame)
            self._shift: Any = 0 if self.probabilities else scores.mean(axis=0)
            self._scale: Any = 1 if self.probabilities else scores.std(axis=0) + 1e-12
            self.answers = (scores - self._shift) / self._scale
            # What a constant answer would lose. Dividing by it makes λ1 mean the same for every task.
            constant = self.answers.mean(axis=0, keepdims=True)
            self.information = max(
                disagreement(self.answers, constant, probabilities=self.probabilities), 0.01
            )

    def seed(self) -> int:
        return int(self.generator.integers(2**31 - 1))

    def answer(self, frame: pd.DataFrame) -> np.ndarray:
        assert self.service is not None
        return (self.service.scores(frame) - self._shift) / self._scale

    def round(self, latest: Mechanism | None, *, soft: bool) -> dict[str, np.ndarray]:
        """Data for one round of the game. Half of the probes of the service are what `latest` really releases."""
        rows = self.generator.permutation(len(self.frame))[: self.round_size]
        frame = self.frame.iloc[rows].reset_index(drop=True)
        data = {"raw": self.schema.features(frame, self.generator)}
        for index, (secret, labels) in enumerate(zip(self.secrets, self.labels, strict=True)):
            exact = soft or secret.classes is None
            data[f"private_{index}"] = (
                labels[rows] if exact else self.generator.multinomial(1, _exact(labels[rows]))
            )
        if self.service is not None:
            probes = scramble(self.schema, frame, self.generator)
            if latest is not None:
                release = latest.release(frame.iloc[::2], seed=self.seed())[0]
                probes = pd.concat([release, probes.iloc[1::2][release.columns]], ignore_index=True)
            data |= {
                "probe": self.schema.features(probes, self.generator),
                "probe_answer": self.answer(probes),
            }
            data["answer"] = self.answers[rows]
        return {key: values.astype("float32", copy=False) for key, values in data.items()}

    def fresh(self, rows: int) -> tuple[pd.DataFrame, list[Secret]]:
        """New simulated rows, each with secrets drawn from the teachers."""
        frame, secrets = simulate(self.schema, self.real, rows, self.generator), []
        for secret, teacher in zip(self.secrets, self.teachers, strict=True):
            scores = teacher.scores(frame)
            if secret.classes is None:
                values = scores[:, 0] + self.generator.normal(
                    0, max(1 - scores.var(), 0) ** 0.5, rows
                )
            else:
                values = self.generator.multinomial(1, _exact(scores)).argmax(axis=1).astype(float)
            secrets.append(Secret(secret.name, values, secret.classes))
        return frame, secrets


def _exact(probabilities: np.ndarray) -> np.ndarray:
    """Sums of single-precision probabilities overshoot 1, which NumPy's sampler refuses."""
    probabilities = probabilities.astype("float64")
    return probabilities / (probabilities.sum(axis=1, keepdims=True) * (1 + 1e-9))
