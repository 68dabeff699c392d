"""Train a chain. Its networks are trained once, and each λ1 only mixes the codes anew."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from drip_tf.backend import keras, keras_defaults
from drip_tf.sanitizers.table.chain.coder import Reader
from drip_tf.sanitizers.table.chain.coding import Coding
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.chain.density import Density
from drip_tf.sanitizers.table.chain.descent import BATCH, Schedule, descend
from drip_tf.sanitizers.table.chain.networks import DensityNetwork, ReaderNetwork, Variable
from drip_tf.sanitizers.table.chain.targets import group_means, score_targets, secret_targets
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.parts import SMALL_TABLE
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.search import Pace

_READER_UNITS = 64
_READER_RATE = 1e-2
_READER_DECAY = 0.03
_DENSITY_UNITS = 192
_DENSITY_RATE = 6e-3
_DENSITY_DECAY = 0.2
_USUAL_COLUMNS = 12  # for which the rates and the slack were chosen

_EPOCHS = 34
_FEWEST_STEPS = 1000
_MOST_STEPS = 8000
_MOST_WORK = 2 * 10**9  # steps × levels², which bounds the time that a wide table takes
_ROWS_PER_STEP = 15  # up to which a small table is topped up with simulated rows
_ENOUGH_ROWS = 15_000

_CODES = 16
_ORDERED_OWN = 0.5  # a bin learns less by itself than a category, and more with its neighbours
_MOST_TRAITS = 4  # of a code
_SLACK = 0.3  # at λ1 = 1, if the rows tell the secret for certain
_LEAST_TOLD = 0.05  # a weaker correlation of rows and secret could be the reader's own error
_MOST_SLACK = 1e6
_SURELY_MET = 10  # rows in which chance would have two levels meet; none is then 1 in 22,000
_NEVER = 30.0  # taken off the logit of a level beside one that it never met


def training_steps(schema: Schema, rows: int) -> int:
    wanted = min(_EPOCHS * max(rows, _ENOUGH_ROWS) // BATCH, _MOST_WORK // schema.levels**2)
    return int(np.clip(wanted, _FEWEST_STEPS, _MOST_STEPS))


def population_size(steps: int, rows: int) -> int:
    """Simulated rows are less real than real ones, so only a small table gets them."""
    return min(_ROWS_PER_STEP * steps, _ENOUGH_ROWS) if rows < SMALL_TABLE else 0


class ChainTrainer:
    pace = Pace(first=6.0, warm_up=0, power=1.2)

    @keras_defaults()
    def __init__(
        self,
        population: Population,
        *,
        threshold: float | None,
        steps: int,
        checkpoints: Path | None,
        verbose: bool,
    ) -> None:
        self.population = population
        self.steps = steps
        self.checkpoints = checkpoints
        self.verbose = verbose
        schema = population.schema
        self.rows = schema.encoded(population.frame, population.generator)
        self.columns = [_as_variable(column) for column in schema.inputs]
        self.narrowness = min(_USUAL_COLUMNS / len(self.columns), 1.0) ** 0.5

        scores = score_targets(population, threshold)
        secrets = [secret_targets(population, index) for index in range(len(population.secrets))]
        reader = self._train_reader(np.hstack([scores, *(secret.expected for secret in secrets)]))
        self.coding = Coding.fit(
            schema, reader, self.rows, scores, secrets, codes=_CODES, seed=population.seed()
        )
        self.kept = np.array([column.role == "kept" for column in schema.inputs])
        self.order = self._order()
        self.density = self._without_unseen_pairs(self._train_density())

    def play(self, lambda1: float) -> Chain:
        """Slack leaks in proportion to what the rows tell, and adds up over columns in squares."""
        told = np.hstack(self.coding.samples[0].leans).std(axis=0).max()
        allowed = _SLACK * self.narrowness / max(float(told), _LEAST_TOLD)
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
            fixed=int(self.kept.sum()),
            slack=min(slack, _MOST_SLACK),
        )

    def _train_reader(self, targets: np.ndarray) -> Reader:
        network = ReaderNetwork(
            self.columns,
            outputs=targets.shape[1],
            hidden=_READER_UNITS,
            generator=self.population.generator,
        )
        rows = np.hstack([self.rows.level, targets], dtype="float32")
        schedule = Schedule(self.steps, _READER_RATE * self.narrowness, _READER_DECAY)
        self._descend(network, rows, schedule, "reader", "Learning what the rows tell")
        return Reader(network.given.starts[:-1], *network.arrays())

    def _order(self) -> np.ndarray:
        """Kept columns, then the others, with those that tell the most of the secrets last.

        A cell that changes can move all later ones, and those are the cells that must change.
        """
        leans = np.hstack(self.coding.samples[0].leans)
        told = []
        for level, column in zip(self.rows.level.T, self.columns, strict=True):
            means = group_means(level, leans, np.zeros((column.levels, leans.shape[1])))
            told.append(means[level].var(axis=0).sum())
        return np.lexsort([np.array(told), ~self.kept])

    def _train_density(self) -> Density:
        coding = self.coding
        inputs = self.population.schema.inputs
        conditions = [Variable(_code_traits(coding.centres), _ORDERED_OWN)]
        for secret in range(len(coding.cell_counts)):
            conditions.append(Variable(coding.cell_leans(secret)))
        network = DensityNetwork(
            conditions,
            [self.columns[column] for column in self.order],
            prior=np.log(np.concatenate([inputs[column].shares for column in self.order])),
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
        schedule = Schedule(self.steps, _DENSITY_RATE * self.narrowness, _DENSITY_DECAY)
        self._descend(network, rows, schedule, "density", "Learning what the rows look like")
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

    def _descend(
        self, network: keras.Model, rows: np.ndarray, schedule: Schedule, name: str, label: str
    ) -> None:
        descend(
            network,
            rows,
            schedule,
            seed=self.population.seed(),
            checkpoint=self.checkpoints and self.checkpoints / name,
            label=label if self.verbose else None,
        )


def _as_variable(column: Column) -> Variable:
    """A number's bins have a normal score and its square: with those alone, the density would be
    a Gaussian copula."""
    if column.bins is None or len(column.bins.shares) < 3:
        return Variable(np.zeros((column.levels, 0)))
    shares = column.bins.shares
    traits = np.zeros((column.levels, 2))
    traits[: len(shares)] = _line_and_bend(ndtri(np.cumsum(shares) - shares / 2))
    return Variable(traits, _ORDERED_OWN)


def _code_traits(centres: np.ndarray) -> np.ndarray:
    if centres.shape[1] == 1:
        return _line_and_bend(centres[:, 0])
    return centres[:, :_MOST_TRAITS]


def _line_and_bend(standard: np.ndarray) -> np.ndarray:
    """Scaled to vary about as much as an indicator does."""
    return np.column_stack([standard / 2, (standard**2 - 1) / 4])
