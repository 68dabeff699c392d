"""`drip demo`: fit, apply and audit on the embedded German credit data, as the commands would."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from drip_tf.auditing import AuditReport
from drip_tf.datasets.german import load_german_credit
from drip_tf.io.atomic import atomic_folder, check_output
from drip_tf.io.tables import write_table
from drip_tf.jobs.applying import apply_model
from drip_tf.jobs.auditing import audit_files
from drip_tf.jobs.fitting import fit_model
from drip_tf.jobs.settings import ApplySettings, AuditSettings, FitSettings

PRIVATE = "age"
PUBLIC = "credit"
_TRAINING_ROWS = 600


def run_demo(folder: Path, *, steps: int | None, announce: Callable[[str], None]) -> AuditReport:
    """`announce` is given each command before it runs. `fit` never sees the audited rows."""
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
        fit_model(train, model, FitSettings(private=(PRIVATE,), public=PUBLIC, steps=steps, seed=0))

        announce("drip apply credit.drip test.csv -o release.csv")
        apply_model(model, test, release, ApplySettings())

        informed = "--model credit.drip --train train.csv"
        announce(f"drip audit test.csv release.csv {labels} {informed} --html report.html")
        settings = AuditSettings(
            private=(PRIVATE,), public=PUBLIC, model=model, train=train, html=page
        )
        return audit_files(test, release, settings)
