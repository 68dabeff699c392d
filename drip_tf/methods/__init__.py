"""The paper's methods and its baselines, each a choice of terms and networks for the game."""
