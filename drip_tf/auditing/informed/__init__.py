"""The attacker who holds the sanitizer."""
