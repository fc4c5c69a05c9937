"""Finds, saves and reseeds the random generators of an environment and its wrappers."""

import contextlib
import hashlib
import pickle
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from muzero._introspection import ObjectPath, follow_path, path_name, reachable_objects
from muzero._state_json import from_json, to_json

Generator = np.random.Generator | np.random.RandomState | random.Random


def _get_state(generator: Generator) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate()


def _set_state(generator: Generator, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)


def _pcg64_state(seed: int, number: int) -> Any:
    """A state for NumPy's default generator, whose own seeding is slower than a typical step."""
    digest = hashlib.blake2s(b"%d %d" % (seed, number)).digest()
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    return {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}


def is_generator(value: Any) -> bool:
    # SystemRandom has no state to save.
    return type(value) is np.random.Generator or (
        isinstance(value, Generator) and not isinstance(value, random.SystemRandom)
    )


class RandomGenerators:
    """The generators that a chain of wrappers holds.

    They are remembered by their paths, because `reset` and `set_state` may replace the objects.
    """

    def __init__(self, chain: list[Any]) -> None:
        self._chain = chain
        self._paths: dict[str, ObjectPath] = {}

    def discover(self) -> None:
        for path, value in reachable_objects(self._chain):
            if is_generator(value):
                self._paths[path_name(self._chain, path)] = path

    def _current(self) -> dict[str, Generator]:
        found = {}
        for name, path in self._paths.items():
            if is_generator(value := follow_path(self._chain, path)):
                found[name] = value
        return found

    def save(self) -> dict[str, Any]:
        return {name: to_json(_get_state(generator)) for name, generator in self._current().items()}

    def restore(self, saved: dict[str, Any]) -> None:
        for name, generator in self._current().items():
            with contextlib.suppress(KeyError):
                _set_state(generator, from_json(saved[name]))

    def reseed(self, seed: int) -> None:
        """Reseeds each generator in place, because other objects may refer to it."""
        for number, generator in enumerate(self._current().values()):
            if (
                isinstance(generator, np.random.Generator)
                and type(generator.bit_generator) is np.random.PCG64
            ):
                generator.bit_generator.state = _pcg64_state(seed, number)
            elif isinstance(generator, np.random.Generator):
                _set_state(generator, type(generator.bit_generator)([seed, number]).state)
            elif isinstance(generator, np.random.RandomState):
                generator.seed([seed, number])
            else:
                generator.seed(seed + (number << 32))

    def fingerprint(self) -> list[Any]:
        """A value that changes whenever one of the generators is drawn from."""
        return [_comparable(_get_state(generator)) for generator in self._current().values()]


def _comparable(state: Any) -> Any:
    """A form of the state that supports ==. Python's and PCG64's have no arrays, and already do."""
    if isinstance(state, tuple) or state["bit_generator"] == "PCG64":
        return state
    return pickle.dumps(state)


def global_fingerprint() -> tuple[Any, ...]:
    """A value that changes whenever NumPy's or Python's global generator is drawn from."""
    return pickle.dumps(np.random.get_state()), random.getstate()


def save_globals() -> tuple[Any, Any]:
    return np.random.get_state(), random.getstate()


def restore_globals(saved: tuple[Any, Any]) -> None:
    np.random.set_state(saved[0])
    random.setstate(saved[1])


@contextlib.contextmanager
def keeping_globals() -> Iterator[None]:
    saved = save_globals()
    try:
        yield
    finally:
        restore_globals(saved)


def reseed_globals(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)
