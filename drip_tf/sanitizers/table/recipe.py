"""The game for tables: which terms, how heavy, and for how long."""

from pathlib import Path

import numpy as np

from drip_tf.backend import keras
from drip_tf.game import Game
from drip_tf.networks.dense import mlp
from drip_tf.objectives import Distortion, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.network import logit_network, trainable_sanitizer
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.teachers import SMALL_TABLE
from drip_tf.sanitizers.table.terms import CellsKept, DistilledAgreement, Marginals
from drip_tf.training import run as training

BATCH = 128
_HIDDEN, _ADVERSARY, _IMITATOR = (128, 128), (128, 128), (64, 64)
_CELL_COST = (
    0.5  # changing every cell costs as much as losing this share of the service's information
)
_LAMBDA2 = 1.0
_ADVERSARY_STEPS = 2
_RATES = (
    (2e-3, 0.01),
    (3e-3, 0.2),
)  # the sanitizer's and the other players': the first, and the last as its share
_STRIDE = 50  # steps per call of the compiled graph
_INTERVALS = 4  # of a round, after each of which it can be saved
_ROUND_UNIT = _INTERVALS * _STRIDE  # a multiple of this divides into intervals of whole strides
_SHORT_ROUND = 1600  # steps
_ROUND_WORK = 1_400_000  # steps × encoded width


def round_steps(schema: Schema, rows: int) -> int:
    """Longer rounds at a lower rate leak less at the same utility. A wide table gets those that it has time for."""
    wanted = _SHORT_ROUND * (2 if rows < SMALL_TABLE else 4)
    return int(
        np.clip(_ROUND_WORK // schema.width // _ROUND_UNIT * _ROUND_UNIT, _SHORT_ROUND, wanted)
    )


def build_game(population: Population, method: str) -> tuple[Game, keras.Model]:
    """The game, not yet compiled, and the network whose weights a `Mechanism` takes."""
    schema, network = (
        population.schema,
        logit_network(population.schema, _HIDDEN, population.seed()),
    )
    utility: list[Term] = [CellsKept(weight=_CELL_COST)]
    if population.service is None:
        utility.append(Distortion(weight=schema.width / len(schema.inputs) / 2))
    else:
        imitator = mlp(
            schema.width, population.answers.shape[1], hidden=_IMITATOR, seed=population.seed()
        )
        loss = "logits" if population.probabilities else "mse"
        utility.append(DistilledAgreement(imitator, loss=loss, weight=1 / population.information))
    privacy = [
        privacy_term(
            method,
            lambda outputs: mlp(schema.width, outputs, hidden=_ADVERSARY, seed=population.seed()),
            width=labels.shape[1],
            discrete=secret.classes is not None,
            seed=population.seed(),
            label=f"private_{index}",
            name=f"privacy_{index}",
            # A small ρ² is twice the mutual information, in which the variational term counts classes.
            weight=1.0 if method == "variational" and secret.classes is not None else 0.5,
        )
        for index, (secret, labels) in enumerate(
            zip(population.secrets, population.labels, strict=True)
        )
    ]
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


def compile_game(game: Game, schema: Schema, steps: int) -> None:
    """The learning rate falls to nearly nothing in every round of `steps`, so that each ends at rest."""
    # Adam moves every weight alike, so a step moves a unit in proportion to the columns that feed it.
    scale = (min(12 / len(schema.inputs), 1.0) * min(_SHORT_ROUND / steps, 1.0)) ** 0.5
    rates = [
        keras.optimizers.schedules.CosineDecayRestarts(scale * rate, steps, t_mul=1.0, alpha=floor)
        for rate, floor in _RATES
    ]
    optimizer, player_optimizer = (keras.optimizers.Adam(rate, beta_1=0.5) for rate in rates)
    # Compiling takes seconds, which a handful of steps does not earn back.
    game.compile(
        optimizer,
        player_optimizer=player_optimizer,
        run_eagerly=steps < 5,
        jit_compile=steps >= 200 and all(term.supports_jit for term in game.terms),
        steps_per_execution=_STRIDE if steps % _STRIDE == 0 else 1,
    )


class Player:
    """Trains one sanitizer further, round by round, each with a λ1 of its own."""

    def __init__(
        self, population: Population, *, method: str, steps: int, checkpoints: Path | None
    ) -> None:
        self.population, self.method, self.steps, self.checkpoints = (
            population,
            method,
            steps,
            checkpoints,
        )
        self.game, self.network = build_game(population, method)
        compile_game(self.game, population.schema, steps)
        self.latest: Mechanism | None = None
        self.rounds = 0

    def play(self, lambda1: float, *, verbose: bool) -> Mechanism:
        self.rounds += 1
        self.game.lambda1.assign(lambda1)
        training.train(
            self.game,
            self.population.round(self.latest, soft=self.method == "variational"),
            steps=self.steps,
            batch_size=BATCH,
            log_every=self.steps // _INTERVALS if self.steps % _ROUND_UNIT == 0 else self.steps,
            checkpoint=self.checkpoints and self.checkpoints / f"round-{self.rounds}",
            label=f"Round {self.rounds}, λ1 = {lambda1:.3g}" if verbose else None,
        )
        self.latest = Mechanism(
            self.population.schema, tuple(map(np.array, self.network.get_weights()))
        )
        return self.latest
