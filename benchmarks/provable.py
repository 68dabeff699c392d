"""Bound against utility on Adult and ACS: `--provable`, and our implementation of FARE.

Both learn from train.csv, and are certified and scored on test.csv. DRIP's utility is that of the
existing model, which reads its rows. No existing model reads FARE's leaves, so it gets a new one.
FARE's trees are picked on the test rows, in its favour. No attacker is trained.
"""

import argparse
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import adult
import fare
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from drip_tf import DripError, TableSanitizer
from drip_tf.auditing.bound.proof import Codes, prove
from drip_tf.data.labels import Label
from drip_tf.sanitizers.table.provable.codes import codes_of
from drip_tf.sanitizers.table.provable.method import ProvableMethod

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reproduce"))
from common import script
from common.results import Results, markdown_table, save_figure

TABLES = {"adult": ("sex", "income"), "acs": ("SEX", "high_income")}
LIMITS = (0.05, 0.07, 0.1, 0.15, 0.2, 0.3)
SHOWN_BOUNDS = (0.05, 0.1, 0.2, 0.3)
GAMMAS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
LEAVES = (2, 3, 4, 5, 6, 8, 12, 16, 24, 32)
VALIDATION_SHARES = (0.3, 0.5)
QUICK_ROWS = 1500
QUICK_STEPS = 5
METHODS = {
    "drip": ("DRIP --provable, existing model", "#d55e00", "-"),
    "fare": ("FARE (our implementation), new model", "#0072b2", "-"),
    "fare-our-bound": ("FARE's leaves with DRIP's bound, new model", "#0072b2", ":"),
}


class Point(NamedTuple):
    method: str
    bound: float
    auc: float


class Contest:
    def __init__(self, train: pd.DataFrame, test: pd.DataFrame, private: str, public: str) -> None:
        self.train = train
        self.test = test
        self.private = private
        self.public = public
        self.inputs = train.columns.drop([private, public])
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        numbers = ("passthrough", make_column_selector(dtype_include="number"))
        self.legacy = make_pipeline(
            make_column_transformer(numbers, remainder=one_hot),
            HistGradientBoostingClassifier(random_state=0),
        ).fit(train[self.inputs], self.truth(train, public))

    def truth(self, rows: pd.DataFrame, name: str) -> np.ndarray:
        return (rows[name] == self.train[name].max()).to_numpy()

    def auc(self, scores: np.ndarray) -> float:
        return float(roc_auc_score(self.truth(self.test, self.public), scores))

    def legacy_auc(self, rows: pd.DataFrame) -> float:
        return self.auc(self.legacy.predict_proba(rows[self.inputs])[:, 1])

    def bound(self, codes: Codes) -> float:
        return prove([codes], [Label.of(self.test[self.private])], None, 0).bound


def drip_points(contest: Contest, steps: int | None) -> Iterator[Point]:
    sanitizer = TableSanitizer(
        private=contest.private, public=contest.public, provable=True, steps=steps, random_state=0
    )
    fitting = sanitizer._begin_fit(contest.train)
    method, _ = fitting._first
    assert isinstance(method, ProvableMethod)
    method.people = len(contest.test)  # on whom the bound is computed
    for limit in LIMITS:
        mechanism = fitting.search(limit).mechanism
        bound = contest.bound(codes_of(mechanism, contest.test, seed=0))
        yield Point(
            "drip", bound, contest.legacy_auc(fitting.releasing(mechanism, 0)(contest.test))
        )


