"""Uniform spanning trees, and what they tell about a graph."""
