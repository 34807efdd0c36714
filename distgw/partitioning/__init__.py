"""Balanced partitions with a low cut."""
