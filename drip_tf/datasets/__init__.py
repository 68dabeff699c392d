"""Data for the reproductions."""
