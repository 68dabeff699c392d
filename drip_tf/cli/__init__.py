"""The `drip` command, with a module for each subcommand. `kinds` has what differs with the data.

They import nothing heavy before they run, so that `--help` answers at once.
"""

import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from drip_tf import __version__
from drip_tf.cli import apply, audit, demo, export, fit, inspect
from drip_tf.cli.console import run_guarded
from drip_tf.cli.help import HelpCommand, HelpGroup

__all__ = ["main"]

_EPILOG = (
    "Start with `drip demo`.\n\n"
    "Exit status: 0 done, 2 bad input or usage, 3 a leak limit does not hold."
)

app = typer.Typer(
    cls=HelpGroup,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"drip {__version__}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version)]


@app.callback(epilog=_EPILOG)
def drip(version: Version = False) -> None:
    """Rewrite data so that an existing model still works on it, but a private attribute cannot be
    inferred."""


for command in (
    fit.fit,
    apply.apply,
    audit.audit,
    fit.sweep,
    inspect.inspect,
    export.export,
    demo.demo,
):
    app.command(cls=HelpCommand)(command)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    words = list(arguments) or ["--help"]
    return run_guarded(lambda: app(words, prog_name="drip", standalone_mode=False))


def main() -> NoReturn:
    sys.exit(run(sys.argv[1:]))
