"""The types of a column."""
