"""Learn what rows look like, given their code and their cells.

Real rows are too few to teach which rows belong to a code or a cell, and every error there costs
the service or leaks. But the coder can label any row. So the network first learns the real rows,
and then goes on with rows of its own drawing too, each under the labels that the coder gives it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from drip_tf.sanitizers.codes.coding import Coding
from drip_tf.sanitizers.table.chain.density import Density, draw
from drip_tf.sanitizers.table.chain.descent import Descent, Schedule
from drip_tf.sanitizers.table.chain.networks import (
    ORDERED_OWN,
    DensityNetwork,
    Variable,
    as_variable,
    line_and_bend,
)
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.chain.walk import Route, Walk
from drip_tf.sanitizers.table.teaching.population import Population

_UNITS = (256, 96)  # the first layer costs a release little, as it is a sum of table rows
_RATE = 6e-3
_DECAY = 0.02
_REAL_STEPS = 0.5  # as shares of the reader's steps
_MIXED_STEPS = 2
_DRAWN_EACH = 4  # rows, for each real one
_MOST_DRAWN = 100_000
_DRAWN_AT_ONCE = 5000
_MOST_TRAITS = 4  # of a code
_SURELY_MET = 10  # rows in which chance would have two levels meet; none is then 1 in 22,000
_LEAST_SHARE = 1e-9
_NEVER = 30.0  # taken off the logit of a level beside one that it never met


@dataclass(frozen=True)
class DensityTraining:
    """`level` has the population's levels, and `order` is that of the chain."""

    population: Population
    coding: Coding[Reader]
    level: np.ndarray
    order: np.ndarray

    def __call__(self, descent: Descent, pace: float) -> Density:
        """`pace` scales the learning rate."""
        network = self._network()

        def learn(rows: np.ndarray, share: float, name: str, label: str) -> Density:
            steps = int(np.ceil(share * descent.steps))
            descent(network, rows, Schedule(steps, _RATE * pace, _DECAY), name, label)
            return self._without_unseen_pairs(network.density())

        real = self._real_lessons()
        first = learn(real, _REAL_STEPS, "first-density", "Learning what the rows look like")
        drawn = self._drawn_lessons(first, min(_DRAWN_EACH * len(self.level), _MOST_DRAWN))
        copies = max(len(drawn) // (2 * len(real)), 1)  # so that a third is real, at the least
        mixed = np.vstack([*[real] * copies, drawn])
        return learn(mixed, _MIXED_STEPS, "density", "Learning from rows of its own drawing")

    def _network(self) -> DensityNetwork:
        coding = self.coding
        inputs = [self.population.schema.inputs[column] for column in self.order]
        conditions = [Variable(_code_traits(coding.centres), ORDERED_OWN)]
        for secret in range(len(coding.cell_counts)):
            conditions.append(Variable(coding.cell_leans(secret)))
        # Steady columns know nothing of the code, or of the cells that other columns decide.
        first_turns = np.zeros(len(conditions), dtype=int)
        first_turns[: 1 + coding.secrets] = sum(column.steady for column in inputs)
        shares = np.concatenate([column.shares for column in inputs])
        return DensityNetwork(
            conditions,
            [as_variable(column) for column in inputs],
            first_turns=first_turns.tolist(),
            prior=np.log(np.maximum(shares, _LEAST_SHARE)),
            hidden=_UNITS,
            generator=self.population.generator,
        )

    def _real_lessons(self) -> np.ndarray:
        """Every row once with blank cells, for q, and once with each kind of its cells."""
        samples = self.coding.samples
        lessons = [self._lessons(self.level, samples[0].code)]
        lessons += [self._lessons(self.level[own.rows], own.code, own.cells) for own in samples]
        return np.vstack(lessons)

    def _drawn_lessons(self, density: Density, count: int) -> np.ndarray:
        coder = self.coding.coder
        unread = self.coding.samples[0]
        generator = self.population.generator
        route = Route(density, [0, *(len(coder.codes) + coder.blanks)])
        conditions = np.vstack([unread.code, len(coder.codes) + unread.cells])
        like = generator.permutation(max(count, len(self.level)))[:count] % len(self.level)
        lessons = []
        for start in range(0, count, _DRAWN_AT_ONCE):
            rows = like[start : start + _DRAWN_AT_ONCE]
            walk = Walk(route, conditions[:, rows])
            level = np.empty((len(self.order), len(rows)), dtype=int)
            for turn, column in enumerate(self.order):
                level[column] = draw(walk.shares(turn), generator.random(len(rows)))
                walk.take(turn, level[column])
            code, cells = coder(level.T, np.empty((len(rows), 0), int))
            lessons += [self._lessons(level.T, code), self._lessons(level.T, code, cells)]
        return np.vstack(lessons)

    def _lessons(
        self, level: np.ndarray, code: np.ndarray, cells: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows as the network reads them. Without `cells`, those are blank."""
        blanks = self.coding.coder.blanks
        own = np.zeros((len(code), len(blanks))) if cells is None else cells.T - blanks
        return np.column_stack([code, own, level[:, self.order]]).astype("float32")

    def _without_unseen_pairs(self, density: Density) -> Density:
        """A network leaves a little probability on every pair of levels. Take it off those that
        real rows never hold, though chance would have them meet."""
        level = self.level[: len(self.population.labelled), self.order]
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
