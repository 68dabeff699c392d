"""Train a chain. Its networks are trained once, and each λ1 only mixes the codes anew."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drip_tf.backend import keras, keras_defaults
from drip_tf.sanitizers.codes.coding import Coding
from drip_tf.sanitizers.codes.targets import group_means
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.chain.density import Density
from drip_tf.sanitizers.table.chain.descent import BATCH, Descent, Schedule
from drip_tf.sanitizers.table.chain.networks import (
    ORDERED_OWN,
    DensityNetwork,
    ReaderNetwork,
    Variable,
    as_variable,
    line_and_bend,
)
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.chain.targets import score_targets, secret_targets
from drip_tf.sanitizers.table.dial import Evaluate, SearchPoint, search_chain
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.teaching.population import Population
from drip_tf.sanitizers.table.teaching.teachers import SMALL_TABLE

_READER_UNITS = 64
_READER_RATE = 1e-2
_READER_DECAY = 0.03
_DENSITY_UNITS = 128
_DENSITY_RATE = 6e-3
_DENSITY_DECAY = 0.05
_USUAL_COLUMNS = 12  # for which the rates and the slack were chosen

_EPOCHS = 34
_FEWEST_STEPS = 1000
_MOST_STEPS = 8000
_MOST_WORK = 2 * 10**9  # steps × levels², which bounds the time that a wide table takes
_ROWS_PER_STEP = 15  # up to which a small table is topped up with simulated rows
_ENOUGH_ROWS = 15_000

_CODES = 16
_MOST_TRAITS = 4  # of a code
_SLACK = 0.3  # at λ1 = 1, if the rows tell the secret for certain
_LEAST_TOLD = 0.05  # a weaker correlation of rows and secret could be the reader's own error
_MOST_SLACK = 1e6
_LEAK_PER_CORRELATION = 1.2  # for two classes of about one size
_LEAK_PER_SLACK = 1.5
_SURELY_MET = 10  # rows in which chance would have two levels meet; none is then 1 in 22,000
_LEAST_SHARE = 1e-9
_NEVER = 30.0  # taken off the logit of a level beside one that it never met


def training_steps(schema: Schema, rows: int) -> int:
    wanted = min(_EPOCHS * max(rows, _ENOUGH_ROWS) // BATCH, _MOST_WORK // schema.levels**2)
    return int(np.clip(wanted, _FEWEST_STEPS, _MOST_STEPS))


def population_size(steps: int, rows: int) -> int:
    """Simulated rows are less real than real ones, so only a small table gets them."""
    return min(_ROWS_PER_STEP * steps, _ENOUGH_ROWS) if rows < SMALL_TABLE else 0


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
        self.density = self._without_unseen_pairs(self._train_density())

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

    def _train_density(self) -> Density:
        coding = self.coding
        inputs = self.population.schema.inputs
        conditions = [Variable(_code_traits(coding.centres), ORDERED_OWN)]
        for secret in range(len(coding.cell_counts)):
            conditions.append(Variable(coding.cell_leans(secret)))
        # Steady columns know nothing of the code, or of the cells that other columns decide.
        first_turns = np.zeros(len(conditions), dtype=int)
        first_turns[: 1 + coding.secrets] = self.steady.sum()
        shares = np.concatenate([inputs[column].shares for column in self.order])
        network = DensityNetwork(
            conditions,
            [self.columns[column] for column in self.order],
            first_turns=first_turns.tolist(),
            prior=np.log(np.maximum(shares, _LEAST_SHARE)),
            hidden=_DENSITY_UNITS,
            generator=self.population.generator,
        )
        # Every row is learned once with blank cells, for q, and once with each kind of its cells.
        unread = coding.samples[0]
        views = [(unread, np.zeros_like(unread.cells))]
        views += [(own, own.cells - coding.coder.blanks[:, None]) for own in coding.samples]
        level = self.rows.level[:, self.order]
        parts = [np.column_stack([own.code, cells.T, level[own.rows]]) for own, cells in views]
        rows = np.vstack(parts, dtype="float32")
        schedule = Schedule(self.descent.steps, _DENSITY_RATE * self.narrowness, _DENSITY_DECAY)
        self.descent(network, rows, schedule, "density", "Learning what the rows look like")
        return network.density()

    def _without_unseen_pairs(self, density: Density) -> Density:
        """A network leaves a little probability on every pair of levels. Take it off those that
        real rows never hold, though chance would have them meet."""
        level = self.rows.level[: len(self.population.labelled), self.order]
        rows, columns = level.shape
        starts = density.starts - density.starts[0]
        places = (level + starts[:-1]).ravel()
        one_hot = sparse.csr_array(
            (np.ones(len(places), "float32"), places, np.arange(rows + 1) * columns),
            shape=(rows, starts[-1]),
        )
        met = (one_hot.T @ one_hot).toarray()
        by_chance = np.outer(met.diagonal(), met.diagonal() / rows)
        owner = np.repeat(np.arange(columns), np.diff(starts))
        never = (met == 0) & (by_chance >= _SURELY_MET) & (owner[:, None] > owner)
        direct = density.direct.copy()
        direct[:, density.starts[0] :][never] -= _NEVER
        return replace(density, direct=direct)


def _code_traits(centres: np.ndarray) -> np.ndarray:
    if centres.shape[1] == 1:
        return line_and_bend(centres[:, 0])
    return centres[:, :_MOST_TRAITS]


def _cross_entropy(targets: Any, logits: Any) -> Any:
    losses = keras.ops.binary_crossentropy(targets, logits, from_logits=True)
    return keras.ops.sum(losses, axis=1)
