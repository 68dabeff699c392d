"""The options that Table II and Fig. 7 share, and the faces that they lead to."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import results
from face_presets import BUDGETS, METHODS
from face_stages import Stages

from drip_tf.auditing.images.audit import FEATURES
from drip_tf.datasets.faces import Faces, split_faces
from drip_tf.datasets.standin_faces import standin_faces
from drip_tf.datasets.utkface import HOW_TO_GET, find_utkface, load_utkface
from drip_tf.errors import DripError

if TYPE_CHECKING:
    from face_experiment import Experiment

STAND_IN = (
    "STAND-IN DATA: these are drawn faces with planted attributes, and say nothing about real ones."
)
_STAND_IN_FACES = 1600


def parser(description: str | None) -> results.Parser:
    parser = results.Parser(description)
    data = parser.add_mutually_exclusive_group()
    data.add_argument(
        "--data", metavar="PATH", help="UTKFace, as a folder or an archive ($DRIP_DATA/utkface)"
    )
    data.add_argument(
        "--standin", action="store_true", help="use the stand-in faces even if UTKFace is there"
    )
    add = parser.add_argument
    add(
        "--preset",
        choices=("cpu", "paper"),
        help="paper with a GPU, else cpu; stand-in faces get a shorter one",
    )
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        metavar="ROW",
        help=f"some of the rows: {' '.join(METHODS)}",
    )
    add(
        "--privacy",
        default="variational",
        metavar="TERM",
        help="DRIP's privacy term: variational, or maxcorr, ...",
    )
    add("--lambda1", type=float, metavar="X", help="λ1 of the DRIP-Var rows (the printed 0.25)")
    add(
        "--features",
        choices=FEATURES,
        help="γ and ResNet-18's first weights (imagenet; with --quick, identity)",
    )
    add(
        "--cache",
        type=Path,
        default=Path(".cache/faces"),
        metavar="DIR",
        help="finished stages (.cache/faces)",
    )
    return parser


@dataclass
class Study:
    """What the options ask for, checked before any training."""

    args: argparse.Namespace

    def __post_init__(self) -> None:
        args = self.args
        path = None if args.standin else find_utkface(args.data)
        self.real = path is not None
        self.rows = [row for row in METHODS if row in (args.methods or METHODS)]
        self.stages = Stages(args.cache)
        self.features = args.features or ("identity" if args.quick else "imagenet")
        self.preset = self._checked_preset()
        most = BUDGETS[self.preset].most_faces
        if path is None:
            self.faces, self.provenance = (
                standin_faces(most or _STAND_IN_FACES),
                f"{STAND_IN} {HOW_TO_GET}",
            )
        else:
            self.faces, census = load_utkface(path)
            self.provenance = f"UTKFace: {census}"
            self.faces = _sample(self.faces, most) if most else self.faces
        print(self.provenance, file=sys.stderr)

    def experiments(self) -> Iterator["Experiment"]:
        from face_experiment import Experiment

        for seed in range(self.args.seeds):
            split = split_faces(self.faces, seed=seed)
            yield Experiment(
                split,
                self.stages,
                self.preset,
                self.features,
                self.args.privacy,
                self.args.lambda1,
                seed,
            )

    def stem(self, name: str) -> str:
        """A run that differs from the standard one never takes its files' names."""
        args = self.args
        changes = {
            self.preset: self.preset == "paper" or (self.preset == "cpu" and not self.real),
            args.privacy: args.privacy != "variational",
            f"lambda{args.lambda1 or 0:g}": args.lambda1 is not None,
            "identity": self.features == "identity" and not args.quick,
            "partial": len(self.rows) < len(METHODS),
            "standin": not self.real,
        }
        return "_".join([name, *(word for word, changed in changes.items() if changed)])

    def _checked_preset(self) -> str:
        from drip_tf.backend import tf
        from drip_tf.networks.resnet import imagenet_weights
        from drip_tf.objectives.choice import PRIVACY_TERMS

        args = self.args
        if args.privacy not in PRIVACY_TERMS:
            raise DripError(
                f'unknown privacy term "{args.privacy}". Choose from {", ".join(PRIVACY_TERMS)}.'
            )
        if args.lambda1 is not None and not 0 <= args.lambda1 < np.inf:
            raise DripError(f"--lambda1 must be 0 or more, not {args.lambda1}.")
        if self.features == "imagenet":
            imagenet_weights()
        usual = (
            "standin"
            if not self.real
            else "paper"
            if tf.config.list_physical_devices("GPU")
            else "cpu"
        )
        return "quick" if args.quick else args.preset or usual


def _sample(faces: Faces, count: int) -> Faces:
    cells = 2 * faces.elder + faces.gender
    return faces.take(
        np.concatenate([np.flatnonzero(cells == cell)[: count // 4] for cell in range(4)])
    )
