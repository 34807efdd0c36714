"""Where results are kept: in memory, or in a Zarr store."""
