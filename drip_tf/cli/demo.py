"""`drip demo`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from drip_tf.cli.apply import apply_model
from drip_tf.cli.fit import fit_model
from drip_tf.cli.options import ApplyOptions, FitOptions, output_option
from drip_tf.terminal import aligned

if TYPE_CHECKING:
    from drip_tf.auditing.report.views import AuditReport

Output = Annotated[Path | None, output_option("A new folder; drip-demo if not given.", "DIR")]
DataOnly = Annotated[bool, Option("--data-only", help="Write train.csv and test.csv, and stop.")]
Steps = Annotated[
    int | None, Option(help="Training steps. Fewer are quicker, and worse.", metavar="N", min=1)
]

_PRIVATE = "sex"
_PUBLIC = "income"
_LABELS = f"--private {_PRIVATE} --public {_PUBLIC}"
_SHOWN_ROWS = 3
_SHOWN_COLUMNS = [_PRIVATE, "age", "education", "occupation", "relationship", "hours_per_week"]


def demo(*, output: Output = None, data_only: DataOnly = False, steps: Steps = None) -> None:
    """Hide the sex of people in the embedded census data."""
    from drip_tf.datasets.adult import CREDIT, load_adult
    from drip_tf.io.atomic import atomic_folder, check_output
    from drip_tf.io.tables import write_table

    folder = output or _unused_folder()
    check_output(folder, folder=True)
    train, test = load_adult()
    print(f"Data: {CREDIT}.")
    print(f"train.csv has {len(train):,} people, and test.csv {len(test):,} others.", flush=True)
    with atomic_folder(folder) as staging:
        write_table(train, staging / "train.csv")
        write_table(test, staging / "test.csv")
        if not data_only:
            report = _fit_and_apply(staging, steps)
            report.to_html(staging / "report.html")
            print("", *_before_and_after(staging), "", report.summary(details=False), sep="\n")
    print(f"\nThe files are in {folder}.")
    if not data_only:
        print(f"Open {folder / 'report.html'} in a browser for the whole audit.")


def _unused_folder() -> Path:
    folder = Path("drip-demo")
    number = 1
    while folder.exists():
        number += 1
        folder = Path(f"drip-demo-{number}")
    return folder


def _fit_and_apply(folder: Path, steps: int | None) -> "AuditReport":
    """Run the two commands under the default limit, and return the model's held-out audit."""
    model = folder / "adult.drip"
    shortened = f" --steps {steps}" if steps else ""
    print(f"\nHiding their {_PRIVATE}, so that a model of their {_PUBLIC} still works:")
    print(f"$ drip fit train.csv {_LABELS} --seed 0{shortened} -o adult.drip", flush=True)
    options = FitOptions(private=[_PRIVATE], public=_PUBLIC, steps=steps, seed=0)
    report = fit_model(folder / "train.csv", model, options).audit_
    assert report is not None

    print("$ drip apply adult.drip test.csv -o release.csv", flush=True)
    apply_model(model, folder / "test.csv", folder / "release.csv", ApplyOptions())
    return report


def _before_and_after(folder: Path) -> Iterator[str]:
    import pandas as pd

    def first_rows(name: str) -> list[list[str]]:
        rows = pd.read_csv(folder / name, nrows=_SHOWN_ROWS, dtype=str)
        return rows.reindex(columns=_SHOWN_COLUMNS, fill_value="-").to_numpy().tolist()

    table = [["", *_SHOWN_COLUMNS]]
    for raw, released in zip(first_rows("test.csv"), first_rows("release.csv"), strict=True):
        table += [["raw", *raw], ["  released", *released]]
    yield f"The first {_SHOWN_ROWS} people, in some of the columns:"
    yield from aligned(table)
