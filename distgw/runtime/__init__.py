"""Runs the parts of a job on threads or on a Dask cluster."""
