"""Distances between nodes, and hyperbolicity."""
