"""The file that a run resumes from, and the fingerprint that ties it to one run."""

import hashlib
import inspect
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.errors import DripError, notice
from drip_tf.game import Game
from drip_tf.io.atomic import PathLike, atomic_file, private_folder
from drip_tf.io.model_file import read_model, write_model
from drip_tf.objectives.base import Term
from drip_tf.training.loops import Data

History = dict[str, list[float]]
State = list[np.ndarray]
SECONDS_BETWEEN_CHECKPOINTS = 20.0


class Checkpoint:
    """The state and the history of the run with this `fingerprint`, kept at `path`."""

    def __init__(self, path: PathLike, fingerprint: str) -> None:
        self.path = Path(path)
        self.fingerprint = fingerprint
        self._written_at = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._written_at > SECONDS_BETWEEN_CHECKPOINTS

    def read(self) -> tuple[State, History] | None:
        """What this run last wrote, if anything."""
        if not self.path.exists():
            return None
        try:
            manifest, arrays = read_model(self.path)
        except DripError:
            manifest, arrays = {}, {}
        if manifest.get("fingerprint") != self.fingerprint:
            notice(
                f"the checkpoint {self.path} is damaged, or is of other data or settings. "
                "Training starts anew."
            )
            return None
        state = [arrays[str(position)] for position in range(len(arrays))]
        return state, manifest["history"]

    def write(self, state: State, history: History) -> None:
        manifest = {"kind": "checkpoint", "fingerprint": self.fingerprint, "history": history}
        arrays = {str(position): values for position, values in enumerate(state)}
        # The state holds adversaries that were trained on the secret, so it is the owner's alone.
        private_folder(self.path.parent)
        with atomic_file(self.path, private=True) as partial:
            write_model(partial, manifest, arrays)
        self._written_at = time.monotonic()


def fingerprint(game: Game, start: State, data: Data, schedule: list[int]) -> str:
    """Tell runs apart by data, settings and starting state, but not by the version of Keras.

    Stored checkpoints hold this hash, so what goes into it, and in which order, must not change.
    """
    digest = hashlib.sha256()
    columns = [data[name] for name in sorted(data)]
    for array in [*columns, *start, game.lambda1, game.lambda2]:
        digest.update(np.ascontiguousarray(array).tobytes())
    optimizers = [game.optimizer, *game.player_optimizers.values()]
    settings = [
        schedule,
        [game.seed, game.ramp_steps, game.adversary_steps, game.players_first],
        [_optimizer_settings(optimizer) for optimizer in optimizers],
        [_term_settings(term) for term in game.terms],
    ]
    digest.update(json.dumps(settings, sort_keys=True, default=str).encode())
    return digest.hexdigest()


def _optimizer_settings(optimizer: keras.optimizers.Optimizer) -> list[Any]:
    rate = f"{float(optimizer.learning_rate):.4g}"
    return [type(optimizer).__name__, rate, getattr(optimizer, "beta_1", None)]


def _term_settings(term: Term) -> dict[str, Any]:
    """The numbers and words among a term's arguments. Its networks are in the state."""
    names = ["name", "weight", *inspect.signature(type(term).__init__).parameters]
    arguments = {name: getattr(term, name, None) for name in names}
    return {name: value for name, value in arguments.items() if np.isscalar(value)}
