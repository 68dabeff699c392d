"""The `drip` command. Nothing heavy is imported before a command runs, so that `--help` answers at once."""

import sys
from collections.abc import Sequence
from typing import NoReturn

from drip_tf.cli.commands import app
from drip_tf.cli.console import run_guarded

__all__ = ["main"]


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    return run_guarded(
        lambda: app(list(arguments) or ["--help"], prog_name="drip", standalone_mode=False)
    )


def main() -> NoReturn:
    sys.exit(run(sys.argv[1:]))
