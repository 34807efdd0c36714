"""Wavelet bases and filter banks."""
