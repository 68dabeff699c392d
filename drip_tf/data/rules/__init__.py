"""What held between the columns of every training row: learned, checked, and kept in a release.

`rulebook.Rules` is the front door. `fields` turns columns into floats, and everything behind it is
NumPy alone: one file for each kind of rule (`pairs`, `bands`, `orders`, `flags`, `sums`), and
`mending`, which applies their repairs. `single` recognises a column's dates, sentinels and codes.
"""

from drip_tf.data.rules import single
from drip_tf.data.rules.rulebook import Rules

__all__ = ["Rules", "single"]
