"""Laplacians, linear solvers and polynomial filters."""
