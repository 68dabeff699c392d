"""Tables I to III of "Learning to Succeed while Teaching to Fail", with DRIP's own sanitizer.

The data is --data, else lfw/ under $DRIP_DATA, else made-up vectors that are labelled as such.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from closed import scoring
from closed.data import Sets, Source
from closed.plots import rank_figure, roc_figure
from closed.ranks import rank_curves
from closed.report import HEADLINE, NAMES, PAPER, report
from common import script
from common.results import Results, Scores, save_figure

from drip_tf import ClosedEnvironment, VectorSanitizer

Algorithms = tuple[str, ...]
SVM: Algorithms = ("svm",)
SVM_AND_FOREST: Algorithms = ("svm", "forest")


class Row(NamedTuple):
    method: str | None
    algorithms: Algorithms  # the classifiers that its environment declares


ROWS = {
    "baseline": Row(None, SVM_AND_FOREST),
    "projection": Row("projection", SVM),
    "mmd": Row("mmd", SVM_AND_FOREST),
    "drip-tuned": Row("drip", SVM_AND_FOREST),
}


def environment(sets: Sets, algorithms: Algorithms, seed: int) -> ClosedEnvironment:
    return ClosedEnvironment(
        sets.train, private="gender", groups="identity", algorithms=algorithms, random_state=seed
    )


def fitted(method: str | None, sets: Sets, seed: int) -> tuple[scoring.Sanitize, Scores]:
    """The method's release, and its rank if it has one."""
    if method is None:
        return np.copy, {}
    train = sets.train
    sanitizer = VectorSanitizer(
        method=method, rank="auto" if method == "drip" else None, random_state=seed
    )
    sanitizer.fit(
        train["embedding"], private=train["gender"], groups=train["identity"], audit=False
    )
    sanitizer.accept_leak(1)  # the attackers never see the vectors' order, so it needs no check
    rank: Scores = {} if sanitizer.rank_ is None else {"rank": sanitizer.rank_}
    return partial(sanitizer.transform, seed=seed), rank


def main(args: argparse.Namespace) -> None:
    source = Source(args.data)
    results = Results(source.name, PAPER, names=NAMES)
    roc_curves = {}
    for seed in range(1 if args.quick else args.seeds):
        sets = source.sets(seed, quick=args.quick)
        unseen = sets.unseen
        environments = {each: environment(sets, each, seed) for each in (SVM, SVM_AND_FOREST)}
        for name, row in ROWS.items():
            sanitize, rank = fitted(row.method, sets, seed)
            release = sanitize(unseen["embedding"])
            results.add(name, scoring.closed_scores(environments[row.algorithms], sanitize, sets))
            if args.quick:  # a whole audit takes longer than a smoke run may
                results.add(name, {"leak": scoring.brief_leak(sanitize, sets)})
            else:
                results.add(name, scoring.attack_scores(sanitize, release, sets, seed))
            results.add(name, scoring.verification_scores(release, unseen) | rank)
            results.print_row(name, HEADLINE)
            if seed == 0:
                roc_curves[name] = scoring.roc(release, unseen)
        if seed == 0:
            ranks = rank_curves(environments[SVM], sets, points=3 if args.quick else 9)

    save_figure(roc_figure(roc_curves, source.about), args, source.stem)
    save_figure(rank_figure(ranks, source.about), args, f"{source.stem}_rank")
    text = report(results, source.about, sets)
    extra = {"threat_model": "informed", "sizes": sets.sizes(), "rank_curves": ranks}
    results.write(args, source.stem, text, **extra)


if __name__ == "__main__":
    parser = script.Parser(__doc__, seeds=3)
    parser.add_argument(
        "--data", type=Path, metavar="FILE.npz", help='arrays "embedding", "identity" and "gender"'
    )
    script.run(main, parser)
