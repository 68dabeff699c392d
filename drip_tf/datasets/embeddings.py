"""Face embeddings with identity and gender, split as in the closed-environment paper.

LFW is by Huang, Ramesh, Berg and Learned-Miller (2007), with gender labels by Afifi and Abdelhamed. It is not shipped.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.vectors import read_vectors
from drip_tf.records.people import read_labels, read_people
from drip_tf.records.splits import split_people

Embeddings = dict[str, np.ndarray]
"""The arrays "embedding", "identity" and "gender"."""

MOST_PER_PERSON = 10  # or a few famous people would supply nearly all genuine pairs
MOST_PER_SET = 4000
_FEWEST_PEOPLE = 10


def find_lfw() -> Path | None:
    """`lfw/` under `DRIP_DATA`, if it is there."""
    root = os.environ.get("DRIP_DATA")
    return Path(root, "lfw") if root and Path(root, "lfw").is_dir() else None


def load_embeddings(path: PathLike) -> Embeddings:
    """Rows without a gender are left out."""
    vectors, labels = read_vectors(path, labels=["identity", "gender"])
    (gender,) = read_labels({"gender": labels["gender"]}, len(vectors), "private")
    if gender.classes is None:
        raise DripError(f'"gender" in {path} must hold classes, such as 0 and 1.')
    return take({"embedding": vectors.astype(np.float32), **labels}, gender.known)


def load_sets(path: PathLike, *, seed: int) -> tuple[Embeddings, Embeddings, Embeddings]:
    """The paper's training, test and user sets: each balanced, and no two with an identity in common.

    `path` is one `.npz`, or a folder with `all.npz`, or with `train.npz` and `test.npz`, whose split is then kept.
    """
    path = Path(path)
    if not ((path / "train.npz").exists() and (path / "test.npz").exists()):
        return three_sets(load_embeddings(path / "all.npz" if path.is_dir() else path), seed=seed)
    train, rest = load_embeddings(path / "train.npz"), load_embeddings(path / "test.npz")
    if shared := len(np.intersect1d(train["identity"], rest["identity"])):
        raise DripError(
            f"train.npz and test.npz in {path} share {shared:,} identities. Split them by person."
        )
    return _finish(train, rest, np.random.default_rng(seed))


def three_sets(data: Embeddings, *, seed: int) -> tuple[Embeddings, Embeddings, Embeddings]:
    """Half of the people to train on, and a quarter each for the test and user sets."""
    generator = np.random.default_rng(seed)
    return _finish(*_halves(_capped(data, generator), generator), generator)


def take(data: Embeddings, rows: np.ndarray) -> Embeddings:
    return {name: values[rows] for name, values in data.items()}


def _finish(
    train: Embeddings, rest: Embeddings, generator: np.random.Generator
) -> tuple[Embeddings, Embeddings, Embeddings]:
    test, user = _halves(_capped(rest, generator), generator)
    return (
        _balanced(_capped(train, generator), generator),
        _balanced(test, generator),
        _balanced(user, generator),
    )


def _numbered(data: Embeddings) -> tuple[np.ndarray, np.ndarray]:
    rows = len(data["embedding"])
    return read_labels({"gender": data["gender"]}, rows, "private")[0].values, read_people(
        data["identity"], rows
    )


def _capped(data: Embeddings, generator: np.random.Generator) -> Embeddings:
    order = generator.permutation(len(data["identity"]))
    person = _numbered(data)[1][order]
    return take(
        data, np.sort(order[pd.Series(person).groupby(person).cumcount() < MOST_PER_PERSON])
    )


def _halves(data: Embeddings, generator: np.random.Generator) -> tuple[Embeddings, Embeddings]:
    gender, person = _numbered(data)
    if pd.Series(person).groupby(gender).nunique().min() < 2 * _FEWEST_PEOPLE:
        raise DripError(
            f"too few people for three sets. Give {5 * _FEWEST_PEOPLE} or more of each gender."
        )
    first = split_people(gender, person, 0.5, generator)
    return take(data, first), take(data, ~first)


def _balanced(data: Embeddings, generator: np.random.Generator) -> Embeddings:
    """Drop whole people from the larger class. Dropping single rows would cost it most of its genuine pairs."""
    gender, person = _numbered(data)
    order = np.argsort(generator.permutation(person.max() + 1)[person], kind="stable")
    members = [order[gender[order] == label] for label in np.unique(gender)]
    size = min(*map(len, members), MOST_PER_SET // len(members))
    return take(data, generator.permutation(np.concatenate([rows[:size] for rows in members])))
