"""From released levels to amounts that look real. It reads no raw cell, so it costs no privacy."""
