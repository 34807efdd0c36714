"""Public graphs by name."""
