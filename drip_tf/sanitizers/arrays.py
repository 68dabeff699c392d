"""What releases of vectors and of images share: whom their noise follows, and their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.data.hashing import mix
from drip_tf.data.people import person_names
from drip_tf.errors import DripError
from drip_tf.sanitizers.keys import CopyCounter, record_names
from drip_tf.sanitizers.order import OrderSample
from drip_tf.sanitizers.series import SeriesSample


def people_named(groups: Any, count: int) -> np.ndarray | None:
    """Each record's person in one spelling, and "" where nobody is named."""
    if groups is None:
        return None
    if np.shape(groups) != (count,):
        raise DripError(
            f"groups has the shape {np.shape(groups)}. "
            f"Give one identity for each of the {count:,} records."
        )
    return person_names(pd.Series(groups))


def content_of(records: np.ndarray) -> np.ndarray:
    """64 bits for each record, whatever type holds its values. Keyed releases rest on them."""
    width = int(np.prod(records.shape[1:]))
    # Adding zero turns −0 into 0.
    values = np.add(records.reshape(len(records), width), 0, dtype="float32", casting="unsafe")
    return mix(np.einsum("ij,j->i", values.view("uint32"), _multipliers(width)))


@lru_cache(maxsize=4)
def _multipliers(width: int) -> np.ndarray:
    return mix(np.arange(1, width + 1, dtype="uint64")) | np.uint64(1)


@dataclass(frozen=True, repr=False)
class Draws:
    """The noise of one chunk of records, as values strictly between 0 and 1."""

    key: bytes | None
    seed: int | None
    offset: int  # the first record's position
    content: np.ndarray
    people: np.ndarray | None
    names: Sequence[bytes] | None  # what each record's noise follows, unless that is its position

    def uniform(self, width: int) -> np.ndarray:
        """(records, width), and the same for all records of one person."""
        if self.names is None:
            return noise.uniform(len(self.content), width, seed=self.seed, offset=self.offset)
        if self.people is None:
            return noise.keyed_uniform(self._key, self.names, width)
        place, names = pd.factorize(np.array(self.names, dtype=object))
        return noise.keyed_uniform(self._key, names, width)[place]

    def own_uniform(self, width: int) -> np.ndarray:
        """Further noise, which differs between the different records of a named person."""
        assert self.names is not None
        if self.key is None:
            return noise.uniform(len(self.content), width, seed=self.seed, offset=self.offset)
        # No other name starts with this byte.
        contents = [b"\xfe" + content.to_bytes(8) for content in self.content.tolist()]
        return noise.keyed_uniform(self.key, list(map(bytes.__add__, contents, self.names)), width)

    @property
    def _key(self) -> bytes:
        return self.key or noise.key_from(self.seed or 0)


class ArrayNoise:
    """The noise of one release. Call it with each chunk in turn.

    Under a `key`, noise follows the person, or else the record's content. Under a `seed` it follows
    the person, or else the position, which is `offset` for the first record.
    """

    def __init__(self, key: bytes | None, seed: int | None, offset: int = 0) -> None:
        assert (key is None) != (seed is None)
        self._key = key
        self._seed = seed
        self._position = offset
        self._copies = CopyCounter()

    def __call__(self, records: np.ndarray, people: np.ndarray | None = None) -> Draws:
        """`people` are those of `people_named`."""
        start = self._position
        self._position += len(records)
        content = content_of(records)
        names = None
        if self._key is not None:
            names = record_names(people, content, self._copies)
        elif people is not None:
            positions = np.arange(start, self._position, dtype="uint64")
            names = record_names(people, positions, CopyCounter())
        return Draws(self._key, self._seed, start, content, people, names)


class ArraySamples:
    """Bounded samples of one release, by which to judge its order and its people's series."""

    def __init__(self, private: Sequence[str]) -> None:
        self.order = OrderSample(private=tuple(private))
        self.series = SeriesSample()
        self._private = private

    def add(
        self, draws: Draws, guesses: np.ndarray, secrets: Mapping[str, Any] | None = None
    ) -> None:
        """`guesses` are the model's, (records, any), and `secrets` those that came with them."""
        person = draws.content
        if draws.people is not None:
            named = draws.people != ""
            person = np.where(named, pd.util.hash_array(draws.people), person)
            self.series += SeriesSample.of(person[named], draws.content[named])
        position = draws.offset + np.arange(len(person))
        rows = OrderSample.choose(position)
        known = {name: pd.Series(np.asarray(own)[rows]) for name, own in (secrets or {}).items()}
        self.order += OrderSample.of(
            position[rows], person[rows], known, guesses[rows], self._private
        )
