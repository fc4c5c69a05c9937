"""One Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

from muzero._engine import InputError
from muzero._games import Game
from muzero._spaces import Codec
from muzero._views import View
from muzero._wrapper_state import Objects

OLD_STEP = (
    "step() is in the old Gym style: it must return observation, reward, terminated, truncated and"
    " info, where truncated is true at a time limit and terminated at any other end"
)


def _info(given: Any) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"the info must be a dict, and is a {type(given).__name__}")
    return given or {}


class GymGame(Game):
    players = 1

    def __init__(self, env: Any, shared: Objects) -> None:
        for name in ("observation_space", "action_space"):
            if not hasattr(env, name):
                raise InputError(f"the environment has no {name}: set it in its __init__")
        super().__init__(env, Codec.for_spaces(env.observation_space, env.action_space), shared)

    def _reset(self, seed: int) -> tuple[Any, Mapping[str, Any], int]:
        result = self.env.reset(seed=seed)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if not (is_pair and isinstance(result[1], Mapping | None)):
            raise InputError(
                "reset() is in the old Gym style: it must return the observation and an info dict,"
                " as in `return observation, {}`"
            )
        return result[0], _info(result[1]), 0

    def _step(self, action: Any) -> View:
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        except ValueError as error:
            # A wrapper may be the first to unpack it.
            if "(expected 5, got 4)" in str(error):
                raise InputError(OLD_STEP) from error
            raise
        return self._view(observation, _info(info), (reward, 0, terminated, truncated))

    def _restore_first_release(self, generator: Any) -> None:
        from gymnasium.wrappers import TimeLimit

        self.env.np_random.bit_generator.state = generator
        for layer in self.layers:
            if isinstance(layer, TimeLimit):
                vars(layer)["_elapsed_steps"] = self.steps
