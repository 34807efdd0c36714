"""Spectral graph wavelets: functions of the Laplacian, applied as Chebyshev polynomials."""
