"""A fitted model at work, without TensorFlow: on arrays, on tables and on one record."""
