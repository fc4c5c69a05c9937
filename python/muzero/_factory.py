"""Opens and closes the user's environments, and ensures that no two games share one."""

import threading
from collections.abc import Callable
from typing import Any

from muzero._engine import InputError, SingleInstance
from muzero._games import Game
from muzero._gymnasium import GymGame
from muzero._introspection import wrapper_chain
from muzero._pettingzoo import PettingZooGame
from muzero._wrapper_state import ObjectsById, mutable_objects

Factory = Callable[[], Any]
SINGLE_INSTANCE_ADVICE = "set actor.games = 1 and eval.episodes = 0, with no until and no network.real_rules, to use one at a time"

_lock = threading.Lock()
# The unwrapped environments that are open, by id. One that is being opened has a placeholder.
_in_use: dict[int, Any] = {}


def _unwrapped(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


class CheckedFactory:
    """Calls the user's factory, and refuses an environment that is already in use."""

    def __init__(self, factory: Factory) -> None:
        self._factory = factory
        self._has_opened = False
        # The objects that the first environment's wrappers hold. If a later environment holds one
        # of them too, it belongs to the user and is not the state of any one game.
        self._shared: ObjectsById = {}

    def open(self) -> Any:
        placeholder = object()
        _in_use[id(placeholder)] = placeholder
        try:
            env = self._factory()
        except Exception as error:
            if not self._has_opened or len(_in_use) == 1:
                raise
            raise SingleInstance(
                f"the environment could not be opened again while it was open ({error!r}). If there"
                f" is only one of it, {SINGLE_INSTANCE_ADVICE}"
            ) from error
        finally:
            del _in_use[id(placeholder)]
        with _lock:
            if id(_unwrapped(env)) in _in_use:
                raise SingleInstance(
                    "the factory returned an environment that is already in use, and each game needs"
                    f" its own: make a new one in each call, or {SINGLE_INSTANCE_ADVICE}"
                )
            _in_use[id(_unwrapped(env))] = _unwrapped(env)
        if not self._has_opened:
            self._has_opened = True
            self._shared = mutable_objects(wrapper_chain(env), first_index=1)
        return env

    def open_game(self) -> Game:
        shared = self._shared
        env = self.open()
        try:
            return make_game(env, shared)
        except BaseException:
            close_env(env)
            raise


def close_env(env: Any) -> None:
    _in_use.pop(id(_unwrapped(env)), None)
    if hasattr(env, "close"):
        env.close()


def make_game(env: Any, shared: ObjectsById) -> Game:
    """Wraps the environment in the adapter for its API."""
    if hasattr(env, "agent_iter"):
        return PettingZooGame(env, shared)
    if hasattr(env, "possible_agents"):
        raise InputError(
            "PettingZoo's parallel environments are unsupported: players must take turns"
        )
    import gymnasium

    if isinstance(env, gymnasium.Env):
        return GymGame(env, shared)
    if any(cls.__module__.startswith("gym.") for cls in type(env).__mro__):
        raise InputError(
            "the environment is built on the old gym package: derive it from gymnasium.Env, or wrap"
            " it in shimmy's GymV21CompatibilityV0 or GymV26CompatibilityV0"
        )
    raise InputError(
        f"the factory returned a {type(env).__name__}, and not a Gymnasium or PettingZoo environment"
    )
