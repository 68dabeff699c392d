"""What the kinds of data share about files: finding those of a data set, and checking a release."""

from collections.abc import Iterable
from pathlib import Path

from drip_tf.cli.options import ApplyOptions
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.errors import DripError, LeakError, notice
from drip_tf.io.atomic import check_output, real_path
from drip_tf.io.folders import list_files
from drip_tf.sanitizers.base import Sanitizer
from drip_tf.sanitizers.keys import read_key
from drip_tf.sanitizers.order import OrderSample

_PART_ENDINGS = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson", ".part")
_SHUFFLE = "Give --shuffle, and --map FILE to be able to put the records back in order."


def visible_files(folder: Path) -> list[Path]:
    """Spark and Dask keep their bookkeeping in files such as `_SUCCESS` and `.part-0.crc`."""
    names = list_files(folder, hidden=lambda name: name.startswith((".", "_")))
    return [folder / name for name in names]


def is_part(file: Path) -> bool:
    """Whether it is named like one file of a partitioned table."""
    return file.name.lower().removesuffix(".gz").endswith(_PART_ENDINGS)


def expecting(names: Iterable[str]) -> Expected:
    return Expected({name: Hint() for name in names})


def given_key(options: ApplyOptions) -> bytes | None:
    return None if options.key_file is None else read_key(options.key_file)


def noise_seed(options: ApplyOptions) -> int | None:
    """With a key, a seed is still good for the order of --shuffle."""
    return None if options.key_file is not None and options.shuffle else options.seed


def check_order(sanitizer: Sanitizer, order: OrderSample, way_on: str = _SHUFFLE) -> None:
    if finding := sanitizer._order_finding(order):
        raise LeakError(f"{finding}, so nothing was released. {way_on}")


def check_release_and_map(output: Path, inputs: list[Path], options: ApplyOptions) -> None:
    """For a release that is one file."""
    check_output(output, inputs=inputs)
    if options.map_file is None:
        if options.shuffle:
            notice("Without --map the order cannot be undone, so this release cannot be audited.")
        return
    if not (options.shuffle or options.pseudonym):
        raise DripError("--map undoes --shuffle or --pseudonym. Give one of those, or no map.")
    if real_path(options.map_file) == real_path(output):
        raise DripError(
            f"the release and its map cannot both be {output}. Choose another path for one."
        )
    check_output(options.map_file, inputs=inputs)
