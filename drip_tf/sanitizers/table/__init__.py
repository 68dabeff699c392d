"""The sanitizer for tables."""

from drip_tf.sanitizers.table.sanitizer import TableSanitizer

__all__ = ["TableSanitizer"]
