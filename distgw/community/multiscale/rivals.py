"""Independent scans, which tell how reproducible a level is and help to improve it."""

import itertools

import numpy as np

from distgw.community.multiscale.quality import agreements
from distgw.community.multiscale.resolution_scan import ResolutionScan
from distgw.core.arrays import Array


class Rival:
    """A scan from scale `first`, which goes on only as far as it is asked to."""

    def __init__(self, scanner: ResolutionScan, first: int) -> None:
        self._first, self._scan, self._found = first, scanner.scan(first), list[Array]()

    def at(self, scale: int) -> Array:
        place = max(scale - self._first, 0)
        more = itertools.islice(self._scan, max(place + 1 - len(self._found), 0))
        self._found += [membership for membership, _ in more]
        return self._found[min(place, len(self._found) - 1)]


class Rivals:
    """A true level holds over a range of resolutions, and a tiling does not. So a level is compared
    with the rivals' partitions within half an octave on either side of it."""

    def __init__(self, scanner: ResolutionScan, first: int) -> None:
        self._table, self._offsets, n_rivals = scanner.table, [-1, 0, 1], 3
        if scanner.is_large:  # Its scales are an octave apart, and the rival's lie between them.
            self._offsets, n_rivals = [0, 1], 1
            scanner = scanner.shifted(np.full(len(self._table.volume), -0.5))
        self._rivals = [Rival(scanner, max(first + self._offsets[0], 0)) for _ in range(n_rivals)]

    def agreements(self, membership: Array, scales: Array) -> Array:
        """The rivals' mean adjusted Rand index with it: by nearby resolution, then by component."""
        row = self._table.row
        near = [
            [agreements(membership, each, row) for each in self.at(scales + offset)]
            for offset in self._offsets
        ]
        return np.asarray(np.mean(near, axis=1))

    def at(self, scales: Array) -> list[Array]:
        return [self._table.combined(rival.at, scales) for rival in self._rivals]
