"""The work behind each command, from files to files. `drip_tf.cli` only parses and prints.

`fitting`, `applying`, `auditing` and `describing` do what is the same for all data. The rest is a
`Job`, which `table`, `image` and `vector` each provide, and which `kinds` chooses.
"""
