"""`drip demo`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from drip_tf.cli.apply import apply_model
from drip_tf.cli.audit import audit_files
from drip_tf.cli.fit import fit_model
from drip_tf.cli.options import ApplyOptions, AuditOptions, FitOptions, output_option

Output = Annotated[Path | None, output_option("A new folder; drip-demo if not given.", "DIR")]
Steps = Annotated[int | None, Option(help="Training steps.", metavar="N", min=1)]

PRIVATE = "age"
PUBLIC = "credit"
_TRAINING_ROWS = 600


def demo(*, output: Output = None, steps: Steps = None) -> None:
    """Fit, apply and audit on the embedded German credit data."""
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


def run_demo(folder: Path, *, steps: int | None, announce: Callable[[str], None]) -> Any:
    """`announce` is given each command before it runs. `fit` never sees the audited rows."""
    import numpy as np

    from drip_tf.datasets.german import load_german_credit
    from drip_tf.io.atomic import atomic_folder, check_output
    from drip_tf.io.tables import write_table

    check_output(folder, folder=True)
    applicants = load_german_credit()
    order = np.random.default_rng(0).permutation(len(applicants))
    applicants = applicants.iloc[order]
    labels = f"--private {PRIVATE} --public {PUBLIC}"
    shortened = f" --steps {steps}" if steps else ""
    with atomic_folder(folder) as staging:
        train = staging / "train.csv"
        test = staging / "test.csv"
        model = staging / "credit.drip"
        release = staging / "release.csv"
        page = staging / "report.html"
        write_table(applicants[:_TRAINING_ROWS], train)
        write_table(applicants[_TRAINING_ROWS:], test)

        announce(f"drip fit train.csv {labels} --seed 0{shortened} -o credit.drip")
        fit_model(train, model, FitOptions(private=[PRIVATE], public=PUBLIC, steps=steps, seed=0))

        announce("drip apply credit.drip test.csv -o release.csv")
        apply_model(model, test, release, ApplyOptions(max_leak=1))

        informed = "--model credit.drip --train train.csv"
        announce(f"drip audit test.csv release.csv {labels} {informed} --html report.html")
        options = AuditOptions(
            private=[PRIVATE], public=PUBLIC, model=model, train=train, html=page
        )
        return audit_files(test, release, options)
