"""The graph as a network of resistors."""
