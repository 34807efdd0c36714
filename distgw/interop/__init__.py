"""Translates between the graphs of other libraries and plain arrays."""
