"""Finding, comparing and scoring partitions of a whole graph, on plain arrays."""
