"""The random generators that an environment and its wrappers hold."""

import contextlib
import pickle
import random
from typing import Any

import numpy as np

from muzero._introspection import Path, follow, name_of, reachable
from muzero._state_json import from_json, to_json

Generator = np.random.Generator | np.random.RandomState | random.Random


def _state_of(generator: Generator) -> Any:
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


def _is_generator(value: Any) -> bool:
    # The system's generator has no state.
    return isinstance(value, Generator) and not isinstance(value, random.SystemRandom)


class Generators:
    """It keeps paths to them, since `reset` and `set_state` may put new ones in their places."""

    def __init__(self, layers: list[Any]) -> None:
        self._layers = layers
        self._paths: dict[str, Path] = {}

    def discover(self) -> None:
        for path, value in reachable(self._layers):
            if _is_generator(value):
                self._paths[name_of(self._layers, path)] = path

    def _present(self) -> dict[str, Generator]:
        return {
            name: value
            for name, path in self._paths.items()
            if _is_generator(value := follow(self._layers, path))
        }

    def save(self) -> dict[str, Any]:
        return {name: to_json(_state_of(generator)) for name, generator in self._present().items()}

    def restore(self, saved: dict[str, Any]) -> None:
        for name, generator in self._present().items():
            with contextlib.suppress(KeyError):
                _set_state(generator, from_json(saved[name]))

    def reseed(self, seed: int) -> None:
        """In place, since other objects may hold the same generator."""
        for number, generator in enumerate(self._present().values()):
            if isinstance(generator, np.random.Generator):
                _set_state(generator, type(generator.bit_generator)([seed, number]).state)
            elif isinstance(generator, np.random.RandomState):
                generator.seed([seed, number])
            else:
                generator.seed(seed + (number << 32))

    def fingerprint(self) -> list[Any]:
        """It changes when any of them is drawn from."""
        return [_comparable(_state_of(generator)) for generator in self._present().values()]


def _comparable(state: Any) -> Any:
    """The usual generator's state has no arrays, and so can be compared as it is."""
    return (
        state
        if isinstance(state, tuple) or state["bit_generator"] == "PCG64"
        else pickle.dumps(state)
    )


def global_fingerprint() -> tuple[Any, ...]:
    """It changes when NumPy's or Python's global generator is drawn from."""
    return pickle.dumps(np.random.get_state()), random.getstate()


def reseed_globals(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)
