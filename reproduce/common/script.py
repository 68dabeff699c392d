"""The options that every script has, and the way it starts and fails."""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from drip_tf.errors import DripError
from drip_tf.io.atomic import check_output

FIGURES = Path(__file__).resolve().parents[2] / "figures"
REFERENCE_MACHINE = "an AMD EPYC"


class Parser(argparse.ArgumentParser):
    """Has --out, --quick and --seeds, and reports a wrong argument in one line."""

    def __init__(self, description: str | None, *, seeds: int = 1) -> None:
        super().__init__(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        self.add_argument(
            "--out", type=Path, default=FIGURES, metavar="DIR", help="folder to write to (figures/)"
        )
        self.add_argument(
            "--quick", action="store_true", help="a smoke run, written to *_quick files"
        )
        self.add_argument(
            "--seeds", type=count, default=seeds, metavar="N", help=f"runs to average ({seeds})"
        )

    def add_cache(self, name: str) -> None:
        default = Path(".cache", name)
        self.add_argument(
            "--cache", type=Path, default=default, metavar="DIR", help=f"finished work ({default})"
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See --help.\n")


def run(main: Callable[[argparse.Namespace], None], parser: Parser) -> None:
    """Parse, check the output folder before any work, and turn bad input into exit status 2."""
    args = parser.parse_args()
    warnings.formatwarning = lambda message, *_, **__: f"notice: {message}\n"
    try:
        _prepare_folder(args.out)
        main(args)
    except DripError as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "interrupted\n")


def announce(seconds: float) -> None:
    """Say how long the work that is left will take, from its `seconds` on the reference machine."""
    minutes = max(round(seconds / 60), 1)
    duration = f"{seconds / 3600:.1f} hours" if minutes > 90 else f"{minutes} min"
    print(
        f"This takes about {duration} at the speed of {REFERENCE_MACHINE}. "
        "If it is stopped, the same command goes on from there.",
        file=sys.stderr,
        flush=True,
    )


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


def _prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DripError(
            f"cannot create the folder {folder}: {error.strerror}. Choose another --out."
        ) from error
    check_output(folder / "results.json")
