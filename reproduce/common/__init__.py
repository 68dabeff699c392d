"""What every script shares: its options, and the way its results are written."""
