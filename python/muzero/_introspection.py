"""Inspects an environment, its wrappers, and the objects that they hold.

A `chain` is the list that `wrapper_chain` returns: the unwrapped environment, then its wrappers.
"""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from types import ModuleType
from typing import Any

# The way to an object: an index into the chain, followed by attribute names or item keys.
ObjectPath = tuple[Any, ...]
# Limits on how far `reachable_objects` looks.
MAX_PATH_LENGTH = 5
MAX_ITEMS_PER_CONTAINER = 64
MAX_OBJECTS = 2000


def wrapper_chain(env: Any) -> list[Any]:
    """The unwrapped environment, followed by its wrappers from the inside out."""
    chain = [env]
    while env is not (unwrapped := getattr(env, "unwrapped", env)):
        env = getattr(env, "env", unwrapped)
        chain.insert(0, env)
    return chain


def outermost_attribute(chain: list[Any], name: str) -> Any:
    """The attribute from the outermost member of the chain that has it, or None."""
    for env in reversed(chain):
        if hasattr(env, name):
            return getattr(env, name)
    return None


def accepts_arguments(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # A compiled function may have no signature.
        return True
    return True


def _children(value: Any) -> Iterator[tuple[Any, Any]]:
    """A container's items or an object's attributes, each with its key or name."""
    if isinstance(value, dict):
        return islice(list(value.items()), MAX_ITEMS_PER_CONTAINER)
    if isinstance(value, list | tuple):
        return enumerate(value[:MAX_ITEMS_PER_CONTAINER])
    if isinstance(value, ModuleType) or inspect.isclass(value) or inspect.isroutine(value):
        return iter(())
    slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
    slot_values = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return iter({**slot_values, **getattr(value, "__dict__", {})}.items())


def reachable_objects(chain: list[Any]) -> Iterator[tuple[ObjectPath, Any]]:
    """The chain's members and the objects that they hold, each with its shortest path."""
    queue: deque[tuple[ObjectPath, Any]] = deque(((i,), env) for i, env in enumerate(chain))
    seen = {id(env) for env in chain}
    while queue:
        path, value = queue.popleft()
        yield path, value
        if len(path) == MAX_PATH_LENGTH or len(seen) > MAX_OBJECTS:
            continue
        for key, child in _children(value):
            if id(child) not in seen and not isinstance(child, int | float | str):
                seen.add(id(child))
                queue.append(((*path, key), child))


def follow_path(chain: list[Any], path: ObjectPath) -> Any:
    """The object that the path leads to now, or None."""
    value: Any = chain
    try:
        for key in path:
            is_container = isinstance(value, (dict, list, tuple))
            value = value[key] if is_container else object.__getattribute__(value, key)
    except (LookupError, TypeError, AttributeError):
        return None
    return value


def path_name(chain: list[Any], path: ObjectPath) -> str:
    """The name under which an object's state is stored.

    It includes the wrapper's class, so that the state is never restored into a different wrapper.
    """
    index, *keys = path
    return ".".join(map(str, (index, type(chain[index]).__name__, *keys)))
