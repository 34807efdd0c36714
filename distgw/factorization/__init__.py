"""Multiresolution matrix factorization (MMF)."""
