"""`drip apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.options import IMAGES, TABLES, option, output_option
from drip_tf.cli.reading import reads_tables

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

Output = Annotated[Path, output_option("The release to write.", "OUT")]
Seed = Annotated[int | None, option("Makes the release repeatable. Keep it secret.", "N", min=0)]
Shuffle = Annotated[bool, option("Put the records in random order.", flag="--shuffle")]
Map = Annotated[
    Path | None, option("Write which record went where, for audit.", "FILE", flag="--map")
]
Exact = Annotated[
    bool, option("Leave text that looks like a formula as it is.", panel=TABLES, flag="--exact")
]
Scheduler = Annotated[
    str | None, option("Run a folder of tables on this Dask cluster.", "ADDRESS", TABLES)
]
Groups = Annotated[str | None, option("The column that names each row's person.", "COL", TABLES)]
KeyFile = Annotated[
    Path | None, option("A secret key for the same noise each time.", "FILE", TABLES)
]
KeepNames = Annotated[
    bool, option("Keep file names, which can leak.", panel=IMAGES, flag="--keep-names")
]


@reads_tables
def apply(
    model: shared.Model,
    data: shared.Data,
    *,
    output: Output,
    seed: Seed = None,
    groups: Groups = None,
    key_file: KeyFile = None,
    shuffle: Shuffle = False,
    map_file: Map = None,
    exact: Exact = False,
    scheduler: Scheduler = None,
    keep_names: KeepNames = False,
    skip_unreadable: shared.SkipUnreadable = False,
    reading: "ReadOptions",
) -> None:
    """Write a sanitized release, in the input's own format."""
    from drip_tf.jobs.applying import apply_model
    from drip_tf.jobs.settings import ApplySettings

    settings = ApplySettings(
        seed=seed,
        groups=groups,
        key_file=key_file,
        shuffle=shuffle,
        map_file=map_file,
        reading=reading,
        exact=exact,
        scheduler=scheduler,
        keep_names=keep_names,
        skip_unreadable=skip_unreadable,
    )
    count = apply_model(model, data, output, settings)
    records = "record" if count == 1 else "records"
    print(f"Wrote {count:,} {records} to {output}")
