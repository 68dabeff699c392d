"""Running a game.

A game's step uses `inputs`, `replicas` and `nan_guard`. `run` drives a game through one of the
`loops`, and keeps `checkpoints`.
"""
