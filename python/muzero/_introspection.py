"""Looking through an environment's wrappers, and into the objects that they hold."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from types import ModuleType
from typing import Any

# A layer's number, counted from the environment itself, and then attributes' names or items' keys.
Path = tuple[Any, ...]
DEEPEST_PATH = 5
MOST_ITEMS = 64
MOST_OBJECTS = 2000


def layers_of(env: Any) -> list[Any]:
    """The environment itself, and then its wrappers from the inside out."""
    layers = [env]
    while env is not (core := getattr(env, "unwrapped", env)):
        env = getattr(env, "env", core)
        layers.insert(0, env)
    return layers


def outermost(layers: list[Any], name: str) -> Any:
    """The attribute of the outermost layer that has one, or None."""
    return next((getattr(layer, name) for layer in reversed(layers) if hasattr(layer, name)), None)


def accepts(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # compiled functions may not tell
        return True
    return True


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        return islice(list(value.items()), MOST_ITEMS)
    if isinstance(value, list | tuple):
        return enumerate(value[:MOST_ITEMS])
    if isinstance(value, ModuleType) or inspect.isclass(value) or inspect.isroutine(value):
        return iter(())
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    held = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return iter({**held, **getattr(value, "__dict__", {})}.items())


def reachable(layers: list[Any]) -> Iterator[tuple[Path, Any]]:
    """The layers, and the objects near them, each by its shortest path."""
    queue: deque[tuple[Path, Any]] = deque(((i,), layer) for i, layer in enumerate(layers))
    seen = {id(layer) for layer in layers}
    while queue:
        path, value = queue.popleft()
        yield path, value
        if len(path) == DEEPEST_PATH or len(seen) > MOST_OBJECTS:
            continue
        for key, part in _parts(value):
            if id(part) not in seen and not isinstance(part, int | float | str):
                seen.add(id(part))
                queue.append(((*path, key), part))


def follow(layers: list[Any], path: Path) -> Any:
    """What is at the path now, or None."""
    value: Any = layers
    try:
        for key in path:
            is_container = isinstance(value, (dict, list, tuple))
            value = value[key] if is_container else object.__getattribute__(value, key)
    except (LookupError, TypeError, AttributeError):
        return None
    return value


def name_of(layers: list[Any], path: Path) -> str:
    """For stored states. It has the layer's class, so that another wrapper never gets its state."""
    return ".".join(map(str, (path[0], type(layers[path[0]]).__name__, *path[1:])))
