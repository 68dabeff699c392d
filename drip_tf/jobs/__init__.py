"""The work behind each command, from files to files. `drip_tf.cli` only parses and prints."""
