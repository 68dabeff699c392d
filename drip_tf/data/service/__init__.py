"""The service: the user's model, or a stand-in for it."""

from drip_tf.data.service.base import Service
from drip_tf.data.service.decisions import DecisionRule

__all__ = ["DecisionRule", "Service"]
