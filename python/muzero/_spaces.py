"""Converts observations and actions between Gymnasium's spaces and the engine's format.

The engine takes an observation as a frame: the bytes of its named tensors, one after another.
Spaces are kept as plain data, so that a trained agent can run without Gymnasium.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muzero._actions import ActionVectors, Description, describe_action, describe_box
from muzero._engine import FastEncoder, InputError
from muzero._masks import MASK_NAMES, encode_mask, mask_in

# An action in the engine's format: an index from 0, or a vector as muzero._actions describes it.
Action = int | list[float]
# A two-dimensional array with both sides at least this long is treated as a grayscale image.
MIN_GRAY_IMAGE_SIDE = 20


class TensorSpec(NamedTuple):
    """One tensor of a frame. The engine reads these fields."""

    name: str
    dtype: str  # "uint8" or "float32"
    shape: list[int]
    scale: float  # The network's input is the stored value times this.


def is_text(space: Any) -> bool:
    """True for Gymnasium's `Text`, and for any other space of strings."""
    return space.dtype is not None and np.dtype(space.dtype).kind == "U"


def text_parts(space: Any, name: str = "observation") -> Iterator[str]:
    """The names of the parts of Dicts that `describe` leaves out."""
    from gymnasium import spaces

    if is_text(space):
        yield name
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from text_parts(part, f"{name}.{key}")


