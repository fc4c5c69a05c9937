"""Actions with several parts: MultiDiscrete and MultiBinary spaces, and Dicts and Tuples.

The engine takes such an action as a vector: all its continuous components, each from -1 to 1, and
then the option, counted from 0, that it picks of each discrete factor.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._engine import InputError

# A space as JSON data.
Description = dict[str, Any]


def describe_box(space: Any) -> Description | None:
    """The description of a Box of floats with finite bounds, and None for any other space."""
    from gymnasium import spaces

    if not (
        isinstance(space, spaces.Box) and space.is_bounded() and np.dtype(space.dtype).kind == "f"
    ):
        return None
    return {"low": space.low.tolist(), "high": space.high.tolist(), "dtype": str(space.dtype)}


def describe_action(space: Any) -> Description:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict) and len(space):
        return {"dict": [[key, describe_action(part)] for key, part in space.items()]}
    if isinstance(space, spaces.Tuple) and len(space):
        return {"tuple": [describe_action(part) for part in space]}
    if isinstance(space, spaces.Discrete):
        return {"counts": int(space.n), "starts": int(space.start), "dtype": "int64"}
    if isinstance(space, spaces.MultiDiscrete):
        counts, starts = space.nvec.tolist(), space.start.tolist()
        return {"counts": counts, "starts": starts, "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiBinary):
        return {"counts": np.full(space.shape, 2).tolist(), "starts": 0, "dtype": "int8"}
    if box := describe_box(space):
        return box
    raise InputError(
        f"the action space {space} is unsupported: use Discrete, MultiDiscrete, MultiBinary, a Box"
        " of floats with finite bounds, or a Dict or Tuple of these"
    )


class _Choices:
    """A discrete leaf, each of whose entries is a factor."""

    def __init__(self, description: Description) -> None:
        self.counts = np.asarray(description["counts"])
        self._starts = np.asarray(description["starts"], description["dtype"])
        self.size = self.counts.size
        self.first = 0  # The index of its first entry in the action vector.

    def decode(self, vector: Sequence[float]) -> Any:
        if self.counts.ndim == 0:
            return int(vector[self.first]) + int(self._starts)
        options = np.array(vector[self.first : self.first + self.size], self._starts.dtype)
        return options.reshape(self.counts.shape) + self._starts

    def encode(self, action: Any) -> NDArray[Any]:
        options = np.reshape(action, self.counts.shape).astype(float) - self._starts
        if not ((options >= 0) & (options < self.counts) & (options == options.round())).all():
            raise InputError(f"{action} is not among the options of its action space")
        return np.ravel(options)


class _Components:
    """A continuous leaf."""

    def __init__(self, description: Description) -> None:
        self.low = np.array(description["low"], description["dtype"])
        self.high = np.array(description["high"], description["dtype"])
        self.size = self.low.size
        self.first = 0

    def decode(self, vector: Sequence[float]) -> Any:
        normalized = np.reshape(vector[self.first : self.first + self.size], self.low.shape)
        scaled = self.low + (normalized + 1) / 2 * (self.high - self.low)
        return np.asarray(np.clip(scaled, self.low, self.high), self.low.dtype)

    def encode(self, action: Any) -> NDArray[Any]:
        numbers = np.reshape(action, self.low.shape).astype(self.low.dtype)
        if not ((numbers >= self.low) & (numbers <= self.high)).all():
            raise InputError(f"the action {action} is outside its bounds")
        return np.ravel(2 * (numbers - self.low) / np.maximum(self.high - self.low, 1e-30) - 1)


Leaf = _Choices | _Components
Tree = Leaf | dict[str, "Tree"] | tuple["Tree", ...]


def _tree_of(description: Description) -> Tree:
    if "dict" in description:
        return {key: _tree_of(part) for key, part in description["dict"]}
    if "tuple" in description:
        return tuple(_tree_of(part) for part in description["tuple"])
    return _Choices(description) if "counts" in description else _Components(description)


def _leaves(tree: Tree, value: Any = None) -> Iterator[tuple[Leaf, Any]]:
    """Each leaf, with its part of `value` if there is one."""
    if isinstance(tree, _Choices | _Components):
        yield tree, value
        return
    for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from _leaves(part, None if value is None else value[key])


def _decoded(tree: Tree, vector: Sequence[float]) -> Any:
    if isinstance(tree, dict):
        return {key: _decoded(part, vector) for key, part in tree.items()}
    if isinstance(tree, tuple):
        return tuple(_decoded(part, vector) for part in tree)
    return tree.decode(vector)


def stacked(actions: list[Any]) -> Any:
    """Joins actions into arrays with the batch first, as a vector environment takes them."""
    if actions and isinstance(actions[0], dict):
        return {key: stacked([action[key] for action in actions]) for key in actions[0]}
    if actions and isinstance(actions[0], tuple):
        return tuple(stacked(list(column)) for column in zip(*actions, strict=True))
    return np.array(actions)


class ActionVectors:
    """Converts the actions of one space to the engine's vectors and back."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self._tree = _tree_of(description)
        leaves = [leaf for leaf, _ in _leaves(self._tree)]
        boxes = [leaf for leaf in leaves if isinstance(leaf, _Components)]
        choices = [leaf for leaf in leaves if isinstance(leaf, _Choices)]
        self.low = [float(bound) for box in boxes for bound in box.low.flat]
        self.high = [float(bound) for box in boxes for bound in box.high.flat]
        self.factors = [int(count) for leaf in choices for count in leaf.counts.flat]
        self.size = 0
        ordered: list[Leaf] = [*boxes, *choices]
        for leaf in ordered:
            leaf.first = self.size
            self.size += leaf.size
        if not self.size:
            raise InputError("the action space is empty")

    def decode(self, vector: Sequence[float]) -> Any:
        return _decoded(self._tree, vector)

    def encode(self, action: Any) -> list[float]:
        vector = [math.nan] * self.size
        try:
            for leaf, part in _leaves(self._tree, action):
                vector[leaf.first : leaf.first + leaf.size] = leaf.encode(part).tolist()
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{action!r} does not fit the action space: {error!r}") from None
        return vector

    def first_allowed(self, mask: bytes | None) -> list[float]:
        """The middle of each bound, and the first option that the mask allows of each factor."""
        vector = [0.0] * len(self.low)
        first = 0
        for count in self.factors:
            vector.append(max(mask[first : first + count].find(1), 0) if mask else 0)
            first += count
        return vector

    def allows(self, mask: bytes, vector: Sequence[float]) -> bool:
        firsts = np.cumsum(self.factors) - self.factors
        options = vector[len(self.low) :]
        return all(mask[first + int(option)] for first, option in zip(firsts, options, strict=True))

    def flat_mask(self, mask: Any) -> Any:
        """Joins a mask that has an array for each factor, as Gymnasium's sample() takes it."""
        if isinstance(mask, Mapping):
            parts = [part for leaf, part in _leaves(self._tree, mask) if isinstance(leaf, _Choices)]
        elif isinstance(mask, tuple | list) and any(
            isinstance(part, tuple | list | np.ndarray) for part in mask
        ):
            parts = [part for part in mask if part is not None]
        else:
            return mask
        return np.concatenate([np.ravel(self.flat_mask(part)) for part in parts])
