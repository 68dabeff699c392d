"""The sanitizer for images."""

from drip_tf.sanitizers.image.sanitizer import ImageSanitizer

__all__ = ["ImageSanitizer"]
