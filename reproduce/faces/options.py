"""The options that the face experiments share, and the faces that they lead to."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from common.script import Parser
from common.stages import Stages

from drip_tf.auditing.images.kind import FEATURES
from drip_tf.errors import DripError
from faces.data import Faces, split_faces
from faces.presets import ABLATION, BUDGETS, METHODS, Budget
from faces.standin import standin_faces
from faces.utkface import HOW_TO_GET, find_utkface, load_utkface

if TYPE_CHECKING:
    from faces.experiment import Experiment

STAND_IN = (
    "STAND-IN DATA: these are drawn faces with planted attributes, and say nothing about real ones."
)
_STAND_IN_FACES = 1600


def parser(description: str | None, *, with_rows: bool = True) -> Parser:
    parser = Parser(description)
    data = parser.add_mutually_exclusive_group()
    data.add_argument(
        "--data", metavar="PATH", help="UTKFace, as a folder or an archive ($DRIP_DATA/utkface)"
    )
    data.add_argument(
        "--standin", action="store_true", help="use the stand-in faces even if UTKFace is there"
    )
    add = parser.add_argument
    add("--preset", choices=("cpu", "paper"), help="a quarter of Table I's width, or all of it")
    add(
        "--privacy",
        default="variational",
        metavar="TERM",
        help="DRIP's privacy term: variational, or maxcorr, ...",
    )
    add(
        "--features",
        choices=FEATURES,
        help="γ and ResNet-18's first weights (imagenet; with --quick, identity)",
    )
    parser.add_cache("faces")
    parser.set_defaults(methods=None, lambda1=None, ablation=False)
    if with_rows:
        _add_row_options(parser)
    return parser


def _add_row_options(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        metavar="ROW",
        help=f"some of the rows: {' '.join(METHODS)}",
    )
    add("--lambda1", type=float, metavar="X", help="one λ1 for the DRIP-Var rows, with no tuning")
    add("--ablation", action="store_true", help="also vary DRIP-Var's departures and regulariser")


class Study:
    """What the options ask for, checked before any training."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        path = None if args.standin else find_utkface(args.data)
        self.real = path is not None
        self.dataset = "utkface" if self.real else "stand-in faces"
        self.warning = "" if self.real else STAND_IN
        self.rows = [row for row in METHODS if row in (args.methods or METHODS)]
        self.ablation_rows = list(ABLATION) if args.ablation else []
        self.stages = Stages(args.cache)
        self.features = args.features or ("identity" if args.quick else "imagenet")
        self._check_options()
        self.preset = self._preset()
        self.budget = BUDGETS[self.preset]
        self.faces, self.provenance = _load(path, self.budget)
        print(self.provenance, file=sys.stderr)

    def experiments(self) -> Iterator["Experiment"]:
        from faces.experiment import Experiment

        for seed in range(self.args.seeds):
            yield Experiment(
                split=split_faces(self.faces, seed=seed),
                stages=self.stages,
                budget=self.budget,
                features=self.features,
                privacy=self.args.privacy,
                lambda1=self.args.lambda1,
                seed=seed,
            )

    def stem(self, name: str) -> str:
        """A run that differs from the standard one never takes its files' names."""
        args = self.args
        words = [name]
        if self.preset == "paper" or (self.preset == "cpu" and not self.real):
            words.append(self.preset)
        if args.privacy != "variational":
            words.append(args.privacy)
        if args.lambda1 is not None:
            words.append(f"lambda{args.lambda1:g}")
        if self.features == "identity" and not args.quick:
            words.append("identity")
        if len(self.rows) < len(METHODS):
            words.append("partial")
        if not self.real:
            words.append("standin")
        return "_".join(words)

    def _check_options(self) -> None:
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
            imagenet_weights()  # so that a failed download costs no training

    def _preset(self) -> str:
        if self.args.quick:
            return "quick"
        if self.args.preset:
            return self.args.preset
        if not self.real:
            return "standin"
        return "paper" if _has_gpu() else "cpu"


def _has_gpu() -> bool:
    from drip_tf import backend  # loads TensorFlow, which --help and a wrong argument do without

    return backend.has_gpu()


def _load(path: Path | None, budget: Budget) -> tuple[Faces, str]:
    """The faces, and a sentence on where they come from."""
    most = budget.most_faces
    if path is None:
        faces = standin_faces(most or _STAND_IN_FACES, side=budget.stand_in_side)
        return faces, f"{STAND_IN} {HOW_TO_GET}"
    faces, census = load_utkface(path)
    if most:
        faces = faces.take(first_of_each_kind(faces, most // 4))
    return faces, f"UTKFace: {census}"


def first_of_each_kind(faces: Faces, count: int) -> np.ndarray:
    """The positions of the first `count` faces in each of the four age × gender cells."""
    cells = 2 * faces.elder + faces.gender
    return np.concatenate([np.flatnonzero(cells == cell)[:count] for cell in range(4)])
