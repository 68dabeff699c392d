"""The paper's game on a table: a network that keeps or redraws each cell, against an adversary."""
