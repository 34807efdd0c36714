"""Label propagation: classes or values for all nodes, from those of a few."""
