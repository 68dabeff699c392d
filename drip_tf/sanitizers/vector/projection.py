"""Method "projection": f(x) = Px, by removing one linear SVM's direction after another (eq. 15)."""

import hashlib
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.linalg import orth
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import recall_score

from drip_tf.auditing.closed.algorithms import paper_algorithm
from drip_tf.data.dataset import Dataset
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, private_folder
from drip_tf.io.model_file import read_model, write_model
from drip_tf.progress import progress
from drip_tf.sanitizers.arrays import Draws
from drip_tf.sanitizers.vector.task import classes_of, split_in_two

STOP_ABOVE_GUESSING = 0.1  # of the way from guessing to certainty: the paper's 55% for two classes
_VALIDATION_SHARE = 0.25
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Projection:
    removed: np.ndarray  # (directions, d): an orthonormal basis of P's kernel, in the order found

    @property
    def rank(self) -> int:
        return self.removed.shape[1] - len(self.removed)

    def fits(self, width: int) -> bool:
        """Whether the weights have the shapes for vectors of this width."""
        return self.removed.shape[1:] == (width,)

    def guess(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, 1): the first SVM's margin, but for its offset."""
        return vectors @ self.removed[:1].T

    def release(self, vectors: np.ndarray, draws: Draws) -> np.ndarray:
        return self.apply(vectors.astype(np.float64))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - vectors @ self.removed.T @ self.removed


def fit_projection(
    data: Dataset,
    *,
    rank: int | None,
    seed: int,
    checkpoint: PathLike | None = None,
    label: str | None = None,
) -> Projection:
    """Go on until an SVM gets at most 55% right, or, with `rank`, until P has that rank.

    The paper reads that accuracy off its test set. Here a first pass finds the rank, with a quarter
    of the training people in that role, and a second pass goes down to it on all of them.
    `checkpoint` is a folder, in which every round is kept.
    """
    if rank is None:
        generator = np.random.default_rng(seed)
        parts = split_in_two(data, _VALIDATION_SHARE, generator)
        if parts is None:  # the people are too few, so each vector counts as one
            by_row = replace(data, people=np.arange(len(data)))
            held, rest = map(data.take, by_row.split([_VALIDATION_SHARE], generator))
            parts = rest, held
        train, validation = parts
        found = _peel(train, validation, 1, seed, checkpoint, label)
        # On few people the first SVM can fail by luck. The release must not be raw even then.
        rank = min(found.rank, data.records.shape[1] - 1)
    return _peel(data, None, rank, seed, checkpoint, label)


def _peel(
    train: Dataset,
    validation: Dataset | None,
    rank: int,
    seed: int,
    checkpoint: PathLike | None,
    label: str | None,
) -> Projection:
    """The appendix's four steps, down to `rank` or until the SVM fails on `validation`."""
    # The paper's grid for C suits vectors of about unit length.
    length = np.median(np.linalg.norm(train.records, axis=1))
    scale = 10.0 ** np.round(np.log10(length))
    guess = 1 / len(train.private[0].counts())
    harmless = guess + STOP_ABOVE_GUESSING * (1 - guess)
    width = train.records.shape[1]
    path = None if checkpoint is None else _checkpoint_file(checkpoint, train, rank, seed)
    projection = _resume(path) or Projection(np.empty((0, width)))
    with progress(label, max(width - rank, 1), done=len(projection.removed)) as advance:
        while projection.rank > rank:
            svm = paper_algorithm("svm", seed=seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm.fit(projection.apply(train.records) / scale, classes_of(train))
            if validation is not None:
                named = svm.predict(projection.apply(validation.records) / scale)
                if recall_score(classes_of(validation), named, average="macro") <= harmless:
                    break
            # The weights lie in P's range up to rounding, which must not build up over the rounds.
            weights = projection.apply(projection.apply(svm.best_estimator_.coef_))
            directions = orth(weights.T, rcond=_ROUNDING).T
            found = directions[: projection.rank - rank]
            overlap = np.abs(found @ projection.removed.T).max(initial=0)
            if not len(found) or overlap > _ROUNDING:
                break  # the training vectors span no further direction
            projection = Projection(np.vstack([projection.removed, found]))
            if path is not None:
                write_model(path, {"kind": "checkpoint"}, {"removed": projection.removed})
            advance(len(found))
    return projection


def _checkpoint_file(folder: PathLike, data: Dataset, rank: int, seed: int) -> Path:
    """The name holds a hash of the data and settings, so that no other run resumes from it."""
    digest = hashlib.sha256(repr((rank, seed, data.records.shape)).encode())
    for array in (data.records, classes_of(data), data.people):
        digest.update(np.ascontiguousarray(array).data)
    return private_folder(folder) / f"projection-{digest.hexdigest()[:16]}.checkpoint"


def _resume(path: Path | None) -> Projection | None:
    if path is None or not path.exists():
        return None
    try:
        return Projection(read_model(path)[1]["removed"])
    except (DripError, KeyError):
        notice(f"the checkpoint {path} is damaged. Training starts anew.")
        return None
