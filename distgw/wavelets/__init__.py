"""Wavelet bases on graphs, and what they find in signals."""
