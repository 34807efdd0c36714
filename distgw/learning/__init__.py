"""Label propagation, and graphs from time series."""
