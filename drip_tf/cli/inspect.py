"""`drip inspect`."""

from drip_tf.cli import options as shared


def inspect(model: shared.Model) -> None:
    """Explain a model: its columns, its search and its audit."""
    from drip_tf.jobs.describing import describe
    from drip_tf.sanitizers.loading import load

    print(describe(load(model)))
