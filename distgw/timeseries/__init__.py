"""Graphs from time series."""
