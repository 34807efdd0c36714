"""All of a graph's communities, at every scale."""
