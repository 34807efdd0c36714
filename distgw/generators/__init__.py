"""Random and regular graphs. `distgw.generate` lists the public functions."""
