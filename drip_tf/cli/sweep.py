"""`drip sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.options import argument, output_option
from drip_tf.cli.reading import reads_tables

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

Table = Annotated[Path, argument("DATA", "A table (CSV, TSV, JSON Lines, Parquet, xlsx).")]
Output = Annotated[Path, output_option("A new folder for the models and the plot.", "DIR")]


@reads_tables
def sweep(
    data: Table,
    *,
    private: shared.Private,
    output: Output,
    public: shared.Public = None,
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
    groups: shared.People = None,
    reading: "ReadOptions",
) -> None:
    """Draw privacy against utility, with a model for each point."""
    from drip_tf.jobs.describing import describe_sweep
    from drip_tf.jobs.fitting import sweep_models
    from drip_tf.jobs.settings import FitSettings

    settings = FitSettings(
        private=tuple(private),
        public=public,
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
        groups=groups,
    )
    models = sweep_models(data, output, settings)
    print(describe_sweep(models))
    print(f"\nWrote the models, sweep.png and sweep.json to {output}")
