"""Hyperbolic coordinates."""
