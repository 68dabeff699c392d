"""The embeddings of the closed-environment tables, as training, test and user sets."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from closed.embeddings import Embeddings, find_lfw, load_sets, three_sets
from closed.standin import standin_vectors
from drip_tf.data.people import read_people

_QUICK_VECTORS = 300
_PAPERS_DATA = "the paper's FaceScrub with VGG-Face"


@dataclass(frozen=True)
class Sets:
    """No person is in two of them."""

    train: Embeddings
    test: Embeddings
    users: Embeddings

    @cached_property
    def unseen(self) -> Embeddings:
        """The test and user vectors together."""
        return joined(self.test, self.users)

    def sizes(self) -> dict[str, int]:
        return {name: len(getattr(self, name)["gender"]) for name in ("train", "test", "users")}


class Source:
    """The file that was given, else LFW, else made-up vectors."""

    def __init__(self, given: Path | None) -> None:
        self.path = given or find_lfw()
        self.stem = "closed_tables"
        if given is not None:
            self.name = given.name
            self.about = f"The vectors are those of {given.name}, and not {_PAPERS_DATA}."
        elif self.path is not None:
            self.name = "lfw"
            self.about = f"LFW with dlib's embeddings stands in for {_PAPERS_DATA}."
        else:
            self.name = "stand-in"
            self.stem = "closed_tables_standin"
            self.about = (
                "STAND-IN VECTORS, of no real face: "
                "set DRIP_DATA or give --data for figures that mean something."
            )

    def sets(self, seed: int, *, quick: bool) -> Sets:
        if self.path is None:
            sets = three_sets(standin_vectors(seed=0), seed=seed)
        else:
            sets = load_sets(self.path, seed=seed)
        return Sets(*map(_thinned, sets)) if quick else Sets(*sets)


def joined(first: Embeddings, second: Embeddings) -> Embeddings:
    return {key: np.concatenate([first[key], second[key]]) for key in first}


def people(data: Embeddings) -> np.ndarray:
    return read_people(data["identity"], len(data["identity"]))


def _thinned(data: Embeddings) -> Embeddings:
    """A few hundred vectors, of whole people."""
    rows = np.argsort(people(data), kind="stable")[:_QUICK_VECTORS]
    return {key: values[rows] for key, values in data.items()}
