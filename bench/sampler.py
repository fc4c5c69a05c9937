#!/usr/bin/env python3
"""Times muzero.truncated_normal and SciPy's truncnorm.rvs, with different parameters per draw.

./run exec python bench/sampler.py
"""

import timeit

import muzero
import numpy as np
from scipy import stats


def compare(count: int) -> None:
    random = np.random.default_rng(0)
    loc = random.normal(size=count)
    scale = random.uniform(0.1, 2, count)
    low = random.uniform(-3, 2, count)
    high = low + random.uniform(0.1, 4, count)
    # SciPy takes its bounds in standard deviations from the mean.
    a, b = (low - loc) / scale, (high - loc) / scale
    scipy_seconds = min(
        timeit.repeat(
            lambda: stats.truncnorm.rvs(a, b, loc, scale, random_state=random), number=1, repeat=5
        )
    )
    muzero_seconds = min(
        timeit.repeat(lambda: muzero.truncated_normal(loc, scale, low, high), number=1, repeat=5)
    )
    print(
        f"{count:,} at once: SciPy {count / scipy_seconds:,.0f} a second, muzero {count / muzero_seconds:,.0f}: {scipy_seconds / muzero_seconds:.1f} times"
    )


if __name__ == "__main__":
    for size in (8000, 100_000, 1_000_000):
        compare(size)
