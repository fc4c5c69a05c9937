"""State that lives outside `get_state()`: in wrappers, and in PettingZoo's own attributes."""

import pickle
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from muzero._introspection import Path, follow, name_of, reachable

# Descriptions and recordings that Gymnasium's wrappers keep.
NOT_STATE = frozenset(
    (
        *("_saved_kwargs", "_cached_spec", "_metadata", "_action_space", "_observation_space"),
        *("frame_list", "recorded_frames"),
    )
)
# Anything larger is taken for a log or a table.
MOST_ITEMS = 10_000
MOST_BYTES = 4_000_000
# Exact types, since a subclass would come back from a checkpoint as its base.
SCALARS = frozenset((type(None), bool, int, float, str, bytes))
SEQUENCES = frozenset((list, tuple, deque, set))

# For each object, some of its attributes.
Attributes = dict[str, dict[str, Any]]
# Objects by their ids.
Objects = Mapping[int, Any]


class Initial(NamedTuple):
    """An attribute as it was when the environment was made."""

    value: Any
    pickled: bytes | None  # if it is plain data
    changes_in_place: bool


def _is_plain(value: Any, shared: Objects) -> bool:
    size = 0
    parts = [value]
    for part in parts:
        kind = type(part)
        if kind in SCALARS:
            continue
        if id(part) in shared:
            return False
        if kind is dict or kind in SEQUENCES:
            if len(parts) + len(part) > MOST_ITEMS:
                return False
            parts += part
            parts += part.values() if kind is dict else ()
        elif (kind is np.ndarray or isinstance(part, np.generic)) and part.dtype.kind in "biufcSU":
            size += part.nbytes
        else:
            return False
    return size <= MOST_BYTES


def mutable_parts(layers: list[Any], first_layer: int = 0) -> Objects:
    """What the layers from that one outwards hold."""
    return {
        id(value): value
        for path, value in reachable(layers)
        if path[0] >= first_layer
        and len(path) > 1
        and type(value) not in SCALARS
        and type(value) is not tuple
    }


class WrapperState:
    """The plain data in the attributes of wrappers, and of the objects that they hold.

    Only what has changed since the environment was made is saved. The rest is its configuration,
    which a resume must take from the user's code as it is then.
    """

    def __init__(
        self, layers: list[Any], core_attributes: Collection[str], shared: Objects
    ) -> None:
        """`core_attributes` are the environment's own that its author would not think to save.

        `shared` belongs to the user and to no one game, so it is never saved or changed.
        """
        self._layers = layers
        self._core_attributes = core_attributes
        self._shared = shared
        self._paths: dict[str, Path] = {}
        self.discover()
        of_core = mutable_parts(layers[:1]) if len(layers) > 1 else {}
        self._initial: dict[str, dict[str, Initial]] = {}
        for name, attributes, keys in self._holders():
            initial = self._initial[name] = {}
            for key in keys:
                value = attributes[key]
                # What a wrapper has borrowed from the environment is for set_state() to restore.
                is_borrowed = id(value) in of_core and self._paths[name][0] > 0
                if key in NOT_STATE or is_borrowed or not _is_plain(value, shared):
                    initial[key] = Initial(value, None, False)
                else:
                    initial[key] = Initial(value, pickle.dumps(value), type(value) not in SCALARS)

    def discover(self) -> None:
        outside: set[Path] = set()
        for path, value in reachable(self._layers):
            of_core = path[0] == 0 and len(path) == 2 and path[1] not in self._core_attributes
            if (
                of_core
                or path[:-1] in outside
                or path[-1] in NOT_STATE
                or id(value) in self._shared
            ):
                outside.add(path)
            elif path == (0,) and not self._core_attributes:
                continue
            elif hasattr(value, "__dict__") and (len(path) == 1 or not callable(value)):
                self._paths[name_of(self._layers, path)] = path

    def _holders(self) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
        """Each object's name, its attributes, and the names of those that may be state."""
        for name, path in self._paths.items():
            attributes = getattr(follow(self._layers, path), "__dict__", None)
            if isinstance(attributes, dict):
                keys = self._core_attributes if path == (0,) else attributes
                yield name, attributes, [key for key in keys if key in attributes]

    def _has_changed(self, name: str, key: str, value: Any) -> bool:
        initial = self._initial.get(name, {}).get(key)
        if initial and initial.value is value and not initial.changes_in_place:
            return False
        if key in NOT_STATE or not _is_plain(value, self._shared):
            return False
        return not initial or pickle.dumps(value) != initial.pickled

    def save(self) -> Attributes:
        """The values themselves, which the next step may change."""
        return {
            name: {
                key: attributes[key]
                for key in keys
                if self._has_changed(name, key, attributes[key])
            }
            for name, attributes, keys in self._holders()
        }

    def restore(self, saved: Attributes) -> None:
        for name, attributes, _ in self._holders():
            own = saved.get(name, {})
            for key, initial in self._initial.get(name, {}).items():
                if key in own or not initial.pickled:
                    continue
                if self._has_changed(name, key, attributes.get(key)):
                    attributes[key] = pickle.loads(initial.pickled)
            for key, value in own.items():
                if id(attributes.get(key)) not in self._shared:
                    attributes[key] = value
