"""Any table as the numbers that an attacker or a teacher learns from."""
