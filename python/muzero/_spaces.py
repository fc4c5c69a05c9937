"""Gymnasium's spaces as the engine's named tensors. An agent needs no Gymnasium to use them."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._engine import InputError
from muzero._masks import encode_mask, mask_in

Description = dict[str, Any]
Tensor = tuple[str, str, list[int], float]  # name, type, shape, scale
# As the engine gives it: a number from 0, or a continuous action's controls, each from -1 to 1.
Action = int | list[float]
SMALLEST_GRAY_IMAGE = 20


def describe(space: Any, name: str = "observation") -> Description:
    """An observation space as plain data, to be stored with the weights."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        return {"dict": [[key, describe(part, f"{name}.{key}")] for key, part in space.items()]}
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
    in_bytes = np.dtype(space.dtype).kind in "biu" and low >= 0 and high <= 255
    return {
        "shape": shape,
        "type": "uint8" if in_bytes else "float32",
        "scale": 1 / max(float(high), 1) if in_bytes else 1,
        "channels_first": len(shape) == 3 and shape[0] < min(shape[1:]),
    }


@dataclass(frozen=True)
class Leaf:
    """One array of an observation, reached by a path of keys."""

    path: tuple[str | int, ...]
    described: Description

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    def tensor(self) -> Tensor:
        if "counts" in self.described:
            return self.name, "uint8", [int(np.sum(self.described["counts"]))], 1
        shape = self.described["shape"]
        if self.described["channels_first"]:
            shape = [*shape[1:], shape[0]]
        elif len(shape) == 2 and min(shape) >= SMALLEST_GRAY_IMAGE:
            shape = [*shape, 1]
        elif len(shape) != 3:
            shape = [math.prod(shape)]
        return self.name, self.described["type"], shape, self.described["scale"]

    def encode(self, observation: Any) -> bytes:
        try:
            for key in self.path:
                observation = observation[key]
        except (KeyError, IndexError, TypeError):
            raise InputError(f"the observation has no '{self.name}'") from None
        described = self.described
        if isinstance(described.get("counts"), int) and isinstance(observation, int):
            return self._one_hot(observation - described["starts"], described["counts"])
        array = np.asarray(observation)
        shape = np.shape(described["counts"]) if "counts" in described else described["shape"]
        if array.shape != tuple(shape) or array.dtype.kind not in "biuf":
            raise InputError(
                f"'{self.name}' must be numbers of shape {tuple(shape)}, and is a"
                f" {type(observation).__name__} of {array.dtype} with shape {array.shape}"
            )
        if "counts" in described:
            pairs = zip(
                (array - described["starts"]).flat, np.ravel(described["counts"]), strict=True
            )
            return b"".join(self._one_hot(index, count) for index, count in pairs)
        if described["type"] == "uint8" and array.dtype not in (np.uint8, np.bool_):
            fits = (array >= 0) & (array <= 255) & (array == array.round())
            if not fits.all():
                raise InputError(
                    f"'{self.name}' must be whole numbers from 0 to 255, and has {array[~fits][0]}"
                )
        array = array.astype(described["type"], copy=False)
        return (array.transpose(1, 2, 0) if described["channels_first"] else array).tobytes()

    def _one_hot(self, index: float, count: int) -> bytes:
        if not 0 <= index < count or index != int(index):
            raise InputError(f"'{self.name}' is {index} past its start, outside its {count} values")
        return bytes(int(index)) + b"\1" + bytes(int(count - index - 1))

    def decode(self, frame: bytes, offset: int) -> tuple[Any, int]:
        """The array at `offset`, and the offset after it."""
        _, dtype, shape, _ = self.tensor()
        array = np.frombuffer(frame, dtype, math.prod(shape), offset).copy()
        end = offset + array.nbytes
        if "counts" in self.described:
            counts = np.asarray(self.described["counts"])
            firsts = np.cumsum(counts) - counts.ravel()
            return (array.nonzero()[0] - firsts).reshape(counts.shape) + self.described[
                "starts"
            ], end
        if self.described["channels_first"]:
            return array.reshape(shape).transpose(2, 0, 1), end
        return array.reshape(self.described["shape"]), end


