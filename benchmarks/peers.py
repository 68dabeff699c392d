"""The chain and the game against dropping the column, CorrelationRemover and LEACE, on Adult.

Sex is private and income is public. Every method is fitted on train.csv and releases test.csv. The
informed attacker judges them all: it holds the method, and releases train.csv until it learns no
more. Education is a second task, which no method is told about. It needs `pip install ".[peers]"`.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import adult
import numpy as np
import pandas as pd
from leace import fit_leace
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf import DripError, TableSanitizer
from drip_tf.auditing.tables.audit import TableJudge
from drip_tf.auditing.tables.changes import change
from drip_tf.auditing.tables.realism import rules_of
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reproduce"))
from common import script
from common.results import Results, Scores, save_figure

Release = Callable[[pd.DataFrame], pd.DataFrame]

DEGREES = ["Bachelors", "Masters", "Prof-school", "Doctorate"]
QUICK_ROWS = 600
QUICK_STEPS = 5
# The game trains on from each λ1 to the next.
LAMBDAS = {"chain": (1, 3, 8), "game": (20, 160)}
METHODS = {"chain": "chain", "game": "variational"}
COLUMNS = {
    "leak": "Informed leak of sex ↓",
    "legacy_auc": "Income AUC, legacy ↑",
    "second_task_auc": "Degree AUC, retrained ↑",
    "cells_changed": "Cells changed ↓",
    "impossible_rows": "Impossible rows ↓",
    "detector_auc": "Detector AUC ↓",
}
CURVES = {
    "chain": ("DRIP's default for tables: the chain", "#d55e00"),
    "game": ("DRIP's game for tables", "#0072b2"),
}
MARKERS = {"drop-the-column": "s", "correlation-remover": "^", "leace": "D"}
NAMES = {
    "guess": "Guessing",
    "drop-the-column": "Dropping the column",
    "correlation-remover": "CorrelationRemover",
    "leace": "LEACE (our implementation)",
    **{f"chain-{lambda1}": f"The chain, λ1 = {lambda1}" for lambda1 in LAMBDAS["chain"]},
    **{f"game-{lambda1}": f"The game for tables, λ1 = {lambda1}" for lambda1 in LAMBDAS["game"]},
}


class Contest:
    """The two tables, their one-hot encoding, the service's model of income, and the attacker."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame, *, quick: bool) -> None:
        self.train = train
        self.test = test
        self.inputs = train.columns.drop(["sex", "income"])
        numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        self.encoder = make_column_transformer(numbers, remainder=one_hot).fit(train[self.inputs])
        self.legacy = boosting().fit(self.encode(train), is_rich(train))
        self.rules, self.measure = rules_of(train[self.inputs], np.arange(len(train)))
        both = pd.concat([train, test], ignore_index=True)
        data = Dataset.of(both, [Label.of(both["sex"], "sex")])
        known, unseen = map(data.take, np.split(np.arange(len(both)), [len(train)]))
        self.judge = TableJudge(known, unseen, rounds=1 if quick else None)

    def encode(self, rows: pd.DataFrame) -> np.ndarray:
        return self.encoder.transform(rows[self.inputs])

    def score_rows(self, release: Release) -> Scores:
        """Of a method that releases rows in their own format."""
        rows = release(self.test)
        broken = self.rules.broken(self.measure(rows))
        changed = [change(name, self.test[name], rows[name]).changed for name in self.inputs]
        return {
            **self._scores(release, self.encode(rows)),
            "cells_changed": float(np.mean(changed)),
            "impossible_rows": np.any(list(broken.values()), axis=0).mean(),
        }

    def score_eraser(self, erase: Callable[[pd.DataFrame], np.ndarray]) -> Scores:
        """Of one that releases the encoding. A row is impossible unless that is still one-hot."""
        encoded = erase(self.test)
        flags = encoded[:, self.encoder.output_indices_["remainder"]]
        is_flag = np.isclose(flags, 0) | np.isclose(flags, 1)
        return {
            **self._scores(lambda rows: pd.DataFrame(erase(rows)).add_prefix("x"), encoded),
            "cells_changed": np.mean(~np.isclose(encoded, self.encode(self.test))),
            "impossible_rows": 1 - is_flag.all(axis=1).mean(),
        }

    def _scores(self, release: Release, encoded: np.ndarray) -> Scores:
        income = self.legacy.predict_proba(encoded)[:, 1]
        degree = self.test["education"].isin(DEGREES).to_numpy()
        # Every other person's row is released, and the detector has to tell which.
        released = np.arange(len(encoded)) % 2 == 1
        mixed = np.where(released[:, None], encoded, self.encode(self.test))
        return {
            "leak": self.judge(release).value,
            "legacy_auc": roc_auc_score(is_rich(self.test), income),
            "second_task_auc": retrained_auc(encoded, degree),
            "detector_auc": retrained_auc(mixed, released),
        }


