"""Stages of an experiment, each kept on disk under a hash of its settings and its data."""

import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.model_file import read_model, write_model

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]
Compute = Callable[[Path], tuple[Facts, Arrays]]
VERSION = 2  # raise it when a stage's code changes what the stage computes


@dataclass(frozen=True)
class Stage:
    key: str
    facts: Facts
    arrays: Arrays


class Stages:
    """`seconds` holds, for each stage used so far, the processor time that computing it took."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DripError(
                f"cannot create {folder}: {error.strerror}. Choose another --cache."
            ) from error

    def has(self, settings: object) -> bool:
        return self._path(settings).exists()

    def run(self, label: str | None, settings: object, compute: Compute) -> Stage:
        """Read the stage, or compute and keep it.

        `compute` gets a folder for its checkpoints, which outlives a kill.
        """
        path = self._path(settings)
        key = path.stem
        try:
            facts, arrays = read_model(path)
        except DripError:
            if label is not None:
                print(label, file=sys.stderr, flush=True)
            checkpoints = self.folder / key
            began = time.process_time()
            facts, arrays = compute(checkpoints)
            facts = {**facts, "label": label, "seconds": round(time.process_time() - began, 1)}
            write_model(path, facts, arrays)
            shutil.rmtree(checkpoints, ignore_errors=True)
        self.seconds[key] = facts["seconds"]
        return Stage(key, facts, arrays)

    def _path(self, settings: object) -> Path:
        described = json.dumps([VERSION, settings], sort_keys=True, default=vars)
        return self.folder / f"{hashlib.sha256(described.encode()).hexdigest()[:20]}.stage"


def arrays_of(weights: Sequence[np.ndarray], group: str = "weights") -> Arrays:
    """A model's weights, as a stage stores them."""
    return {f"{group}/{index}": array for index, array in enumerate(weights)}


def weights_of(arrays: Arrays, group: str = "weights") -> list[np.ndarray]:
    count = sum(name.startswith(f"{group}/") for name in arrays)
    return [arrays[f"{group}/{index}"] for index in range(count)]
