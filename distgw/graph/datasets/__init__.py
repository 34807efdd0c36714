"""Public graphs with true communities."""
