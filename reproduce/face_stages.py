"""Stages of the face experiments, each kept on disk under a hash of its settings and its data."""

import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.model_file import read_model, write_model

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]
VERSION = 1  # raise it when a stage's code changes what the stage computes


@dataclass(frozen=True)
class Stage:
    key: str
    facts: Facts
    arrays: Arrays


@dataclass
class Stages:
    """`seconds` holds the time that each stage used so far took when it was computed."""

    folder: Path

    def __post_init__(self) -> None:
        self.seconds: dict[str, float] = {}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DripError(
                f"cannot create {self.folder}: {error.strerror}. Choose another --cache."
            ) from error

    def run(
        self, label: str, settings: Any, compute: Callable[[Path], tuple[Facts, Arrays]]
    ) -> Stage:
        """`compute` gets a folder for its checkpoints, which outlives a kill and is removed once the stage is kept."""
        described = json.dumps([VERSION, settings], sort_keys=True, default=vars)
        key = hashlib.sha256(described.encode()).hexdigest()[:20]
        path = self.folder / f"{key}.stage"
        try:
            facts, arrays = read_model(path)
        except DripError:
            print(label, file=sys.stderr, flush=True)
            began = time.monotonic()
            facts, arrays = compute(self.folder / key)
            facts = {**facts, "label": label, "seconds": round(time.monotonic() - began, 1)}
            write_model(path, facts, arrays)
            shutil.rmtree(self.folder / key, ignore_errors=True)
        self.seconds[key] = facts["seconds"]
        return Stage(key, facts, arrays)
