"""What held between the columns of every training row: learned, checked, and kept in a release.

`rulebook.Rules` is the way in. There is one file for each kind of rule (`pairs`, `bands`, `orders`,
`flags`, `sums`, `products`), and `repair` makes a row keep all of them at once.
"""

from drip_tf.data.rules.rulebook import Rules

__all__ = ["Rules"]
