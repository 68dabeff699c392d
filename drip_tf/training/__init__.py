"""Running a game: loops, checkpoints and the NaN guard."""
