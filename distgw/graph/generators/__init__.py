"""Random and regular graphs."""
