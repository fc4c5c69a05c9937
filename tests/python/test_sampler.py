"""Tests of muzero.truncated_normal, against SciPy's distribution."""

import os
import subprocess
import sys

import muzero
import numpy as np
import pytest
from conftest import report
from scipy import stats

INF = np.inf
BOUNDS = [
    (-INF, INF),
    (0, INF),
    (-INF, -1),
    (-1, 2),
    (-0.1, 0.3),
    (-3, 0.01),
    (2, 2.5),
    (30, INF),
    (30, 30.01),
    (-INF, -30),
    (-31, -30),
]


@pytest.mark.parametrize(("a", "b"), BOUNDS)
def test_draws_follow_scipys_distribution(a, b):
    draws = muzero.truncated_normal(3, 0.5, 3 + 0.5 * a, 3 + 0.5 * b, 200_000, seed=1)
    assert stats.kstest(draws, stats.truncnorm(a, b, 3, 0.5).cdf).pvalue > 1e-3


PER_DRAW_PARAMETERS_SCRIPT = """
import muzero, numpy as np
from scipy import stats
r = np.random.default_rng(0)
loc, scale, low = r.normal(size=100_000), r.uniform(0.2, 3, 100_000), r.uniform(-5, 5, 100_000)
high = low + r.exponential(2, 100_000)
draws = muzero.truncated_normal(loc, scale, low, high, seed=0)
assert stats.kstest(stats.truncnorm.cdf(draws, (low - loc) / scale, (high - loc) / scale, loc, scale), "uniform").pvalue > 1e-3
"""


def test_each_draw_has_its_own_parameters_on_every_instruction_set():
    for name in {check["evaluator"] for check in report("check", "cartpole")["checks"]}:
        subprocess.run(
            [sys.executable, "-c", PER_DRAW_PARAMETERS_SCRIPT],
            check=True,
            env={**os.environ, "MUZERO_SIMD": name},
        )


@pytest.mark.parametrize(
    ("loc", "low", "width"), [(0, 1, 1e-10), (-30, 0, 1e-200), (0, -1e-14, 2e-14)]
)
def test_a_very_narrow_interval_is_uniform(loc, low, width):
    draws = muzero.truncated_normal(loc, 1, low, low + width, 20_000, seed=2)
    assert stats.kstest((draws - low) / width, "uniform").pvalue > 1e-3


def test_extremes_stay_within_their_bounds():
    assert muzero.truncated_normal(0, 1, 2, 2) == 2
    assert muzero.truncated_normal(0, 1e-320, 1, INF) == 1
    assert 1 <= muzero.truncated_normal(0, 1e300, 1, 2) <= 2
    assert muzero.truncated_normal(-1e308, 1, 1e308, INF) == 1e308


def test_parameters_broadcast_and_a_seed_repeats_the_draws():
    draws = muzero.truncated_normal([[0], [10]], 1, [[-1], [9]], [[1], [11]], (2, 3), seed=5)
    assert (np.abs(draws - [[0], [10]]) < 1).all()
    assert len(set(draws.flat)) == 6
    assert np.array_equal(
        draws, muzero.truncated_normal([[0], [10]], [1, 1, 1], [[-1], [9]], [[1], [11]], seed=5)
    )
    assert muzero.truncated_normal(0, 1, 0, 1) != muzero.truncated_normal(0, 1, 0, 1)
    assert muzero.truncated_normal(0, 1, 0, 1, 0).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, [1, 0], 0, 1), "draw 1: scale must be positive"),
        ((0, np.nan, 0, 1), "scale must be positive"),
        ((0, 1, 2, 1), "low must be below high"),
        ((0, 1, INF, INF), "low must be below high"),
        ((INF, 1, 0, 1), "loc must be finite"),
        (([0, 0], 1, 0, 1, 3), "broadcast"),
    ],
)
def test_bad_parameters_are_reported(arguments, message):
    with pytest.raises(muzero.InputError, match=message):
        muzero.truncated_normal(*arguments)
