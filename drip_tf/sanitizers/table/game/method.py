"""The game for tables: which terms, how heavy, and for how long."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from drip_tf.backend import keras, keras_defaults
from drip_tf.data.rules import Rules
from drip_tf.game import Game
from drip_tf.limits import SMALL_TABLE
from drip_tf.networks.dense import mlp
from drip_tf.objectives import Distortion, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.sanitizers.table.chain.descent import (
    FEWEST_TO_COMPILE,
    FEWEST_TO_TRACE,
    STRIDE,
    Descent,
)
from drip_tf.sanitizers.table.dial import Evaluate, SearchPoint, search_game
from drip_tf.sanitizers.table.game.network import logit_network, trainable_sanitizer
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.game.terms import CellsKept, DistilledAgreement, Marginals
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.release.frames import TableRelease
from drip_tf.sanitizers.table.release.matching import NoiseSource
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.teaching.population import Population, rows_for
from drip_tf.sanitizers.table.teaching.simulation import scramble
from drip_tf.training import run as training

BATCH = 128
_SANITIZER_UNITS = (128, 128)
_ADVERSARY_UNITS = (128, 128)
_IMITATOR_UNITS = (64, 64)
_CELL_COST = 0.5  # changing every cell costs as much as this share of the service's information
_LAMBDA2 = 1.0
_ADVERSARY_STEPS = 2

# Learning rates at the start of a round, and the share of each that is left at its end. The other
# players keep learning while the sanitizer comes to rest.
_SANITIZER_RATE = 2e-3
_SANITIZER_FLOOR = 0.01
_PLAYER_RATE = 3e-3
_PLAYER_FLOOR = 0.2
_USUAL_COLUMNS = 12  # for which those rates were chosen

_WARM_UP = 2  # rounds before one is worth judging
_INTERVALS = 4  # of a round, after each of which it can be saved
_ROUND_UNIT = _INTERVALS * STRIDE  # a multiple of this divides into intervals of whole strides
_SHORT_ROUND = 1600  # steps
_ROUND_WORK = 1_400_000  # steps × encoded width


def training_steps(schema: Schema, rows: int) -> int:
    """Longer rounds at a lower rate leak less. A wide table gets those that it has time for."""
    wanted = _SHORT_ROUND * (2 if rows < SMALL_TABLE else 4)
    affordable = _ROUND_WORK // schema.width // _ROUND_UNIT * _ROUND_UNIT
    return int(np.clip(affordable, _SHORT_ROUND, wanted))


def population_size(steps: int, rows: int) -> int:
    return rows_for(steps)


@keras_defaults()
def build_game(population: Population, method: str) -> tuple[Game, keras.Model]:
    """The game, not yet compiled, and the network whose weights a `Resampler` takes."""
    schema = population.schema
    network = logit_network(schema, _SANITIZER_UNITS, population.seed())
    utility = [CellsKept(weight=_CELL_COST), _service_term(population)]
    privacy = [_privacy_term(population, method, index) for index in range(len(population.secrets))]
    game = Game(
        trainable_sanitizer(schema, network),
        utility=utility,
        privacy=privacy,
        regularizers=Marginals(schema.shares.tolist(), columns=len(schema.inputs)),
        lambda2=_LAMBDA2,
        adversary_steps=_ADVERSARY_STEPS,
        players_first=False,
        seed=population.seed(),
    )
    return game, network


def _service_term(population: Population) -> Term:
    schema = population.schema
    answers = population.answers
    if answers is None:
        return Distortion(weight=schema.width / len(schema.inputs) / 2)
    outputs = answers.values.shape[1]
    imitator = mlp(schema.width, outputs, hidden=_IMITATOR_UNITS, seed=population.seed())
    loss = "logits" if answers.probabilities else "mse"
    return DistilledAgreement(imitator, loss=loss, weight=1 / answers.information)


def _privacy_term(population: Population, method: str, index: int) -> Term:
    discrete = population.secrets[index].classes is not None

    def adversary(outputs: int) -> keras.Model:
        width = population.schema.width
        return mlp(width, outputs, hidden=_ADVERSARY_UNITS, seed=population.seed())

    return privacy_term(
        method,
        adversary,
        width=population.labels[index].shape[1],
        discrete=discrete,
        seed=population.seed(),
        label=f"private_{index}",
        name=f"privacy_{index}",
        # A small ρ² is twice the mutual information, in which the variational term counts classes.
        weight=1.0 if method == "variational" and discrete else 0.5,
    )


@keras_defaults()
def compile_game(game: Game, schema: Schema, steps: int) -> None:
    """The learning rate falls to nearly nothing in every round of `steps`, to end it at rest."""
    # Adam moves every weight alike, so a step moves a unit in proportion to the columns it reads.
    for_width = min(_USUAL_COLUMNS / len(schema.inputs), 1.0)
    for_length = min(_SHORT_ROUND / steps, 1.0)
    scale = (for_width * for_length) ** 0.5

    def adam(rate: float, floor: float) -> keras.optimizers.Optimizer:
        schedules = keras.optimizers.schedules
        schedule = schedules.CosineDecayRestarts(scale * rate, steps, t_mul=1.0, alpha=floor)
        return keras.optimizers.Adam(schedule, beta_1=0.5)

    game.compile(
        adam(_SANITIZER_RATE, _SANITIZER_FLOOR),
        player_optimizer=adam(_PLAYER_RATE, _PLAYER_FLOOR),
        run_eagerly=steps < FEWEST_TO_TRACE,
        jit_compile=steps >= FEWEST_TO_COMPILE and all(term.supports_jit for term in game.terms),
        steps_per_execution=STRIDE if steps % STRIDE == 0 else 1,
    )


class GameMethod:
    """Trains one sanitizer further, round by round, each with a λ1 of its own."""

    def __init__(
        self, population: Population, descent: Descent, rules: Rules, *, term: str
    ) -> None:
        self.population = population
        self.rules = rules
        self.method = term
        self.steps = descent.steps
        self.checkpoints = descent.checkpoints
        self.verbose = descent.verbose
        self.game, self.network = build_game(population, term)
        compile_game(self.game, population.schema, self.steps)
        self.latest: Mechanism | None = None
        self.rounds = 0
        levels = population.schema.levels
        one_hot = self._vectors(population.frame.iloc[: population.most_at_once])[:, :levels]
        labels = np.column_stack([own[: len(one_hot), -1] for own in population.labels])
        self.guesser = Ridge().fit(one_hot, labels).coef_.reshape(-1, levels).T

    def search(self, evaluate: Evaluate) -> tuple[Resampler, SearchPoint]:
        return search_game(self.play, evaluate)

    def fit(self, lambda1: float) -> Resampler:
        """The first call has a round more than later ones, which go on from where it ended."""
        for _ in range(_WARM_UP + (self.rounds == 0) - 1):
            self.play(lambda1)
        return self.play(lambda1)

    def play(self, lambda1: float) -> Resampler:
        self.rounds += 1
        self.game.lambda1.assign(lambda1)
        in_intervals = self.steps % _ROUND_UNIT == 0
        training.train(
            self.game,
            self.round_data(),
            steps=self.steps,
            batch_size=BATCH,
            log_every=self.steps // _INTERVALS if in_intervals else self.steps,
            checkpoint=self.checkpoints and self.checkpoints / f"round-{self.rounds}",
            label=f"Round {self.rounds}, λ1 = {lambda1:.3g}" if self.verbose else None,
        )
        schema = self.population.schema
        weights = tuple(np.array(weight) for weight in self.network.get_weights())
        core = Resampler(schema, weights, self.guesser)
        self.latest = Mechanism(schema, core, self.rules)
        return core

    def round_data(self) -> dict[str, np.ndarray]:
        population = self.population
        generator = population.generator
        rows = generator.permutation(len(population.frame))[: population.most_at_once]
        frame = population.frame.iloc[rows].reset_index(drop=True)
        data = {"raw": self._vectors(frame)}
        for index, secret in enumerate(population.secrets):
            labels = population.labels[index][rows]
            if secret.classes is not None and self.method != "variational":
                labels = population.draw_classes(labels)  # only that term takes soft labels
            data[f"private_{index}"] = labels
        if population.answers is not None:
            probes = self._probes(frame)
            data["probe"] = self._vectors(probes)
            data["probe_answer"] = population.answers.of(probes)
            data["answer"] = population.answers.values[rows]
        return {key: values.astype("float32", copy=False) for key, values in data.items()}

    def _vectors(self, frame: pd.DataFrame) -> np.ndarray:
        schema = self.population.schema
        return schema.vectors(schema.levels_of(frame, self.population.generator))

    def _probes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Rows to ask the service about. Half are what the last round's sanitizer releases."""
        population = self.population
        scrambled = scramble(population.schema, frame, population.generator)
        if self.latest is None:
            return scrambled
        release = TableRelease(self.latest, NoiseSource(seed=population.seed()))(frame.iloc[::2])
        return pd.concat([release, scrambled.iloc[1::2][release.columns]], ignore_index=True)
