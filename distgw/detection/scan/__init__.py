"""Kernels that score every node set of a hierarchy."""
