"""Copies states and environments, several times faster than `copy.deepcopy` does alone."""

import copy
from typing import Any

import numpy as np

from muzero._introspection import wrapper_chain

# A copy can share values of these types, which never change or are only used for rendering.
_SHARED_TYPES: set[type] = {type(None), bool, int, float, complex, str, bytes, range}


def is_shared(kind: type) -> bool:
    from gymnasium import Space
    from gymnasium.envs.registration import EnvSpec

    # These cannot be copied, and an environment that has rendered holds them.
    if kind.__module__.startswith("pygame") and kind.__name__ in ("Surface", "Clock", "Font"):
        return True
    return issubclass(kind, np.number | np.bool_ | Space | EnvSpec)


def copied(value: Any, memo: dict[int, Any]) -> Any:
    """As `copy.deepcopy`, whose `memo` it shares."""
    kind = type(value)
    if kind in _SHARED_TYPES:
        return value
    if kind is tuple:
        return tuple([copied(item, memo) for item in value])
    if (known := memo.get(id(value))) is not None:
        return known
    if kind is np.ndarray and not value.dtype.hasobject:
        result = memo[id(value)] = value.copy("K")
    elif kind is list:
        result = memo[id(value)] = []
        result += [item if type(item) in _SHARED_TYPES else copied(item, memo) for item in value]
    elif kind is dict:
        result = memo[id(value)] = {}
        for key, item in value.items():
            result[copied(key, memo)] = item if type(item) in _SHARED_TYPES else copied(item, memo)
    elif is_shared(kind):
        _SHARED_TYPES.add(kind)
        result = value
    else:
        result = copy.deepcopy(value, memo)
    return result


def copied_env(env: Any) -> Any:
    """A copy of an environment and its wrappers, which does not render.

    Many environments pickle as their constructor's arguments, which would lose the episode. So
    their attributes are copied, unless they say how to copy them.
    """
    from gymnasium.utils import EzPickle

    memo: dict[int, Any] = {}
    by_attributes = [
        member
        for member in wrapper_chain(env)
        if not hasattr(kind := type(member), "__deepcopy__")
        and (
            isinstance(member, EzPickle)
            or not (hasattr(kind, "__setstate__") or bool(getattr(kind, "__slots__", ())))
        )
    ]
    for member in by_attributes:
        memo[id(member)] = member.__new__(type(member))
    for member in by_attributes:
        attributes = vars(memo[id(member)])
        attributes.update(copied(vars(member), memo))
        if attributes.get("render_mode") == "human":
            attributes["render_mode"] = None
    return copied(env, memo)
