"""`drip demo`."""

from pathlib import Path
from typing import Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.options import output_option

Output = Annotated[Path | None, output_option("A new folder; drip-demo if not given.", "DIR")]


def demo(*, output: Output = None, steps: shared.Steps = None) -> None:
    """Fit, apply and audit on the embedded German credit data."""
    from drip_tf.jobs.demo import run_demo

    folder = output or _unused_folder()
    print(
        "Hiding the age of 1,000 loan applicants, "
        "so that a credit model still works on their records.\n"
    )
    report = run_demo(folder, steps=steps, announce=_announce)
    print(f"\n{report.summary()}\n")
    print(f"The files are in {folder}. Open {folder / 'report.html'} in a browser.")


def _unused_folder() -> Path:
    folder = Path("drip-demo")
    number = 1
    while folder.exists():
        number += 1
        folder = Path(f"drip-demo-{number}")
    return folder


def _announce(command: str) -> None:
    print(f"$ {command}", flush=True)
