"""The audit of images."""
