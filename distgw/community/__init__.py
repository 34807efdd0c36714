"""Communities, and how to score them."""
