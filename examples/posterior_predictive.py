"""Posterior-predictive sampling of a truncated-normal model, all 8,000 posterior draws at once."""

import time

import muzero
import numpy as np
from numpy.typing import NDArray
from scipy import stats

LOW, HIGH = 0.0, 5.0
DRAWS = 8000
Floats = NDArray[np.float64]


def posterior(data: Floats) -> tuple[Floats, Floats]:
    """Samples the mean and the scale from their posterior on a grid, under a flat prior."""
    means, scales = (
        grid.reshape(-1, 1) for grid in np.meshgrid(np.linspace(-1, 3, 80), np.linspace(0.5, 3, 80))
    )
    log_likelihood = stats.truncnorm.logpdf(
        data, (LOW - means) / scales, (HIGH - means) / scales, means, scales
    ).sum(1)
    weights = np.exp(log_likelihood - log_likelihood.max())
    chosen = np.random.default_rng(0).choice(len(weights), DRAWS, p=weights / weights.sum())
    return means[chosen], scales[chosen]


def main() -> tuple[Floats, Floats]:
    data = muzero.truncated_normal(1.0, 1.5, LOW, HIGH, size=200, seed=0)
    means, scales = posterior(data)
    start = time.perf_counter()
    replicas = muzero.truncated_normal(means, scales, LOW, HIGH, size=(DRAWS, len(data)), seed=1)
    print(f"{replicas.size:,} draws in {time.perf_counter() - start:.3f} s")
    low, high = np.percentile(replicas.mean(1), [5, 95])
    print(
        f"The data's mean is {data.mean():.2f}, and 90% of the replicas' lie from {low:.2f} to {high:.2f}"
    )
    return data, replicas


if __name__ == "__main__":
    main()
