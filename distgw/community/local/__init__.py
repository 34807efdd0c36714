"""Kernels that grow one community from its seeds, at a cost of what they touch."""
