"""The closed-environment experiment, for closed_tables.py."""
