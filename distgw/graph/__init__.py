"""The graph, its node labels, and basic operations on its rows."""
