"""Builds a stored graph from blocks of edges."""
