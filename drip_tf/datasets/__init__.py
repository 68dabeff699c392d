"""The data of `drip demo` and of the tutorial."""
