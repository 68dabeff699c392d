"""Chain coupling: a release that follows the raw rows' own distribution, whatever the secret."""
