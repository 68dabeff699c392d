"""Fresh attackers, the leak that they find, and reports."""
