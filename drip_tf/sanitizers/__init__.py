"""Sanitizers for tables, images and vectors. `drip_tf` exports them."""