def leaves_of(described: Description, path: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    if "dict" in described or "tuple" in described:
        for key, part in described.get("dict") or enumerate(described.get("tuple", ())):
            yield from leaves_of(part, (*path, key))
    else:
        yield Leaf(path, described)


class Codec:
    """Turns observations into frames and back, and knows how actions are numbered."""

    def __init__(
        self,
        observation: Description,
        actions: int,
        first_action: int = 0,
        box: Description | None = None,
    ) -> None:
        """`box` describes a continuous action: its `low`, `high` and `dtype`."""
        self.observation = observation
        self.box = box
        self.low, self.high = (
            np.array(box[key] if box else [], box["dtype"] if box else None)
            for key in ("low", "high")
        )
        self.actions = actions
        self.first_action = first_action
        self.leaves = list(leaves_of(observation))

    @classmethod
    def for_spaces(cls, observation_space: Any, action_space: Any) -> "Codec":
        from gymnasium import spaces

        if (
            isinstance(action_space, spaces.Box)
            and action_space.is_bounded()
            and np.dtype(action_space.dtype).kind == "f"
        ):
            box = {
                "low": action_space.low.tolist(),
                "high": action_space.high.tolist(),
                "dtype": str(action_space.dtype),
            }
            return cls(describe(observation_space), 1, box=box)
        if not isinstance(action_space, spaces.Discrete):
            raise InputError(
                f"the action space {action_space} is unsupported: use Discrete, or a Box of floats with finite bounds"
            )
        return cls(describe(observation_space), int(action_space.n), int(action_space.start))

    @classmethod
    def for_agent(cls, stored: Mapping[str, Any]) -> "Codec":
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
        return cls(parts[0][1] if len(parts) == 1 else {"dict": parts}, stored["actions"], box=box)

    @property
    def notes(self) -> str:
        return json.dumps(
            {"observation": self.observation, "first_action": self.first_action, "box": self.box}
        )

    def decode_action(self, action: Action) -> Any:
        if isinstance(action, int):
            return action + self.first_action
        return self.within_bounds(np.reshape(action, self.low.shape))

    def within_bounds(self, controls: NDArray[Any]) -> NDArray[Any]:
        scaled = self.low + (controls + 1) / 2 * (self.high - self.low)
        return np.asarray(np.clip(scaled, self.low, self.high), self.low.dtype)

    def encode_action(self, action: Any) -> tuple[int, list[float]]:
        if not self.box:
            if action != int(action) or not 0 <= int(action) - self.first_action < self.actions:
                raise InputError(f"{action} is not one of the {self.actions} actions")
            return int(action) - self.first_action, []
        numbers = np.reshape(action, self.low.shape).astype(self.low.dtype)
        if not ((numbers >= self.low) & (numbers <= self.high)).all():
            raise InputError(f"the action {action} is outside its bounds")
        return 0, np.ravel(
            2 * (numbers - self.low) / np.maximum(self.high - self.low, 1e-30) - 1
        ).tolist()

    def encode(self, observation: Any) -> bytes:
        return b"".join([leaf.encode(observation) for leaf in self.leaves])

    def decode(self, frame: bytes) -> Any:
        offset = 0

        def build(described: Description) -> Any:
            nonlocal offset
            if "dict" in described:
                return {key: build(part) for key, part in described["dict"]}
            if "tuple" in described:
                return tuple(build(part) for part in described["tuple"])
            value, offset = Leaf((), described).decode(frame, offset)
            return value

        return build(self.observation)

    def mask(self, given: Any, observation: Any) -> bytes | None:
        """The mask given, or else the observation's own `action_mask`, if it has one."""
        if given is None:
            given = mask_in(observation)
        return None if given is None else encode_mask(given, self.actions)

    def rows_of(self, batch: Any) -> list[Any]:
        """A list of observations as it is, and a vector environment's batch taken apart."""

        def split(described: Description, part: Any) -> list[Any]:
            if "dict" in described:
                keys = [key for key, _ in described["dict"]]
                columns = [split(inner, part[key]) for key, inner in described["dict"]]
                return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
            if "tuple" in described:
                return list(zip(*map(split, described["tuple"], part), strict=True))
            return list(part)

        try:
            return batch if isinstance(batch, list) else split(self.observation, batch)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"this is not a batch of the agent's observations: {error!r}"
            ) from None
