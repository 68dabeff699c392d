"""What a training step must know under a distribution strategy."""

from collections.abc import Sequence

from drip_tf.backend import tf


def replica_share(losses: Sequence[tf.Tensor]) -> tf.Tensor:
    """This replica's share of the sum of `losses`, since optimizers add the replicas' gradients."""
    return tf.add_n(losses) / tf.distribute.get_strategy().num_replicas_in_sync


def replica_number() -> tf.Tensor:
    """Which replica runs this step, from 0."""
    context = tf.distribute.get_replica_context()
    return tf.cast(context.replica_id_in_sync_group, "int64")
