"""A bound on the leak that holds for every attacker. docs/proof.md has the theorem."""
