"""`VectorSanitizer` against LEACE and plain noise, on embeddings with a task.

Each set is a folder with fit.npz, attack.npz and test.npz, which share no person. A file has the
arrays embedding, private, task and person. Methods and the service, a logistic regression, learn
from fit.npz. The informed attacker holds attack.npz too, and all are scored on test.npz.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from leace import fit_leace
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from drip_tf import DripError, VectorSanitizer, audit

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reproduce"))
from common import script
from common.results import Results, Scores, save_figure

SETS = {"reviews": "Drug reviews: hide the condition", "speech": "Voices: hide gender"}
NOISES = (3, 10)  # times the vectors' own spread
QUICK_ROWS = 400
COLUMNS = {
    "leak": "Informed leak ↓",
    "service_auc": "Service's AUC ↑",
    "cosine": "Centred cosine ↑",
}
METHODS = {
    "raw": ("Raw vectors", "s", "#555555"),
    "leace": ("LEACE (our implementation)", "D", "#0072b2"),
    f"noise-{NOISES[0]}": (f"Noise of {NOISES[0]}× the spread", "^", "#009e73"),
    f"noise-{NOISES[1]}": (f"Noise of {NOISES[1]}× the spread", "v", "#009e73"),
    "drip": ("DRIP, with its defaults", "o", "#d55e00"),
}
NAMES = {f"{own}-{row}": f"{own}: {entry[0]}" for own in SETS for row, entry in METHODS.items()}


class Contest:
    def __init__(self, folder: Path, rows: int | None) -> None:
        self.fit, attack, self.test = (
            {name: array[:rows] for name, array in np.load(folder / f"{part}.npz").items()}
            for part in ("fit", "attack", "test")
        )
        labelled = ("embedding", "private", "person")
        self.known = tuple(np.concatenate([self.fit[name], attack[name]]) for name in labelled)
        self.vectors = self.fit["embedding"].astype(float)
        self.spread = self.vectors.std(axis=0).mean()
        strength = 1 / (self.vectors.shape[1] * self.spread**2)
        self.service = LogisticRegression(C=strength, max_iter=1000)
        self.service.fit(self.vectors, self.fit["task"])

    def rows(self, seed: int) -> Iterator[tuple[str, Scores]]:
        raw = self.test["embedding"]
        erase = fit_leace(self.vectors, self.fit["private"])
        yield from self._scored("leace", erase, erase(raw))
        for times in NOISES:
            blur = noise_of(times * self.spread, seed)
            yield from self._scored(f"noise-{times}", blur, blur(raw))
        labels = {"private": "private", "public": "task", "groups": "person"}
        sanitizer = VectorSanitizer(legacy=self.service, random_state=seed)
        sanitizer.fit(self.fit["embedding"], **{role: self.fit[of] for role, of in labels.items()})
        release = sanitizer.transform(raw, seed=seed, groups=self.test["person"])
        yield from self._scored("drip", sanitizer, release)

    def _scored(self, row: str, method: Any, release: np.ndarray) -> Iterator[tuple[str, Scores]]:
        """The method's scores. The first one brings those of the raw vectors."""
        raw = self.test["embedding"]
        labels = {"private": self.test["private"], "groups": self.test["person"]}
        report = audit(raw, release, kind="vector", sanitizer=method, train=self.known, **labels)
        if row == "leace":
            leak = report.to_dict()["leak_if_dropped"]
            yield "raw", {"leak": leak, "service_auc": self._auc(raw), "cosine": 1}
        cosine = report.fidelity["centred_cosine"]
        yield row, {"leak": report.leak, "service_auc": self._auc(release), "cosine": cosine}

    def _auc(self, vectors: np.ndarray) -> float:
        return roc_auc_score(self.test["task"], self.service.decision_function(vectors))


def noise_of(deviation: float, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    generator = np.random.default_rng(seed)
    return lambda vectors: vectors + generator.normal(0, deviation, vectors.shape)


def draw(axes: Axes, table: Results, name: str) -> None:
    for row, (label, marker, colour) in METHODS.items():
        point = [table.cell(f"{name}-{row}", metric).mean for metric in ("leak", "service_auc")]
        axes.plot(*point, marker, color=colour, label=label, clip_on=False)
    axes.set(title=SETS[name], xlim=(0, 1), ylabel="The service's AUC (guessing is 0.5)")
    axes.set(xlabel="Leak to the informed attacker (guessing is 0)", ylim=(0.5, None))
    axes.spines[["top", "right"]].set_visible(False)


def main(args: argparse.Namespace) -> None:
    if args.data is None or not all((args.data / name).is_dir() for name in SETS):
        raise DripError("no embeddings. Give --data a folder with reviews/ and speech/.")
    table = Results(", ".join(SETS), names=NAMES)
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), SETS, strict=True):
        contest = Contest(args.data / name, QUICK_ROWS if args.quick else None)
        for seed in range(args.seeds):
            for row, scores in contest.rows(seed):
                table.add(f"{name}-{row}", scores)
                table.print_row(f"{name}-{row}", COLUMNS)
        draw(axes, table, name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    heading = "## Embeddings with a task\n\nGuessing is a leak of 0, and an AUC of 0.5."
    table.write(args, "peers_embeddings", f"{heading}\n\n{table.table(COLUMNS)}")
    save_figure(figure, args, "peers_embeddings")


if __name__ == "__main__":
    parser = script.Parser(__doc__)
    root = os.environ.get("DRIP_DATA")
    text = "folder with reviews/ and speech/ (DRIP_DATA/embeddings)"
    default = Path(root, "embeddings") if root else None
    parser.add_argument("--data", type=Path, default=default, metavar="DIR", help=text)
    script.run(main, parser)