def boosting() -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(random_state=0)


def retrained_auc(encoded: np.ndarray, label: np.ndarray) -> float:
    """A new model learns from one half of the rows, and is scored on the other."""
    half = len(encoded) // 2
    model = boosting().fit(encoded[:half], label[:half])
    return roc_auc_score(label[half:], model.predict_proba(encoded[half:])[:, 1])


def is_rich(rows: pd.DataFrame) -> np.ndarray:
    return (rows["income"] == ">50K").to_numpy()


def is_male(rows: pd.DataFrame) -> np.ndarray:
    return (rows["sex"] == "Male").to_numpy(float, copy=True)


def linear_erasers(contest: Contest) -> dict[str, Callable[[pd.DataFrame], np.ndarray]]:
    """Both turn one-hot rows into real numbers. CorrelationRemover reads the secret at release."""
    try:
        from fairlearn.preprocessing import CorrelationRemover
    except ImportError as error:
        raise DripError(
            f'{error.name} is missing. Install the peers with: pip install ".[peers]"'
        ) from error

    def with_secret(rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([is_male(rows), contest.encode(rows)])

    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(with_secret(contest.train))
    erase = fit_leace(contest.encode(contest.train), is_male(contest.train))
    return {
        "correlation-remover": lambda rows: remover.transform(with_secret(rows)),
        "leace": lambda rows: erase(contest.encode(rows)),
    }


def trade_off(
    contest: Contest, name: str, seed: int, steps: int | None
) -> Iterator[tuple[str, Scores]]:
    sanitizer = TableSanitizer(
        private="sex",
        public="income",
        method=METHODS[name],
        steps=steps,
        verbose=True,
        random_state=seed,
    )
    fitting = sanitizer._begin_fit(contest.train)
    for lambda1 in LAMBDAS[name]:
        release = fitting.releasing(fitting.fit(lambda1).mechanism, seed)
        yield f"{name}-{lambda1}", contest.score_rows(release)


def draw(table: Results) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    utility, looks = figure.subplots(1, 2)
    draw_panel(utility, table, "legacy_auc")
    draw_panel(looks, table, "detector_auc")
    utility.set(title="Does the existing model still work?", ylabel="Income AUC (guessing is 0.5)")
    looks.set(title="Do the rows look real?", ylabel="Detector AUC (0.5: like real rows)")
    utility.legend(loc="lower right", title="Numbers are λ1")
    return figure


def draw_panel(axes: Axes, table: Results, metric: str) -> None:
    def point(row: str) -> tuple[float, float]:
        return table.cell(row, "leak").mean, table.cell(row, metric).mean

    for name, (label, colour) in CURVES.items():
        points = [point(f"{name}-{lambda1}") for lambda1 in LAMBDAS[name]]
        axes.plot(*zip(*points, strict=True), "o-", color=colour, label=label)
        for lambda1, place in zip(LAMBDAS[name], points, strict=True):
            axes.annotate(str(lambda1), place, (6, -10), textcoords="offset points", color=colour)
    for row, marker in MARKERS.items():
        axes.plot(*point(row), marker, color="#555555", label=NAMES[row])
    axes.set(xlabel="Leak of sex to the informed attacker (guessing is 0)", xlim=(0, 1.03))
    axes.spines[["top", "right"]].set_visible(False)


def main(args: argparse.Namespace) -> None:
    contest = Contest(
        *adult.read(args.data, rows=QUICK_ROWS if args.quick else None), quick=args.quick
    )
    erasers = linear_erasers(contest)
    table = Results("adult", names=NAMES)
    table.add("guess", {"leak": 0, "legacy_auc": 0.5, "second_task_auc": 0.5})
    table.add("drop-the-column", contest.score_rows(lambda rows: rows[contest.inputs]))
    for name, erase in erasers.items():
        table.add(name, contest.score_eraser(erase))
    steps = QUICK_STEPS if args.quick else None
    for seed in range(args.seeds):
        for name in METHODS:
            for row, scores in trade_off(contest, name, seed, steps):
                table.add(row, scores)

    parts = [
        "## Adult: hide sex, keep income",
        "Dropping the column leaves the raw rows. The erasers' cells are one-hot. "
        "An impossible row breaks a rule that every training row keeps.",
        table.table(COLUMNS),
    ]
    table.write(args, "peers", "\n\n".join(parts))
    save_figure(draw(table), args, "peers")


if __name__ == "__main__":
    parser = script.Parser(__doc__)
    adult.add_data_option(parser)
    script.run(main, parser)
