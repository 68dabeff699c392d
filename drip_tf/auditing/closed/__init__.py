"""The closed environment of the second paper: only declared algorithms, trained on raw data."""

from drip_tf.auditing.closed.certificate import Certificate
from drip_tf.auditing.closed.environment import ClosedEnvironment

__all__ = ["Certificate", "ClosedEnvironment"]
