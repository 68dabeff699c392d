"""Releases a record through an exported table model, with NumPy and the model's runtime alone.

An export carries a copy of this package, so its imports are relative and none reaches the rest of
DRIP. It works on one record in plain loops, to serve as the reference for a port. Every export is
first compared with `transform_record`, and is not written if the two differ.
"""

from .release import Runner

__all__ = ["Runner"]
