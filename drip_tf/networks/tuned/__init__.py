"""Quicker twins of Keras's layers and of Adam.

They use only public calls of Keras and TensorFlow. A saved model finds its weights by these
classes' names, so the names must stay.
"""
