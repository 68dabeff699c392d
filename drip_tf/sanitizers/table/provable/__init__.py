"""A sanitizer whose release depends on the row through a code alone, so that it has a bound."""
