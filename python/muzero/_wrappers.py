"""State that lives outside `get_state()`: in wrappers, and in PettingZoo's own attributes."""

import contextlib
from collections import deque
from collections.abc import Collection
from typing import Any

import numpy as np

from muzero._layers import Path, follow, name_of, reachable
from muzero._state import Unstorable, from_json, to_json

# Descriptions that Gymnasium's wrappers keep, and that are the same in every game.
NOT_STATE = frozenset(
    ("_saved_kwargs", "_cached_spec", "_metadata", "_action_space", "_observation_space")
)
# Anything larger is a log or a recording.
MOST_ITEMS = 10_000
MOST_BYTES = 1 << 24
CONTAINERS = (list, deque, dict, set)

# For each object, its attributes as JSON data.
Attributes = dict[str, dict[str, Any]]


def _is_small(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.nbytes <= MOST_BYTES
    return not isinstance(value, CONTAINERS) or len(value) <= MOST_ITEMS


def _refill(container: Any, content: Any) -> None:
    container.clear()
    if isinstance(container, dict | set):
        container.update(content)
    else:
        container.extend(content)


class WrapperState:
    """The plain data in the attributes of wrappers, and of the objects that they hold.

    Only what has changed since the environment was made is saved. The rest is its configuration,
    which a resume must take from the user's code as it is then.
    """

    def __init__(self, layers: list[Any], core_attributes: Collection[str]) -> None:
        """`core_attributes` are the environment's own that its author would not think to save."""
        self._layers = layers
        self._core_attributes = core_attributes
        self._paths: dict[str, Path] = {}
        self.discover()
        self._initial = self._capture()
        # The user may hold these too, so they are refilled and never replaced.
        self._first_containers = {
            id(value): value
            for attributes in self._holders().values()
            for value in attributes.values()
            if isinstance(value, CONTAINERS)
        }

    def discover(self) -> None:
        for path, value in reachable(self._layers):
            of_core = path[0] == 0 and len(path) > 1 and path[1] not in self._core_attributes
            is_object = hasattr(value, "__dict__") and (len(path) == 1 or not callable(value))
            if is_object and not of_core and NOT_STATE.isdisjoint(path):
                self._paths[name_of(self._layers, path)] = path

    def _holders(self) -> dict[str, dict[str, Any]]:
        found = {name: follow(self._layers, path) for name, path in self._paths.items()}
        return {
            name: vars(holder)
            for name, holder in found.items()
            if isinstance(getattr(holder, "__dict__", None), dict)
        }

    def _capture(self) -> Attributes:
        captured: Attributes = {}
        for name, attributes in self._holders().items():
            keys = self._core_attributes if self._paths[name] == (0,) else list(attributes)
            own = captured[name] = {}
            for key in keys:
                if key in attributes and key not in NOT_STATE and _is_small(attributes[key]):
                    with contextlib.suppress(Unstorable, RecursionError):
                        own[key] = to_json(attributes[key])
        return captured

    def save(self) -> Attributes:
        changed: Attributes = {}
        for name, attributes in self._capture().items():
            initial = self._initial.get(name, {})
            for key, data in attributes.items():
                if key not in initial or initial[key] != data:
                    changed.setdefault(name, {})[key] = data
        return changed

    def restore(self, saved: Attributes) -> None:
        present = self._capture()
        for name, attributes in self._holders().items():
            own = saved.get(name, {})
            # What cannot be stored now, such as a connection made since, stays as it is.
            unchanged = {k: v for k, v in self._initial.get(name, {}).items() if k in present[name]}
            for key, data in {**unchanged, **own}.items():
                if key in present[name] and present[name][key] == data:
                    continue
                value = from_json(data)
                old = attributes.get(key)
                if id(old) in self._first_containers and isinstance(old, type(value)):
                    _refill(old, value)
                else:
                    attributes[key] = value
