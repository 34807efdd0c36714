"""Denoising and compression of signals in wavelet bases."""
