"""What every layer needs: errors, Numba's options, random streams and array helpers."""
