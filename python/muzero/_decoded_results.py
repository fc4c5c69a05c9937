"""Turns the engine's search results into ones with the environment's own actions."""

import dataclasses

import numpy as np

from muzero._actions import ActionVectors, stacked
from muzero._search import PackedResults, SearchResult, unpack_results
from muzero._spaces import Codec


def decode_results(codec: Codec, packed: PackedResults, count: int) -> SearchResult:
    """Results with the batch first. Actions with several parts come in lists."""
    if count and codec.vectors:
        return _with_parts(codec.vectors, packed, count)
    if count and codec.box:
        return _within_bounds(codec, packed, count)
    return unpack_results(packed, codec.actions, codec.first_action)


def _with_parts(vectors: ActionVectors, packed: PackedResults, count: int) -> SearchResult:
    drawn = np.frombuffer(packed.samples, np.float32).reshape(count, -1, vectors.size)
    rows = unpack_results(packed, drawn.shape[1])
    chosen = drawn[np.arange(count), rows.action]
    if packed.blends:
        chosen = np.frombuffer(packed.blends, np.float32).reshape(chosen.shape)
    return dataclasses.replace(
        rows,
        action=[vectors.decode(vector) for vector in chosen.tolist()],
        samples=[stacked([vectors.decode(vector) for vector in row]) for row in drawn.tolist()],
    )


def _within_bounds(codec: Codec, packed: PackedResults, count: int) -> SearchResult:
    drawn = np.frombuffer(packed.samples, np.float32).reshape(count, -1, *codec.low.shape)
    samples = codec.scale_to_bounds(drawn)
    rows = unpack_results(packed, samples.shape[1])
    if packed.blends:
        blends = np.frombuffer(packed.blends, np.float32).reshape(samples[:, 0].shape)
        actions = codec.scale_to_bounds(blends)
    else:
        actions = samples[np.arange(count), rows.action]
    return dataclasses.replace(rows, action=actions, samples=samples)