def fare_points(contest: Contest, validation_share: float) -> Iterator[Point]:
    label = contest.truth(contest.train, contest.public)
    secret = contest.truth(contest.train, contest.private)
    own = np.random.default_rng(0).random(len(label)) >= validation_share
    ordinals = fare.Ordinals(contest.train.loc[own, contest.inputs], label[own], secret[own])
    rows = ordinals(contest.train)
    test_rows = ordinals(contest.test)
    for gamma in GAMMAS:
        splits = fare.grow(rows[own], label[own], secret[own], gamma=gamma, leaves=max(LEAVES))
        for leaves in {min(count, len(splits) + 1) for count in LEAVES}:
            leaf = fare.leaves_of(rows, splits[: leaves - 1])
            test_leaf = fare.leaves_of(test_rows, splits[: leaves - 1])
            auc = contest.auc((np.bincount(leaf, label) / np.bincount(leaf))[test_leaf])
            variation = fare.certificate(secret[own], leaf[~own], secret[~own], test_leaf)
            # The highest leak that this total variation allows.
            yield Point("fare", 2 * variation - variation**2, auc)
            codes = Codes(np.ones((len(test_leaf), 1)), test_leaf)
            yield Point("fare-our-bound", contest.bound(codes), auc)


def frontier(points: list[Point], method: str) -> list[Point]:
    """Those that no point with a lower bound outdoes."""
    best: list[Point] = []
    for point in sorted(point for point in points if point.method == method):
        if not best or point.auc > best[-1].auc:
            best.append(point)
    return best


def best_within(points: list[Point], bound: float) -> str:
    allowed = [point.auc for point in points if point.bound <= bound]
    return f"{max(allowed):.3f}" if allowed else "-"


def draw(axes: Axes, title: str, points: list[Point], raw: float) -> None:
    for method, (label, colour, line) in METHODS.items():
        best = frontier(points, method)
        bounds = [point.bound for point in best]
        aucs = [point.auc for point in best]
        axes.step(bounds, aucs, "o", where="post", ls=line, ms=3, color=colour, label=label)
    axes.axhline(raw, color="#555555", lw=0.8, label="raw rows")
    axes.set(title=title, xlim=(0, 0.5), ylim=(0.5, 0.95), ylabel="Income AUC (guessing is 0.5)")
    axes.set_xlabel("95% bound on the leak of sex, for every attacker")
    axes.spines[["top", "right"]].set_visible(False)


def main(args: argparse.Namespace) -> None:
    if args.seeds != 1:
        raise DripError("this benchmark has one seed. Leave out --seeds.")
    if args.data is None:
        raise DripError("no data. Give --data a folder with adult/ and acs/, as in docs/proof.md.")
    results = Results("adult, acs")
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    lines = [["Table", "Method", *(f"Bound ≤ {bound}" for bound in SHOWN_BOUNDS), "Raw rows"]]
    for axes, (name, columns) in zip(figure.subplots(1, 2), TABLES.items(), strict=True):
        tables = adult.read(args.data / name, rows=QUICK_ROWS if args.quick else None)
        contest = Contest(*tables, *columns)
        points = list(drip_points(contest, QUICK_STEPS if args.quick else None))
        points += itertools.chain(*(fare_points(contest, share) for share in VALIDATION_SHARES))
        raw = contest.legacy_auc(contest.test)
        draw(axes, {"adult": "Adult", "acs": "ACS"}[name], points, raw)
        for method, (label, _, _) in METHODS.items():
            best = frontier(points, method)
            cells = [best_within(best, bound) for bound in SHOWN_BOUNDS]
            lines.append([axes.get_title(), label, *cells, f"{raw:.3f}"])
            for number, point in enumerate(best, 1):
                results.add(f"{name}-{method}-{number}", {"bound": point.bound, "auc": point.auc})
    axes.legend(loc="lower right")
    heading = "## The best income AUC within a bound on the leak of sex\n\nGuessing is 0.5."
    results.write(args, "provable", f"{heading}\n\n{markdown_table(lines)}")
    save_figure(figure, args, "provable")


if __name__ == "__main__":
    parser = script.Parser(__doc__)
    text = "folder with adult/ and acs/, each with train.csv and test.csv (DRIP_DATA)"
    default = os.environ.get("DRIP_DATA")
    parser.add_argument("--data", type=Path, default=default, metavar="DIR", help=text)
    script.run(main, parser)
