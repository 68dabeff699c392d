"""The data of `drip demo`, which Table III uses too."""
