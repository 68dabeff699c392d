"""`drip apply`."""

from pathlib import Path
from typing import Annotated

from drip_tf.cli.options import ApplyOptions, Data, Model, output_option, with_options
from drip_tf.errors import DripError, notice


@with_options
def apply(
    model: Model,
    data: Data,
    *,
    output: Annotated[Path, output_option("The release to write.", "OUT")],
    options: ApplyOptions,
) -> None:
    """Write a sanitized release, in the input's own format."""
    count = apply_model(model, data, output, options)
    records = "record" if count == 1 else "records"
    print(f"Wrote {count:,} {records} to {output}")


def apply_model(model: Path, data: Path, output: Path, options: ApplyOptions) -> int:
    """Write the release, and return the number of its records."""
    from drip_tf.cli.kinds import kind_of_data, kind_of_model
    from drip_tf.sanitizers.keys import read_key
    from drip_tf.sanitizers.loading import load

    sanitizer = load(model)
    kind = kind_of_model(sanitizer)
    found = kind_of_data(data, lists_are_vectors=kind.name == "vector")
    if found is not kind:
        raise DripError(
            f"{model} sanitizes {kind.noun}, but {data} is {found.noun}. "
            f"Save it as {kind.noun}, or fit a model on such data."
        )
    options.check_for(kind.name, kind.noun)
    if options.key_file is not None and sanitizer._key.is_other(read_key(options.key_file)):
        notice(
            "--key-file is not the key that was saved with this model. "
            "People who were released under another key get a second release, which leaks more."
        )
    if options.max_leak is not None:
        sanitizer.accept_leak(options.max_leak)
    if options.seed is not None:
        notice(
            "The seed is a key: whoever knows or guesses it knows the noise. "
            "Keep it secret, or leave --seed out."
        )

    count = kind.apply(sanitizer, model, data, output, options)
    if doubt := sanitizer._doubt():
        notice(doubt)
    if options.map_file is not None:
        notice(
            f"{options.map_file} links the release to the raw records. Keep it with the raw data."
        )
    return count
