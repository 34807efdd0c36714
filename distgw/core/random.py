"""Random numbers as pure functions of a key and a count, so that any worker draws the same ones.

The generator is SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number
Generators"), whose n-th output needs no state.
"""

import numpy as np
import xxhash

from distgw.core.arrays import Integer
from distgw.core.compiled import helper
from distgw.core.intrinsics import multiply_high


def stream(random_seed: int, *purpose: str | int) -> np.uint64:
    """The key of the stream that serves one purpose, such as `("tree", 7)`."""
    name = "/".join(map(str, (random_seed, *purpose)))
    return np.uint64(xxhash.xxh3_64_intdigest(name.encode()))


def generator(random_seed: int, *purpose: str | int) -> np.random.Generator:
    """A NumPy generator for one purpose."""
    return np.random.default_rng(int(stream(random_seed, *purpose)))


@helper
def bits(key: Integer, count: Integer) -> np.uint64:
    """The 64 random bits at place `count` of a stream."""
    state = np.uint64(key) + np.uint64(count) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@helper
def below(random_bits: np.uint64, bound: Integer) -> np.uint64:
    """A uniform integer from 0 to `bound - 1`."""
    return multiply_high(random_bits, np.uint64(bound))


@helper
def fraction(random_bits: np.uint64) -> float:
    """A uniform number in [0, 1)."""
    return float(np.int64(random_bits >> np.uint64(11)) * 2.0**-53)
