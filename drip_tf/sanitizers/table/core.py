"""What the chain, the game and the provable method each put at the heart of a mechanism."""

from typing import ClassVar, Protocol, Self

import numpy as np

from drip_tf.sanitizers.table.levels.schema import Levels, Schema


class Core(Protocol):
    """The part of a mechanism that hides the secret. It turns levels into released levels."""

    name: ClassVar[str]  # in a model file

    @property
    def noise_width(self) -> int:
        """How many uniform values `choose` takes for each row."""

    def choose(self, rows: Levels, uniform: np.ndarray) -> np.ndarray:
        """f(x, noise): the released levels, (rows, inputs)."""

    def guess(self, rows: Levels) -> np.ndarray:
        """(rows, guesses): what the raw rows tell of the secrets, if the core knows that."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a model file needs to hold of it."""

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: dict[str, np.ndarray]) -> Self:
        """Raise a ValueError if the arrays do not belong to the schema, as in a damaged file."""
