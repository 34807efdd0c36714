"""Disjoint groups of rows, from candidate pairs in order of merit."""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel


@kernel
def match(first: Array, second: Array, order: Array, n_rows: int, quota: int) -> Array:
    """The first `quota` pairs in `order` that share no row with an earlier one."""
    taken, chosen, count = np.zeros(n_rows, np.bool_), np.empty(quota, np.int64), 0
    for pair in order:
        if count == quota:
            break
        if not (taken[first[pair]] or taken[second[pair]]):
            taken[first[pair]] = taken[second[pair]] = True
            chosen[count] = pair
            count += 1
    return chosen[:count]


@kernel
def widen(members: Array, first: Array, second: Array, order: Array, n_rows: int) -> None:
    """Fill the groups' places that hold -1 with free rows, along the pairs in `order`."""
    group_of, sizes = np.full(n_rows, -1, np.int32), np.zeros(len(members), np.int32)
    for group in range(len(members)):
        for row in members[group]:
            if row >= 0:
                group_of[row] = group
                sizes[group] += 1
    # A row that joins opens pairs that were passed over, so go through them more than once.
    for _ in range(members.shape[1] - 2):
        for pair in order:
            for inside, outside in ((first[pair], second[pair]), (second[pair], first[pair])):
                group = group_of[inside]
                if group >= 0 and group_of[outside] < 0 and sizes[group] < members.shape[1]:
                    members[group, sizes[group]], group_of[outside] = outside, group
                    sizes[group] += 1
