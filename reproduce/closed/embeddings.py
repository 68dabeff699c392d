"""Face embeddings with identity and gender, split as in the closed-environment paper.

LFW is by Huang, Ramesh, Berg and Learned-Miller (2007), with gender labels by Afifi and Abdelhamed.
It is not shipped.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.data.labels import labels_beside
from drip_tf.data.people import read_people
from drip_tf.data.splits import split_people
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.vectors import open_vectors

Embeddings = dict[str, np.ndarray]
"""The arrays "embedding", "identity" and "gender"."""
Sets = tuple[Embeddings, Embeddings, Embeddings]
"""The training, test and user sets."""

MOST_PER_PERSON = 10  # or a few famous people would supply nearly all genuine pairs
MOST_PER_SET = 4000
_FEWEST_PEOPLE = 10  # of each gender in each set


def find_lfw() -> Path | None:
    """`lfw/` under `DRIP_DATA`, if it is there."""
    root = os.environ.get("DRIP_DATA")
    if not root:
        return None
    folder = Path(root, "lfw")
    return folder if folder.is_dir() else None


def load_embeddings(path: PathLike) -> Embeddings:
    """Rows without a gender are left out."""
    file = open_vectors(path)
    vectors = file.read()
    labels = file.labels(["identity", "gender"])
    (gender,) = labels_beside({"gender": labels["gender"]}, len(vectors), "private")
    if gender.classes is None:
        raise DripError(f'"gender" in {path} must hold classes, such as 0 and 1.')
    return take({"embedding": vectors.astype(np.float32), **labels}, gender.known)


def load_sets(path: PathLike, *, seed: int) -> Sets:
    """The paper's three sets: each balanced, and no two with an identity in common.

    `path` is one `.npz`, or a folder with `all.npz`. If the folder has `train.npz` and `test.npz`,
    their split is kept.
    """
    path = Path(path)
    already_split = (path / "train.npz").exists() and (path / "test.npz").exists()
    if not already_split:
        file = path / "all.npz" if path.is_dir() else path
        return three_sets(load_embeddings(file), seed=seed)
    train = load_embeddings(path / "train.npz")
    rest = load_embeddings(path / "test.npz")
    shared = np.intersect1d(train["identity"], rest["identity"])
    if len(shared):
        raise DripError(
            f"train.npz and test.npz in {path} share {len(shared):,} identities. "
            "Split them by person."
        )
    return _finish(train, rest, np.random.default_rng(seed))


def three_sets(data: Embeddings, *, seed: int) -> Sets:
    """Half of the people to train on, and a quarter each for the test and user sets."""
    generator = np.random.default_rng(seed)
    train, rest = _halves(_capped(data, generator), generator)
    return _finish(train, rest, generator)


def take(data: Embeddings, rows: np.ndarray) -> Embeddings:
    return {name: values[rows] for name, values in data.items()}


def _finish(train: Embeddings, rest: Embeddings, generator: np.random.Generator) -> Sets:
    test, user = _halves(_capped(rest, generator), generator)
    train = _capped(train, generator)
    return _balanced(train, generator), _balanced(test, generator), _balanced(user, generator)


def _gender_numbers(data: Embeddings) -> np.ndarray:
    (gender,) = labels_beside({"gender": data["gender"]}, len(data["embedding"]), "private")
    return gender.values


def _person_numbers(data: Embeddings) -> np.ndarray:
    return read_people(data["identity"], len(data["embedding"]))


def _capped(data: Embeddings, generator: np.random.Generator) -> Embeddings:
    """At most `MOST_PER_PERSON` rows of each person, chosen at random."""
    order = generator.permutation(len(data["identity"]))
    person = _person_numbers(data)[order]
    earlier_rows = pd.Series(person).groupby(person).cumcount()
    return take(data, np.sort(order[earlier_rows < MOST_PER_PERSON]))


def _halves(data: Embeddings, generator: np.random.Generator) -> tuple[Embeddings, Embeddings]:
    gender = _gender_numbers(data)
    person = _person_numbers(data)
    people_per_gender = pd.Series(person).groupby(gender).nunique()
    if people_per_gender.min() < 2 * _FEWEST_PEOPLE:
        raise DripError(
            f"too few people for three sets. Give {5 * _FEWEST_PEOPLE} or more of each gender."
        )
    first = split_people(gender, person, 0.5, generator)
    return take(data, first), take(data, ~first)


def _balanced(data: Embeddings, generator: np.random.Generator) -> Embeddings:
    """Drop whole people from the larger class. Dropping rows would cost it most genuine pairs."""
    gender = _gender_numbers(data)
    person = _person_numbers(data)
    turn_of_person = generator.permutation(person.max() + 1)
    order = np.argsort(turn_of_person[person], kind="stable")
    classes = [order[gender[order] == label] for label in np.unique(gender)]
    smallest = min(len(rows) for rows in classes)
    size = min(smallest, MOST_PER_SET // len(classes))
    kept = np.concatenate([rows[:size] for rows in classes])
    return take(data, generator.permutation(kept))
