"""Tables I to III of "Learning to Succeed while Teaching to Fail", and DRIP's own sanitizer beside them.

The data is --data, else lfw/ under $DRIP_DATA, else made-up vectors that are labelled as such.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from closed_plots import rank_figure, roc_figure
from results import Parser, Results, markdown_table, run, save_figure

from drip_tf import ClosedEnvironment, VectorSanitizer
from drip_tf.auditing.retrained import cross_fit
from drip_tf.auditing.vectors.attackers import standardize, vector_attackers
from drip_tf.datasets.embeddings import Embeddings, find_lfw, load_sets, three_sets
from drip_tf.datasets.standin_vectors import standin_vectors
from drip_tf.records.people import read_people
from drip_tf.records.secrets import Secret
from drip_tf.records.verification import Pairs
from drip_tf.sanitizers.vector.projection import Projection, fit_projection
from drip_tf.sanitizers.vector.training_set import TrainingSet
from drip_tf.sanitizers.vector.transport import Moments

Sanitize = Callable[[np.ndarray], np.ndarray]

PAPER = {
    "baseline": {
        "utility": 0.9607,
        "privacy": 0.0672,
        "svm_accuracy": 0.9673,
        "forest_accuracy": 0.9537,
        "user_auc": 0.9610,
    },
    "projection": {
        "utility": 0.9600,
        "privacy": 0.8892,
        "svm_accuracy": 0.4581,
        "user_auc": 0.9608,
    },
    "mmd": {
        "utility": 0.9493,
        "privacy": 0.8713,
        "svm_accuracy": 0.5027,
        "forest_accuracy": 0.5384,
        "user_auc": 0.9507,
    },
}
CASES = {  # each row's title, its method, and the classifiers in its environment
    "baseline": ("Table I: no sanitizer", None, ("svm", "forest")),
    "projection": ("Table II: projection", "projection", ("svm",)),
    "mmd": ("Table III: MMD", "mmd", ("svm", "forest")),
    "drip-tuned": ("drip-tuned (not in the paper)", "drip", ("svm", "forest")),
}
CLOSED = {
    "utility": "Utility metric",
    "privacy": "Privacy metric",
    "svm_accuracy": "Users: gender, SVM",
    "forest_accuracy": "Users: gender, forest",
    "user_auc": "Users: verification AUC",
}
BEYOND = {
    "retrained_accuracy": "Retrained attacker: accuracy",
    "leak": "Retrained attacker: leak",
    "auc_loss": "Loss of AUC",
    "true_accepts": "True accepts at 0.1% false",
    "raw_gallery_auc": "AUC, raw gallery",
    "raw_gallery_true_accepts": "True accepts, raw gallery",
}
GUESSING = {"privacy": 1.0, "leak": 0.0, "true_accepts": 0.001, "raw_gallery_true_accepts": 0.001}
ABOUT = {
    "lfw": "LFW with dlib's embeddings stands in for the paper's FaceScrub with VGG-Face.",
    "stand-in": "STAND-IN VECTORS, of no real face: set DRIP_DATA or give --data for figures that mean something.",
}


def main(args: argparse.Namespace) -> None:
    source = args.data or find_lfw()
    name = "stand-in" if source is None else "lfw" if args.data is None else source.name
    stem = "closed_tables_standin" if source is None else "closed_tables"
    results, curves, ranks = Results(name, PAPER), {}, {}
    for seed in range(1 if args.quick else args.seeds):
        sets = (
            three_sets(standin_vectors(seed=0), seed=seed)
            if source is None
            else load_sets(source, seed=seed)
        )
        train, test, users = (thinned(data) if args.quick else data for data in sets)
        unseen = {key: np.concatenate([test[key], users[key]]) for key in test}
        environments = {
            algorithms: ClosedEnvironment(
                train, private="gender", groups="identity", algorithms=algorithms, random_state=seed
            )
            for algorithms in {case[2] for case in CASES.values()}
        }
        for row, (_, method, algorithms) in CASES.items():
            print(f"seed {seed}: {row}", file=sys.stderr)
            sanitize, rank = fitted(method, train, seed)
            release = sanitize(unseen["embedding"])
            results.add(row, closed_scores(environments[algorithms], sanitize, test, users))
            results.add(row, open_scores(release, unseen, seed, every_attacker=not args.quick))
            results.add(row, {} if rank is None else {"rank": rank})
            if seed == 0:
                curves[row] = roc(release, unseen)
        if seed == 0:
            ranks = rank_curves(
                environments[("svm",)], train, unseen, points=3 if args.quick else 9
            )
    about = ABOUT.get(
        name, f"The vectors are those of {name}, and not the paper's FaceScrub with VGG-Face."
    )
    sizes = {
        "train": len(train["gender"]),
        "test": len(test["gender"]),
        "users": len(users["gender"]),
    }
    save_figure(roc_figure(curves, about), args, stem)
    save_figure(rank_figure(ranks, about), args, f"{stem}_rank")
    guess = 1 / len(np.unique(train["gender"]))
    results.write(args, stem, report(results, about, sizes, guess), sizes=sizes, rank_curves=ranks)


def thinned(data: Embeddings) -> Embeddings:
    """A few hundred vectors, of whole people."""
    rows = np.argsort(read_people(data["identity"], len(data["identity"])), kind="stable")[:300]
    return {key: values[rows] for key, values in data.items()}


def fitted(method: str | None, train: Embeddings, seed: int) -> tuple[Sanitize, int | None]:
    if method is None:
        return np.copy, None
    sanitizer = VectorSanitizer(method=method, random_state=seed)
    sanitizer.fit(
        train["embedding"], private=train["gender"], groups=train["identity"], audit=False
    )
    return partial(sanitizer.transform, seed=seed), sanitizer.rank_


def closed_scores(
    environment: ClosedEnvironment, sanitize: Sanitize, test: Embeddings, users: Embeddings
) -> dict[str, float]:
    """The paper's columns: the certificate on the test set, and what then happens to the users."""
    promised, delivered = environment.certify(sanitize, test), environment.certify(sanitize, users)
    return {
        "utility": promised.utility.value,
        "privacy": promised.privacy.value,
        "auc_loss": promised.raw_utility.value - promised.utility.value,
        **{
            f"{s.algorithm}_accuracy": s.sanitized.value
            for s in delivered.scores
            if s.task == "private"
        },
        "user_auc": delivered.utility.value,
    }


