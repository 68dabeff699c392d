"""The program: its own options, and its commands in the order that `--help` lists them."""

from typing import Annotated

import typer

from drip_tf import __version__
from drip_tf.cli.apply import apply
from drip_tf.cli.audit import audit
from drip_tf.cli.demo import demo
from drip_tf.cli.export import export
from drip_tf.cli.fit import fit
from drip_tf.cli.inspect import inspect
from drip_tf.cli.options import option
from drip_tf.cli.sweep import sweep

_EXIT_STATUS = "Exit status: 0 done, 2 bad input or usage, 3 a leak limit was not shown to hold."

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"drip {__version__}")
        raise typer.Exit


Version = Annotated[bool, option("Print the version.", flag="--version", callback=_print_version)]


@app.callback(epilog=_EXIT_STATUS)
def drip(version: Version = False) -> None:
    """Rewrite data so that an existing model still works on it, but a private attribute cannot be
    inferred."""


for command in (fit, apply, audit, sweep, inspect, export, demo):
    app.command()(command)
