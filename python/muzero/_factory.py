"""Opening and closing the user's environments, so that no two games ever share one."""

import threading
from collections.abc import Callable
from typing import Any

from muzero._engine import InputError, SingleInstance
from muzero._games import Game
from muzero._gymnasium import GymGame
from muzero._introspection import layers_of
from muzero._pettingzoo import TurnBasedGame
from muzero._wrapper_state import Objects, mutable_parts

Factory = Callable[[], Any]
ONE_AT_A_TIME = "set actor.games = 1 and eval.episodes = 0, with no until and no network.real_rules, to use one at a time"

_lock = threading.Lock()
# By the id of the environment inside its wrappers, or of a stand-in while it is being opened.
_in_use: dict[int, Any] = {}


def _core(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


class Instances:
    """Opens environments from one factory."""

    def __init__(self, factory: Factory) -> None:
        self._factory = factory
        self._has_opened = False
        # What the first environment's wrappers hold. If a later one has any of it, it is the user's.
        self._shared: Objects = {}

    def open(self) -> Any:
        stand_in = object()
        _in_use[id(stand_in)] = stand_in
        try:
            env = self._factory()
        except Exception as error:
            if not self._has_opened or len(_in_use) == 1:
                raise
            raise SingleInstance(
                f"the environment could not be opened again while it was open ({error!r}). If there"
                f" is only one of it, {ONE_AT_A_TIME}"
            ) from error
        finally:
            del _in_use[id(stand_in)]
        with _lock:
            if id(_core(env)) in _in_use:
                raise SingleInstance(
                    "the factory returned an environment that is already in use, and each game needs"
                    f" its own: make a new one in each call, or {ONE_AT_A_TIME}"
                )
            _in_use[id(_core(env))] = _core(env)
        if not self._has_opened:
            self._has_opened, self._shared = True, mutable_parts(layers_of(env), first_layer=1)
        return env

    def open_game(self) -> Game:
        shared = self._shared
        env = self.open()
        try:
            return game_of(env, shared)
        except BaseException:
            close(env)
            raise


def close(env: Any) -> None:
    _in_use.pop(id(_core(env)), None)
    if hasattr(env, "close"):
        env.close()


def game_of(env: Any, shared: Objects) -> Game:
    if hasattr(env, "agent_iter"):
        return TurnBasedGame(env, shared)
    if hasattr(env, "possible_agents"):
        raise InputError(
            "PettingZoo's parallel environments are unsupported: players must take turns"
        )
    import gymnasium

    if isinstance(env, gymnasium.Env):
        return GymGame(env, shared)
    if any(kind.__module__.startswith("gym.") for kind in type(env).__mro__):
        raise InputError(
            "the environment is built on the old gym package: derive it from gymnasium.Env, or wrap"
            " it in shimmy's GymV21CompatibilityV0 or GymV26CompatibilityV0"
        )
    raise InputError(
        f"the factory returned a {type(env).__name__}, and not a Gymnasium or PettingZoo environment"
    )
