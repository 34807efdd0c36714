"""Matrices that the tests of factorizations share."""

import numpy as np

from tests.cases import dense_laplacian


def normalized_laplacian(graph):
    laplacian = dense_laplacian(graph)
    scale = np.where(laplacian.diagonal() > 0, laplacian.diagonal(), 1) ** -0.5
    return scale[:, None] * laplacian * scale


def indefinite(size, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(size, size)) * (random.random((size, size)) < 0.3)
    return matrix + matrix.T


def gaussian_kernel(size, width, dimension=2):
    points = np.random.default_rng(0).random((size, dimension))
    return np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / (2 * width**2))
