"""Looks inside a copied state, which is made of containers, arrays and plain objects."""

import hashlib
import inspect
import random
import uuid
from collections import deque
from collections.abc import Iterator
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

from muzero._copying import is_shared
from muzero._random_generators import is_generator

# The way to a part: keys, indices and attribute names.
Path = tuple[Any, ...]
MAX_DEPTH = 12
# The Mersenne Twister keeps this many numbers. Python's state also holds an index into them.
TWISTER_WORDS = 624
SCALARS = (type(None), bool, int, float, str, bytes, np.generic, set, frozenset)


def _is_twister_state(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == np.uint32 and value.size == TWISTER_WORDS
    return (
        type(value) is tuple
        and len(value) == TWISTER_WORDS + 1
        and all(type(word) is int for word in value)
    )


def _is_random_state(key: Any, value: Any) -> bool:
    """Whether a part is a seed or a generator's state, which every simulated step replaces."""
    return (
        is_generator(value)
        or (isinstance(key, str) and "seed" in key.lower())
        or (isinstance(value, dict) and "bit_generator" in value)
        or _is_twister_state(value)
    )


def _is_code(value: Any) -> bool:
    return isinstance(value, ModuleType) or inspect.isclass(value) or inspect.isroutine(value)


def _slot_values(value: Any) -> dict[str, Any]:
    return {
        name: getattr(value, name)
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, member in vars(kind).items()
        if inspect.ismemberdescriptor(member) and hasattr(value, name)
    }


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        found = value
    elif isinstance(value, list | tuple | deque):
        found = dict(enumerate(value))
    elif _is_code(value):
        found = {}
    else:
        found = {**getattr(value, "__dict__", {}), **_slot_values(value)}
    return {key: part for key, part in found.items() if not _is_random_state(key, part)}


def differences(
    one: Any, other: Any, choose: random.Random, seen: set[int] | None = None, depth: int = 0
) -> Iterator[tuple[Path, Any]]:
    """Paths at which two states differ, each with the other's value there.

    Of an array or a list it gives only a sample, so that a large part cannot hide the small ones.
    """
    seen = set() if seen is None else seen
    if one is other or depth > MAX_DEPTH:
        return
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        # `one == one` is false for NaN, which must not count as a difference.
        if one.shape == other.shape and len(unequal := np.argwhere((one != other) & (one == one))):
            index = tuple(unequal[choose.randrange(len(unequal))])
            yield (index,), other[index]
    elif isinstance(one, SCALARS) or isinstance(other, SCALARS):
        both_scalars = isinstance(one, SCALARS) and isinstance(other, SCALARS)
        if not both_scalars or (one != other and one == one):
            yield (), other
    elif id(one) not in seen:
        seen.add(id(one))
        others = _parts(other)
        found = [
            ((key, *path), value)
            for key, part in _parts(one).items()
            if key in others
            for path, value in differences(part, others[key], choose, seen, depth + 1)
        ]
        if isinstance(one, list | deque) and len(found) > 2:
            found = choose.sample(found, 2)
        yield from found


def with_part(state: Any, path: Path, value: Any) -> Any:
    """Puts the value at the path. It changes the state in place, as far as tuples allow."""
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(state, tuple):
        items = [*state[:key], with_part(state[key], rest, value), *state[key + 1 :]]
        return type(state)(*items) if hasattr(state, "_fields") else tuple(items)
    if isinstance(key, str) and key in _slot_values(state):
        # This also works on a frozen dataclass.
        object.__setattr__(state, key, with_part(getattr(state, key), rest, value))
        return state
    parts: Any = state if isinstance(state, dict | list | deque | np.ndarray) else vars(state)
    parts[key] = with_part(parts[key], rest, value)
    return state


def _pickled_parts(value: Any) -> Any:
    """What pickle would store of an object, which shows the state that compiled code holds."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        # Nothing shows whether two such objects are alike, so they must not be taken for alike.
        return None if is_shared(type(value)) else uuid.uuid4().hex
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def fingerprint(state: Any) -> str:
    """A hash of a state, leaving out its seeds and random generators."""
    digest = hashlib.sha256()
    # By their ids, the objects met so far and their numbers. Holding them keeps the ids unique.
    seen: dict[int, tuple[int, Any]] = {}

    def add(value: Any) -> None:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest.update(repr(value.shape).encode() + value.tobytes())
        elif isinstance(value, np.ndarray):
            add(value.tolist())
        elif isinstance(value, set | frozenset):
            add(tuple(sorted(value, key=repr)))
        elif isinstance(value, (*SCALARS, Enum)):
            digest.update(repr(value).encode())
        elif _is_code(value):
            digest.update(repr(getattr(value, "__func__", value)).encode())
        elif id(value) in seen:
            digest.update(f"#{seen[id(value)][0]}".encode())
        else:
            # Whether two equal tuples are the same object makes no difference to a game.
            if type(value) is not tuple:
                seen[id(value)] = len(seen), value
            add_contents(value)
        digest.update(b")")

    def add_contents(value: Any) -> None:
        digest.update(f"({type(value).__qualname__}".encode())
        for key, part in _parts(value).items():
            add(key)
            add(part)
        if type(value) not in (dict, list, tuple):
            add(_pickled_parts(value))

    add(state)
    return digest.hexdigest()
