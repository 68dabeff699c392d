"""A method of your own, in a row beside those of Table III's case 2. Copy this file to begin.

The privacy term here is distance correlation, which neither paper uses.
"""

import argparse

from common import script
from common.results import Results, read_json
from credit.folds import CASES, Fold, Release, fold_of
from credit.informed import attacker_of
from credit.methods import linear_half
from credit.report import HEADLINE
from credit.scoring import score
from credit.training import training_data

from drip_tf import Game, audit
from drip_tf.auditing.effort import BRIEF, FULL, effort
from drip_tf.backend import tf
from drip_tf.methods import drip_max_legacy_game
from drip_tf.objectives import Term

CASE = CASES[2]  # hide credit, keep age
LAMBDA1 = 3.0
BATCH = 200
EPOCHS = 150
QUICK_EPOCHS = 50
TINY = 1e-9  # the square root has no gradient at 0


# 1. The term scores a batch. The game lowers that score, since it is given as `privacy`.
class DistanceCorrelation(Term):
    """The squared distance correlation of the release and the secret: 0 only if independent."""

    def call(self, batch: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        x = centred_distances(batch["sanitized"])
        s = centred_distances(batch["private"])
        norms = tf.reduce_mean(x * x) * tf.reduce_mean(s * s)
        return tf.reduce_mean(x * s) * tf.math.rsqrt(norms + TINY)


def centred_distances(rows: tf.Tensor) -> tf.Tensor:
    squares = tf.reduce_sum(tf.square(rows[:, None] - rows[None]), axis=-1)
    distances = tf.sqrt(squares + TINY)
    distances -= tf.reduce_mean(distances, axis=0, keepdims=True)
    return distances - tf.reduce_mean(distances, axis=1, keepdims=True)


# 2. The game is DRIP-Max with this term in place of maximal correlation.
def trained_game(fold: Fold, epochs: int) -> Game:
    game = drip_max_legacy_game(
        linear_half(fold),
        public="number",
        steps=epochs * len(fold.train) // BATCH,
        privacy=DistanceCorrelation(),
        seed=fold.seed,
    )
    game.lambda1.assign(LAMBDA1)
    game.fit(training_data(fold), batch_size=BATCH, epochs=epochs, shuffle=False, verbose=0)
    return game


# 3. The audit's attacker holds the game and the training rows, and is scored on the test rows.
def print_audit(game: Game, fold: Fold) -> None:
    secret = fold.private.values
    report = audit(
        fold.raw[fold.test],
        game.sanitize(fold.raw[fold.test], seed=fold.seed),
        private=secret[fold.test],
        sanitizer=game,
        train=(fold.raw[fold.train], secret[fold.train]),
        kind="table",
    )
    print(report.summary(), end="\n\n")


# 4. The row is scored as Table III's are: on the same folds, by the same attackers.
def as_release(game: Game, fold: Fold) -> Release:
    return lambda rows, seed: game.sanitize(fold.raw[rows], seed=seed)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    table = Results.of_json(read_json(script.FIGURES / "table3_case2.json"))
    with effort(BRIEF if args.quick else FULL):
        for index in range(args.seeds):
            fold = fold_of(CASE, index)
            game = trained_game(fold, QUICK_EPOCHS if args.quick else EPOCHS)
            if index == 0:
                print_audit(game, fold)
            scores = score(fold, as_release(game, fold), attacker_of(CASE, index))
            table.add("Distance correlation", scores)
    text = f"The last row is this run's, over {args.seeds} fold(s). The others are Table III's."
    table.write(args, "own_method", f"{text}\n\n{table.table(HEADLINE[CASE.number])}")


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__, seeds=5))