def describe(space: Any, name: str = "observation") -> Description:
    """An observation space as plain data, to be stored with the weights."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        parts = [(key, part) for key, part in space.items() if not is_text(part)]
        if not parts:
            raise InputError(f"{name} has no part that is numbers: {space}")
        return {"dict": [[key, describe(part, f"{name}.{key}")] for key, part in parts]}
    if isinstance(space, spaces.Tuple):
        return {"tuple": [describe(part, f"{name}.{i}") for i, part in enumerate(space)]}
    if isinstance(space, spaces.Discrete):
        return {"counts": int(space.n), "starts": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"counts": space.nvec.tolist(), "starts": space.start.tolist()}
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        raise InputError(
            f"{name} is the unsupported space {space}: use Box, Discrete, MultiDiscrete,"
            " MultiBinary, Dict or Tuple"
        )
    low, high = (space.low.min(), space.high.max()) if isinstance(space, spaces.Box) else (0, 1)
    shape = [int(extent) for extent in space.shape]
    fits_in_bytes = np.dtype(space.dtype).kind in "biu" and low >= 0 and high <= 255
    return {
        "shape": shape,
        "type": "uint8" if fits_in_bytes else "float32",
        "scale": 1 / max(float(high), 1) if fits_in_bytes else 1,
        "channels_first": len(shape) == 3 and shape[0] < min(shape[1:]),
    }


@dataclass(frozen=True)
class Leaf:
    """One array of a possibly nested observation, reached by a path of keys.

    A discrete leaf, whose description has "counts", is one-hot encoded.
    """

    path: tuple[str | int, ...]
    description: Description

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    def tensor(self) -> TensorSpec:
        if "counts" in self.description:
            return TensorSpec(self.name, "uint8", [int(np.sum(self.description["counts"]))], 1)
        shape = self.description["shape"]
        if self.description["channels_first"]:
            shape = [*shape[1:], shape[0]]
        elif len(shape) == 2 and min(shape) >= MIN_GRAY_IMAGE_SIDE:
            shape = [*shape, 1]
        elif len(shape) not in (3, 4):
            shape = [math.prod(shape)]
        return TensorSpec(self.name, self.description["type"], shape, self.description["scale"])

    def encode(self, observation: Any) -> bytes:
        try:
            for key in self.path:
                observation = observation[key]
        except (KeyError, IndexError, TypeError):
            raise InputError(f"the observation has no '{self.name}'") from None
        description = self.description
        if isinstance(description.get("counts"), int) and isinstance(observation, int):
            return self._one_hot(observation - description["starts"], description["counts"])
        array = np.asarray(observation)
        shape = np.shape(description["counts"]) if "counts" in description else description["shape"]
        if array.shape != tuple(shape) or array.dtype.kind not in "biuf":
            raise InputError(
                f"'{self.name}' must be numbers of shape {tuple(shape)}, and is a"
                f" {type(observation).__name__} of {array.dtype} with shape {array.shape}"
            )
        if "counts" in description:
            pairs = zip(
                (array - description["starts"]).flat, np.ravel(description["counts"]), strict=True
            )
            return b"".join(self._one_hot(index, count) for index, count in pairs)
        if description["type"] == "uint8" and array.dtype not in (np.uint8, np.bool_):
            fits = (array >= 0) & (array <= 255) & (array == array.round())
            if not fits.all():
                raise InputError(
                    f"'{self.name}' must be whole numbers from 0 to 255, and has {array[~fits][0]}"
                )
        array = array.astype(description["type"], copy=False)
        return (array.transpose(1, 2, 0) if description["channels_first"] else array).tobytes()

    def _one_hot(self, index: float, count: int) -> bytes:
        if not 0 <= index < count or index != int(index):
            raise InputError(f"'{self.name}' is {index} past its start, outside its {count} values")
        return bytes(int(index)) + b"\1" + bytes(int(count - index - 1))

    def decode(self, frame: bytes, offset: int) -> tuple[Any, int]:
        """Returns the array that starts at `offset`, and the offset of the next one."""
        _, dtype, shape, _ = self.tensor()
        array = np.frombuffer(frame, dtype, math.prod(shape), offset).copy()
        end = offset + array.nbytes
        if "counts" in self.description:
            counts = np.asarray(self.description["counts"])
            one_hot_offsets = np.cumsum(counts) - counts.ravel()
            indices = (np.flatnonzero(array) - one_hot_offsets).reshape(counts.shape)
            return indices + self.description["starts"], end
        if self.description["channels_first"]:
            return array.reshape(shape).transpose(2, 0, 1), end
        return array.reshape(self.description["shape"]), end


def leaves_of(description: Description, path: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    if "dict" in description:
        for key, part in description["dict"]:
            yield from leaves_of(part, (*path, key))
    elif "tuple" in description:
        for index, part in enumerate(description["tuple"]):
            yield from leaves_of(part, (*path, index))
    else:
        yield Leaf(path, description)


def split_rows(description: Description, batch: Any) -> list[Any]:
    """Splits arrays with the batch first, in dicts and tuples as described. A list stays as it is."""
    if isinstance(batch, list):
        return batch
    if "dict" in description:
        keys = [key for key, _ in description["dict"]]
        columns = [split_rows(part, batch[key]) for key, part in description["dict"]]
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    if "tuple" in description:
        return list(zip(*map(split_rows, description["tuple"], batch), strict=True))
    return list(batch)


class Codec:
    """Converts observations, actions and masks to the engine's format and back."""

    def __init__(
        self,
        observation: Description,
        actions: int,
        first_action: int = 0,
        box: Description | None = None,
        skipped_parts: Iterable[str] = (),
        action: Description | None = None,
    ) -> None:
        """`box` describes a continuous action: its `low`, `high` and `dtype`. `action` describes
        an action with several parts, as in muzero._actions."""
        self.vectors = ActionVectors(action) if action else None
        self.action_description = action or {}
        self.observation = observation
        self.box = box
        self.skipped_parts = list(skipped_parts)
        self.low = np.array(box["low"], box["dtype"]) if box else np.array([])
        self.high = np.array(box["high"], box["dtype"]) if box else np.array([])
        self.actions = actions
        self.first_action = first_action
        self.leaves = list(leaves_of(observation))
        self.fast = FastEncoder(self.leaves, actions, MASK_NAMES)
        columns = (self.low, self.high - self.low, self.high)
        self._ranges = list(zip(*(column.ravel().tolist() for column in columns), strict=True))

    @classmethod
    def for_spaces(cls, observation_space: Any, action_space: Any) -> "Codec":
        from gymnasium import spaces

        skipped = text_parts(observation_space)
        if box := describe_box(action_space):
            return cls(describe(observation_space), 1, box=box, skipped_parts=skipped)
        if not isinstance(action_space, spaces.Discrete):
            action = describe_action(action_space)
            options = sum(ActionVectors(action).factors)
            return cls(
                describe(observation_space), options or 1, skipped_parts=skipped, action=action
            )
        return cls(
            describe(observation_space),
            int(action_space.n),
            int(action_space.start),
            skipped_parts=skipped,
        )

    @classmethod
    def for_agent(cls, stored: Mapping[str, Any]) -> "Codec":
        """From the spaces stored with an agent. Only Python environments store `notes`."""
        if stored["notes"]:
            return cls(actions=stored["actions"], **json.loads(stored["notes"]))
        parts = [
            [name, {"shape": shape, "type": dtype, "scale": scale, "channels_first": False}]
            for name, dtype, shape, scale in stored["tensors"]
        ]
        box = (
            {"low": stored["low"], "high": stored["high"], "dtype": "float32"}
            if stored["low"]
            else None
        )
        observation = parts[0][1] if len(parts) == 1 else {"dict": parts}
        if not stored["factors"]:
            return cls(observation, stored["actions"], box=box)
        options = {"counts": stored["factors"], "starts": 0, "dtype": "int64"}
        action = {"tuple": [box, options]} if box else options
        return cls(observation, stored["actions"], action=action)

    @property
    def notes(self) -> str:
        """JSON that the engine stores with the weights, from which `for_agent` rebuilds this."""
        notes = {
            "observation": self.observation,
            "first_action": self.first_action,
            "box": self.box,
        }
        return json.dumps({**notes, "action": self.vectors.description} if self.vectors else notes)

    def tables(self) -> dict[str, list[int]]:
        """The shape of each array of two axes, by the name of its tensor, which is flat."""
        return {
            leaf.name: shape
            for leaf in self.leaves
            if len(shape := leaf.description.get("shape", ())) == 2
        }

    def decode_action(self, action: Action) -> Any:
        if isinstance(action, int):
            return action + self.first_action
        if self.vectors:
            return self.vectors.decode(action)
        # This repeats `scale_to_bounds` without NumPy, which would be slower than a typical step.
        values = [
            min(max(low + (value + 1) / 2 * width, low), high)
            for value, (low, width, high) in zip(action, self._ranges, strict=True)
        ]
        return np.array(values, self.low.dtype).reshape(self.low.shape)

    def scale_to_bounds(self, normalized: NDArray[Any]) -> NDArray[Any]:
        """Scales values from [-1, 1] to the bounds of the action space."""
        scaled = self.low + (normalized + 1) / 2 * (self.high - self.low)
        return np.asarray(np.clip(scaled, self.low, self.high), self.low.dtype)

    def encode_action(self, action: Any) -> tuple[int, list[float]]:
        """Returns (index, []) for a discrete action, and (0, vector) for any other."""
        if self.vectors:
            return 0, self.vectors.encode(action)
        if not self.box:
            if action != int(action) or not 0 <= int(action) - self.first_action < self.actions:
                raise InputError(f"{action} is not one of the {self.actions} actions")
            return int(action) - self.first_action, []
        return 0, ActionVectors(self.box).encode(action)

    def encode(self, observation: Any) -> bytes:
        return self.fast.frame(observation) or b"".join(
            [leaf.encode(observation) for leaf in self.leaves]
        )

    def decode(self, frame: bytes) -> Any:
        offset = 0

        def build(description: Description) -> Any:
            nonlocal offset
            if "dict" in description:
                return {key: build(part) for key, part in description["dict"]}
            if "tuple" in description:
                return tuple(build(part) for part in description["tuple"])
            value, offset = Leaf((), description).decode(frame, offset)
            return value

        return build(self.observation)

    def mask(self, given: Any, observation: Any) -> bytes | None:
        """Encodes the given mask, or else the observation's `action_mask`, if it has one."""
        if given is None:
            given = mask_in(observation)
        if given is None:
            return None
        return encode_mask(self.vectors.flat_mask(given) if self.vectors else given, self.actions)

    def split_batch(self, batch: Any) -> list[Any]:
        """Splits a vector environment's batch into observations. A list is returned unchanged."""
        try:
            return split_rows(self.observation, batch)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"this is not a batch of the agent's observations: {error!r}"
            ) from None
