"""Delimited text: edge lists, and tables about nodes."""
