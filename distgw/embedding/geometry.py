"""Hyperbolic space of curvature -1, in polar form and as the Poincare ball."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array

LARGEST_RADIUS = 24.0
"""Up to here float64 places a point to within a few millionths, in either form."""


class Polar(NamedTuple):
    radius: Array
    """Each point's distance from the origin."""
    direction: Array
    """A unit vector in each row."""

    @classmethod
    def of(cls, points: Array) -> "Polar":
        """From rows of coordinates in the ball, each followed by its margin."""
        norm = np.linalg.norm(points[:, :-1], axis=1, keepdims=True)
        direction = np.where(norm > 0, points[:, :-1], np.eye(1, points.shape[1] - 1))
        radius = 2 * np.arcsinh(norm[:, 0] / np.sqrt(points[:, -1]))
        return cls(radius, direction / np.where(norm > 0, norm, 1))

    def in_ball(self) -> Array:
        return np.asarray(np.tanh(self.radius / 2)[:, None] * self.direction)

    def distance(self, one: Array, other: Array) -> Array:
        """The law of cosines as a sum of positive terms, which cannot cancel."""
        near, far = self.radius[one], self.radius[other]
        chord = self.direction[one] - self.direction[other]
        across = np.sinh(near) * np.sinh(far) * np.einsum("...i,...i", chord, chord) / 4
        return np.asarray(2 * np.arcsinh(np.sqrt(np.sinh((near - far) / 2) ** 2 + across)))


def margin_at(radius: Array) -> Array:
    """1 - |x|^2 for points of the ball at this distance from the origin."""
    return np.asarray(np.cosh(radius / 2) ** -2)
