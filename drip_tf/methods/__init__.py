"""The paper's methods and its baselines, one file each.

`drip_var` and `drip_max` are the paper's own. `gap`, `irl` and `vfae` are, like them, a choice of
terms and networks for the game. `dca` and `dpca` are solved in closed form. `image_game` has the
settings that the image methods share.
"""

from typing import TYPE_CHECKING

from drip_tf.lazy import lazy_exports

if TYPE_CHECKING:
    from drip_tf.methods.drip_max import drip_max_game, drip_max_legacy_game
    from drip_tf.methods.drip_var import drip_var_game, with_departures
    from drip_tf.methods.image_game import Setup

__all__ = ["Setup", "drip_max_game", "drip_max_legacy_game", "drip_var_game", "with_departures"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    Setup="image_game",
    drip_max_game="drip_max",
    drip_max_legacy_game="drip_max",
    drip_var_game="drip_var",
    with_departures="drip_var",
)
