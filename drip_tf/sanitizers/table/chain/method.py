"""Train a chain. Its networks are trained once, and each λ1 only mixes the codes anew."""

from functools import cached_property
from typing import Any

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.limits import SMALL_TABLE
from drip_tf.sanitizers.codes.coding import Coding
from drip_tf.sanitizers.codes.targets import group_means
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.chain.density_training import DensityTraining
from drip_tf.sanitizers.table.chain.descent import BATCH, Descent, Schedule
from drip_tf.sanitizers.table.chain.networks import (
    ReaderNetwork,
    as_variable,
)
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.chain.targets import score_targets, secret_targets
from drip_tf.sanitizers.table.dial import Evaluate, SearchPoint, search_chain
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.teaching.population import ENOUGH_ROWS, Population, rows_for

_READER_UNITS = 64
_READER_RATE = 1e-2
_READER_DECAY = 0.03
_USUAL_COLUMNS = 12  # for which the rates and the slack were chosen

_EPOCHS = 34
_FEWEST_STEPS = 1000
_MOST_STEPS = 8000
_MOST_WORK = 2 * 10**9  # steps × levels², which bounds the time that a wide table takes

_CODES = 16
_SLACK = 0.3  # at λ1 = 1, if the rows tell the secret for certain
_LEAST_TOLD = 0.05  # a weaker correlation of rows and secret could be the reader's own error
_MOST_SLACK = 1e6
_LEAK_PER_CORRELATION = 1.2  # for two classes of about one size
_LEAK_PER_SLACK = 1.5


def training_steps(schema: Schema, rows: int) -> int:
    wanted = min(_EPOCHS * max(rows, ENOUGH_ROWS) // BATCH, _MOST_WORK // schema.levels**2)
    return int(np.clip(wanted, _FEWEST_STEPS, _MOST_STEPS))


def population_size(steps: int, rows: int) -> int:
    """Simulated rows are less real than real ones, so only a small table gets them."""
    return rows_for(steps) if rows < SMALL_TABLE else 0


class ChainMethod:
    """Trains the networks once. `fit` then makes a chain for any setting of the dial."""

    @keras_defaults()
    def __init__(self, population: Population, descent: Descent) -> None:
        self.population = population
        self.descent = descent
        schema = population.schema
        self.rows = schema.levels_of(population.frame, population.generator)
        self.columns = [as_variable(column) for column in schema.inputs]
        self.kept = np.array([column.role == "kept" for column in schema.inputs])
        self.steady = np.array([column.steady for column in schema.inputs])
        self.narrowness = min(_USUAL_COLUMNS / len(self.columns), 1.0) ** 0.5

        scores = score_targets(population)
        secrets = [secret_targets(population, index) for index in range(len(population.secrets))]
        reader = self._train_reader(scores, np.hstack([secret.expected for secret in secrets]))
        self.coding = Coding.fit(
            reader,
            self.rows.level,
            scores,
            secrets,
            has_steady=bool(self.steady.any()),
            read=self.rows.secret,
            read_levels=[column.levels for column in schema.secrets],
            codes=_CODES,
            seed=population.seed(),
        )
        self.order = self._order()
        training = DensityTraining(population, self.coding, self.rows.level, self.order)
        self.density = training(descent, self.narrowness)

    def search(self, evaluate: Evaluate) -> tuple[Chain, SearchPoint]:
        return search_chain(self.fit, self.forecast, evaluate)

    def forecast(self, lambda1: float) -> float:
        """About what the code and the slack leak, on the training rows."""
        chain = self.fit(lambda1)
        sample = self.coding.samples[-1]
        chances = chain.code_shares(sample.code, sample.cells)
        leans = np.hstack(sample.leans[: self.coding.secrets])
        told = (chances @ (leans - leans.mean(axis=0))) ** 2 / chances.sum(axis=1)[:, None]
        of_code = _LEAK_PER_CORRELATION * np.sqrt(told.sum(axis=0).max() / len(leans))
        of_slack = min(_LEAK_PER_SLACK * chain.slack / self.narrowness, 1) * self._told
        return float(np.hypot(of_code, of_slack))

    @cached_property
    def _told(self) -> float:
        """The correlation of the secret with what the raw rows tell of it."""
        return float(np.hstack(self.coding.samples[0].leans).std(axis=0).max())

    def fit(self, lambda1: float, hold: float = 1.0) -> Chain:
        """Slack leaks in proportion to what the rows tell, and adds up over columns in squares."""
        allowed = _SLACK * self.narrowness / max(self._told, _LEAST_TOLD)
        if self.population.answers is not None:
            # Slack spares a few cells, and next to nothing of a service. Under a strict limit, the
            # same leak buys far more of the service when the codes spend it.
            allowed /= 1 + lambda1
        slack = allowed / lambda1 if lambda1 else _MOST_SLACK
        return Chain(
            self.coding.coder,
            self.coding.mixing(lambda1),
            self.density,
            self.order,
            self.kept,
            slack=hold * min(slack, _MOST_SLACK),
            hold=hold,
        )

    def _train_reader(self, scores: np.ndarray, expected: np.ndarray) -> Reader:
        """With steady columns, it learns the secrets a second time, from those alone."""
        targets = np.hstack([scores, expected, *([expected] if self.steady.any() else [])])
        network = ReaderNetwork(
            self.columns,
            _cross_entropy,
            prior=np.zeros(targets.shape[1]),
            hidden=_READER_UNITS,
            steady_inputs=self.steady,
            steady_outputs=np.arange(targets.shape[1]) >= scores.shape[1] + expected.shape[1],
            generator=self.population.generator,
        )
        rows = np.hstack([self.rows.level, targets], dtype="float32")
        schedule = Schedule(self.descent.steps, _READER_RATE * self.narrowness, _READER_DECAY)
        self.descent(network, rows, schedule, "reader", "Learning what the rows tell")
        return network.reader()

    def _order(self) -> np.ndarray:
        """Steady columns first, so that no other moves them. Among either, kept columns, and then
        the others, with those that tell the most of the secrets last.

        A cell that changes can move all later ones, and those are the cells that must change.
        """
        leans = np.hstack(self.coding.samples[0].leans)
        told = []
        for level, column in zip(self.rows.level.T, self.columns, strict=True):
            means = group_means(level, leans, np.zeros((column.levels, leans.shape[1])))
            told.append(means[level].var(axis=0).sum())
        return np.lexsort([np.array(told), ~self.kept, ~self.steady])


def _cross_entropy(targets: Any, logits: Any) -> Any:
    losses = keras.ops.binary_crossentropy(targets, logits, from_logits=True)
    return keras.ops.sum(losses, axis=1)
