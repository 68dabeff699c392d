"""Quicker twins of Keras's layers and of Adam.

They rest on private calls of Keras and TensorFlow, so pyproject.toml admits only the versions on
which tests/networks/tuned found them equal to their parents. A saved model finds its weights by
these classes' names, so the names must stay.
"""
