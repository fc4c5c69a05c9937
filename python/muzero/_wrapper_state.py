"""Saves the state that `get_state()` leaves out: that of wrappers, and PettingZoo's bookkeeping."""

import pickle
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from muzero._introspection import ObjectPath, follow_path, path_name, reachable_objects

# Attributes in which Gymnasium's wrappers keep descriptions and recordings.
NOT_STATE = frozenset(
    (
        "_saved_kwargs",
        "_cached_spec",
        "_metadata",
        "_action_space",
        "_observation_space",
        "frame_list",
        "recorded_frames",
    )
)
# A larger value is assumed to be a log or a lookup table, and is not saved.
MAX_ITEMS = 10_000
MAX_BYTES = 4_000_000
# Types must match exactly, because a subclass would be restored as its base class.
SCALARS = frozenset((type(None), bool, int, float, str, bytes))
CONTAINERS = frozenset((list, tuple, deque, set))

# Attribute values, by the object's path name and then by the attribute's name.
AttributesByObject = dict[str, dict[str, Any]]
ObjectsById = Mapping[int, Any]

UNWRAPPED_ENV: ObjectPath = (0,)


class InitialValue(NamedTuple):
    """An attribute as it was when the environment was made."""

    value: Any
    pickled: bytes | None  # None unless the value is plain data that may be saved.
    changes_in_place: bool


def _is_plain_data(value: Any, shared: ObjectsById) -> bool:
    """Whether the value is small, holds no shared object, and has only built-in or NumPy data."""
    size = 0
    parts = [value]
    for part in parts:  # The list grows as containers are opened.
        kind = type(part)
        if kind in SCALARS:
            continue
        if id(part) in shared:
            return False
        if kind is dict or kind in CONTAINERS:
            if len(parts) + len(part) > MAX_ITEMS:
                return False
            parts += part
            if kind is dict:
                parts += part.values()
        elif (kind is np.ndarray or isinstance(part, np.generic)) and part.dtype.kind in "biufcSU":
            size += part.nbytes
        else:
            return False
    return size <= MAX_BYTES


def mutable_objects(chain: list[Any], first_index: int = 0) -> ObjectsById:
    """The mutable objects that the members of the chain hold, from `first_index` outwards."""
    return {
        id(value): value
        for path, value in reachable_objects(chain)
        if path[0] >= first_index
        and len(path) > 1
        and type(value) not in SCALARS
        and type(value) is not tuple
    }


class WrapperState:
    """Saves and restores the plain data in the attributes of wrappers and the objects they hold.

    Only what has changed since the environment was made is saved. The rest is configuration, which
    a resumed run must take from the user's current code.
    """

    def __init__(
        self, chain: list[Any], env_attributes: Collection[str], shared: ObjectsById
    ) -> None:
        """`env_attributes` names attributes of the unwrapped environment that are saved too.

        They are those that its author would not think to put in get_state(). The objects in
        `shared` belong to the user and not to any one game, so they are never saved or changed.
        """
        self._chain = chain
        self._env_attributes = env_attributes
        self._shared = shared
        self._paths: dict[str, ObjectPath] = {}
        self.tracks_any = False
        self.discover()
        env_objects = mutable_objects(chain[:1]) if len(chain) > 1 else {}
        self._initial: dict[str, dict[str, InitialValue]] = {}
        for name, attributes, keys in self._tracked_objects():
            initial = self._initial[name] = {}
            for key in keys:
                value = attributes[key]
                # If a wrapper refers to one of the environment's objects, set_state() restores it.
                is_borrowed = id(value) in env_objects and self._paths[name][0] > 0
                if key in NOT_STATE or is_borrowed or not _is_plain_data(value, shared):
                    initial[key] = InitialValue(value, pickled=None, changes_in_place=False)
                else:
                    initial[key] = InitialValue(
                        value, pickle.dumps(value), changes_in_place=type(value) not in SCALARS
                    )

    def discover(self) -> None:
        """Finds the objects whose attributes may hold state."""
        excluded: set[ObjectPath] = set()
        for path, value in reachable_objects(self._chain):
            is_left_to_get_state = (
                path[0] == 0 and len(path) == 2 and path[1] not in self._env_attributes
            )
            if (
                is_left_to_get_state
                or path[:-1] in excluded
                or path[-1] in NOT_STATE
                or id(value) in self._shared
            ):
                excluded.add(path)
            elif path == UNWRAPPED_ENV and not self._env_attributes:
                continue
            elif hasattr(value, "__dict__") and (len(path) == 1 or not callable(value)):
                self._paths[path_name(self._chain, path)] = path
                self.tracks_any = True

    def _tracked_objects(self) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
        """Each object's name, its attributes, and the names of those that may be state."""
        for name, path in self._paths.items():
            attributes = getattr(follow_path(self._chain, path), "__dict__", None)
            if isinstance(attributes, dict):
                keys = self._env_attributes if path == UNWRAPPED_ENV else attributes
                yield name, attributes, [key for key in keys if key in attributes]

    def _has_changed(self, name: str, key: str, value: Any) -> bool:
        initial = self._initial.get(name, {}).get(key)
        if initial and initial.value is value and not initial.changes_in_place:
            return False
        if key in NOT_STATE or not _is_plain_data(value, self._shared):
            return False
        return not initial or pickle.dumps(value) != initial.pickled

    def save(self) -> AttributesByObject:
        """The changed attributes. They are not copied, so the next step may alter them."""
        return {
            name: {
                key: attributes[key]
                for key in keys
                if self._has_changed(name, key, attributes[key])
            }
            for name, attributes, keys in self._tracked_objects()
        }

    def restore(self, saved: AttributesByObject) -> None:
        for name, attributes, _ in self._tracked_objects():
            saved_values = saved.get(name, {})
            for key, initial in self._initial.get(name, {}).items():
                if key in saved_values or not initial.pickled:
                    continue
                if self._has_changed(name, key, attributes.get(key)):
                    attributes[key] = pickle.loads(initial.pickled)
            for key, value in saved_values.items():
                if id(attributes.get(key)) not in self._shared:
                    attributes[key] = value