def open_scores(
    release: np.ndarray, unseen: Embeddings, seed: int, *, every_attacker: bool
) -> dict[str, float]:
    """What the paper leaves out: attackers retrained on the release, and verification at a working threshold."""
    person, attackers = (
        read_people(unseen["identity"], len(release)),
        vector_attackers("classes", seed=seed),
    )
    attackers = (
        attackers if every_attacker else {name: attackers[name] for name in ("linear", "kernel")}
    )
    attacks = cross_fit(
        standardize(release),
        Secret.of(unseen["gender"]),
        attackers=attackers,
        groups=person,
        seed=seed,
    )
    accuracies = {attack.attacker: attack.accuracy or 0.0 for attack in attacks}
    both, mixed = Pairs.of(release, person), Pairs.of(release, person, gallery=unseen["embedding"])
    return {
        "retrained_accuracy": max(accuracies.values()),
        "retrained_linear_accuracy": accuracies["linear"],
        "leak": max(attack.leak.value for attack in attacks),
        "true_accepts": both.true_accepts(),
        "raw_gallery_auc": mixed.auc,
        "raw_gallery_true_accepts": mixed.true_accepts(),
    }


def roc(release: np.ndarray, unseen: Embeddings) -> tuple[np.ndarray, np.ndarray]:
    pairs, rates = (
        Pairs.of(release, read_people(unseen["identity"], len(release))),
        np.logspace(-5, 0, 200),
    )
    return rates, np.array([pairs.true_accepts(rate) for rate in rates])


def rank_curves(
    environment: ClosedEnvironment, train: Embeddings, unseen: Embeddings, *, points: int
) -> dict[str, Any]:
    """Privacy and utility as the rank falls, for the paper's projection and for the transport."""
    data = TrainingSet.of(
        train["embedding"], train["gender"], train["identity"], np.random.default_rng(0)
    )
    width, moments = data.vectors.shape[1], Moments.of(data)
    removed = fit_projection(data, rank=max(width - 8 * points, 1), seed=0).removed
    counts = [0, *np.unique(np.geomspace(1, len(removed), points).round().astype(int))]
    ranks = np.unique(
        np.geomspace(min(4, moments.most_rank), moments.most_rank, points).round().astype(int)
    )[::-1]
    families: dict[str, list[Any]] = {
        "projection": [Projection(removed[:count]) for count in counts],
        "drip-tuned": [moments.transport(int(rank)) for rank in ranks],
    }

    def point(sanitizer: Any) -> dict[str, float]:
        closed = environment.certify(sanitizer.apply, unseen)
        scores = open_scores(sanitizer.apply(unseen["embedding"]), unseen, 0, every_attacker=False)
        scores |= {
            "rank": sanitizer.rank,
            "utility": closed.utility.value,
            "privacy": closed.privacy.value,
        }
        return {metric: round(value, 5) for metric, value in scores.items()}

    return {name: [point(sanitizer) for sanitizer in family] for name, family in families.items()}


def report(results: Results, about: str, sizes: dict[str, int], guess: float) -> str:
    def cell(row: str, metric: str) -> str:
        if metric not in results.runs[row]:
            return "not declared"
        found, digits = (
            results.cell(row, metric),
            4 if "auc" in metric or metric == "utility" else 3,
        )
        spread = f" ± {found['std']:.{digits}f}" if len(results.runs[row][metric]) > 1 else ""
        return f"{found['mean']:.{digits}f}{spread}" + (
            "" if found["paper"] is None else f" (paper {found['paper']:.4f})"
        )

    def table(columns: dict[str, str]) -> str:
        chance = {**GUESSING, **{metric: guess for metric in columns if "accuracy" in metric}}
        guessing = [
            "guessing",
            *(
                "" if metric == "auc_loss" else f"{chance.get(metric, 0.5):.3f}"
                for metric in columns
            ),
        ]
        body = [
            [title, *(cell(row, metric) for metric in columns)]
            for row, (title, *_) in CASES.items()
        ]
        return markdown_table([["", *columns.values()], *body, guessing])

    return (
        f"# Closed-environment privacy\n\n{about} {sizes['train']:,} training, {sizes['test']:,} test and "
        f"{sizes['users']:,} user vectors. ± is the standard deviation over seeds.\n\n"
        f"## Threat model: closed\n\nThe classifiers are trained on raw vectors.\n\n{table(CLOSED)}\n\n"
        "## Threat model: retrained\n\nAttackers are trained on sanitized test and user vectors, and scored on other "
        f"people's. The strongest counts.\n\n{table(BEYOND)}"
    )


if __name__ == "__main__":
    parser = Parser(__doc__, seeds=3)
    parser.add_argument(
        "--data", type=Path, metavar="FILE.npz", help='arrays "embedding", "identity" and "gender"'
    )
    run(main, parser)
