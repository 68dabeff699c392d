"""`drip fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.console import exit_as_not_shown
from drip_tf.cli.options import IMAGES, TABLES, VECTORS, option, output_option
from drip_tf.cli.reading import reads_tables

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

Output = Annotated[Path, output_option("The model to write.", "MODEL.drip")]
MaxLeak = Annotated[
    float | None, option("The leak to stay under: 0 is guessing, 1 is revealed.", "X")
]
Lambda1 = Annotated[
    float | None, option("The weight of privacy, instead of a search for it.", "X", min=0)
]
Provable = Annotated[
    bool,
    option("Draw rows afresh, for a bound on every attacker.", panel=TABLES, flag="--provable"),
]
Preset = Annotated[
    str | None, option("cpu, paper (for a GPU) or quick (a smoke run).", "NAME", IMAGES)
]
Size = Annotated[int | None, option("Scale images to this many pixels square.", "N", IMAGES, min=1)]
Rank = Annotated[int | None, option("How many directions to keep.", "N", VECTORS, min=1)]


@reads_tables
def fit(
    data: shared.Data,
    *,
    private: shared.Private,
    output: Output,
    public: shared.Public = None,
    max_leak: MaxLeak = None,
    lambda1: Lambda1 = None,
    method: shared.Method = None,
    steps: shared.Steps = None,
    seed: shared.TrainingSeed = None,
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    fill: shared.Fill = None,
    legacy: shared.Service = None,
    scores: shared.Scores = None,
    threshold: shared.ServiceThreshold = None,
    reads_secret: shared.ReadsSecret = False,
    provable: Provable = False,
    labels: shared.Labels = None,
    preset: Preset = None,
    features: shared.Features = None,
    size: Size = None,
    skip_unreadable: shared.SkipUnreadable = False,
    groups: shared.People = None,
    rank: Rank = None,
    reading: "ReadOptions",
) -> None:
    """Train a sanitizer, and audit it on held-out records."""
    from drip_tf.jobs.describing import held_out_audit
    from drip_tf.jobs.fitting import fit_model, missed_limit
    from drip_tf.jobs.settings import FitSettings

    settings = FitSettings(
        private=tuple(private),
        public=public,
        max_leak=max_leak,
        lambda1=lambda1,
        method=method,
        steps=steps,
        seed=seed,
        reading=reading,
        keep=tuple(keep or ()),
        drop=tuple(drop or ()),
        fill=tuple(fill or ()),
        legacy=legacy,
        scores=scores,
        threshold=threshold,
        reads_secret=reads_secret,
        provable=provable,
        labels=labels,
        preset=preset,
        features=features,
        size=size,
        skip_unreadable=skip_unreadable,
        groups=groups,
        rank=rank,
    )
    sanitizer = fit_model(data, output, settings)
    print(f"{held_out_audit(sanitizer)}\n\nWrote {output}")
    if missed_limit(sanitizer, settings):
        exit_as_not_shown(
            "the leak is not shown to be under the limit. "
            f"{output} is the best model that was found."
        )
