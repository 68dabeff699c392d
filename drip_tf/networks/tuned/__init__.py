"""Quicker twins of Keras's layers. They rest on private calls of Keras and TensorFlow."""
