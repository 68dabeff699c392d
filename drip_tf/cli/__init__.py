"""The `drip` command, with a module for each subcommand.

Those parse, hand the work to `drip_tf.jobs`, and print. They import nothing heavy before they run,
so that `--help` answers at once.
"""

import sys
from collections.abc import Sequence
from typing import NoReturn

from drip_tf.cli.console import run_guarded
from drip_tf.cli.program import app

__all__ = ["main"]


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    words = list(arguments) or ["--help"]
    return run_guarded(lambda: app(words, prog_name="drip", standalone_mode=False))


def main() -> NoReturn:
    sys.exit(run(sys.argv[1:]))
