"""Sanitizers for embeddings."""

from drip_tf.sanitizers.vector.sanitizer import VectorSanitizer

__all__ = ["VectorSanitizer"]
