"""The paper's methods and its baselines, one file each.

`drip_var` and `drip_max` are the paper's own. `gap`, `irl` and `vfae` are, like them, a choice of
terms and networks for the game. `dca` and `dpca` are solved in closed form. `image_game` has the
settings that the image methods share.
"""
