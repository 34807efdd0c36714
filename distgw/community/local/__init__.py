"""Seed expansion: the community around some nodes."""
