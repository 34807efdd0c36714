"""Scores of communities, and studies that compare methods."""
