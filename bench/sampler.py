#!/usr/bin/env python3
"""Times muzero.truncated_normal beside SciPy's truncnorm.rvs, each draw with its own parameters.

./run exec python bench/sampler.py
"""

import timeit

import muzero
import numpy as np
from scipy import stats


def compare(count: int) -> None:
    random = np.random.default_rng(0)
    loc, scale, low = (
        random.normal(size=count),
        random.uniform(0.1, 2, count),
        random.uniform(-3, 2, count),
    )
    high = low + random.uniform(0.1, 4, count)
    a, b = (low - loc) / scale, (high - loc) / scale
    theirs = min(
        timeit.repeat(
            lambda: stats.truncnorm.rvs(a, b, loc, scale, random_state=random), number=1, repeat=5
        )
    )
    ours = min(
        timeit.repeat(lambda: muzero.truncated_normal(loc, scale, low, high), number=1, repeat=5)
    )
    print(
        f"{count:,} at once: SciPy {count / theirs:,.0f} a second, muzero {count / ours:,.0f}: {theirs / ours:.1f} times"
    )


if __name__ == "__main__":
    for size in (8000, 100_000, 1_000_000):
        compare(size)
