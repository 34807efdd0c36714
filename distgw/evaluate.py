"""Scores against ground truth."""

from distgw.community.trials import expansion

__all__ = ["expansion"]
