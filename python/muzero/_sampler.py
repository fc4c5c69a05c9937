"""A fast sampler of truncated normal distributions."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muzero import _engine
from muzero._engine import InputError


def truncated_normal(
    loc: ArrayLike,
    scale: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    size: int | tuple[int, ...] | None = None,
    seed: int | None = None,
) -> Any:
    """Draws from normals cut off at `low` and `high`, which are absolute and may be infinite.

    The parameters broadcast against each other and `size`. The result is an array of float64, or
    a float if all are scalars and there is no size.
    """
    if seed is not None and not 0 <= seed < 2**64:
        raise InputError(f"seed must be from 0 to 2**64 - 1, and is {seed}")
    try:
        parameters = [np.asarray(value, np.float64) for value in (loc, scale, low, high)]
        shape = (
            np.broadcast_shapes(*(array.shape for array in parameters)) if size is None else size
        )
        draws = np.empty(shape)
        broadcast = [np.broadcast_to(array, draws.shape) for array in parameters]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"loc, scale, low and high must be numbers that broadcast to the size: {error}"
        ) from None
    # A parameter with a single value is passed once, and not repeated for every draw.
    columns = [
        np.ravel(array if array.size == 1 else expanded)
        for array, expanded in zip(parameters, broadcast, strict=True)
    ]
    _engine.truncated_normal(
        columns, draws.reshape(-1), secrets.randbits(64) if seed is None else int(seed)
    )
    return float(draws) if size is None and draws.ndim == 0 else draws
