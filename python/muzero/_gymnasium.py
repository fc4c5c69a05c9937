"""The adapter for a single Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

from muzero._engine import InputError
from muzero._games import Game, Position
from muzero._masks import MAPPINGS
from muzero._spaces import Action, Codec
from muzero._views import View
from muzero._wrapper_state import ObjectsById

OLD_STEP_MESSAGE = (
    "step() is in the old Gym style: it must return observation, reward, terminated, truncated and"
    " info, where truncated is true at a time limit and terminated at any other end"
)

# This builds a View directly. Calling View() would double the overhead of a step.
_new_tuple = tuple.__new__


def _checked_info(info: Any) -> Mapping[str, Any]:
    if info is not None and not isinstance(info, MAPPINGS):
        raise InputError(f"the info must be a dict, and is a {type(info).__name__}")
    return info or {}


class GymGame(Game):
    """A Gymnasium environment as a game of one player."""

    players = 1

    def __init__(self, env: Any, shared: ObjectsById) -> None:
        for name in ("observation_space", "action_space"):
            if not hasattr(env, name):
                raise InputError(f"the environment has no {name}: set it in its __init__")
        super().__init__(env, Codec.for_spaces(env.observation_space, env.action_space), shared)

    def _reset(self, seed: int) -> Position:
        result = self.env.reset(seed=seed)
        is_pair = isinstance(result, (tuple, list)) and len(result) == 2
        if not (is_pair and (result[1] is None or isinstance(result[1], MAPPINGS))):
            raise InputError(
                "reset() is in the old Gym style: it must return the observation and an info dict,"
                " as in `return observation, {}`"
            )
        observation, info = result
        return Position(observation, _checked_info(info), player=0)

    def _current_position(self, observation: Any) -> Position:
        return Position(observation, {}, player=0)

    def _view_after_reset(self, observation: Any, info: Mapping[str, Any], player: int) -> View:
        as_a_step = observation, 0.0, False, False, info
        if self.step_result_is_complete() and (fields := self.codec.fast.step(as_a_step)):
            return _new_tuple(View, fields)
        return super()._view_after_reset(observation, info, player)

    def step_result_is_complete(self) -> bool:
        """Whether a step's View follows from what step() returns, as FastEncoder reads it."""
        return not (self.chance_outcomes or self._masks.attribute_name)

    def step(self, action: Action) -> View:
        returned = self.play(action)
        if not self.chance_outcomes and (fields := self.codec.fast.step(self._with_mask(returned))):
            return _new_tuple(View, fields)
        return self.view_of(returned)

    def _with_mask(self, returned: Any) -> Any:
        """A step's result with the mask in its info, where FastEncoder looks for it."""
        if not self._masks.attribute_name:
            return returned
        if type(returned) is not tuple or len(returned) != 5 or type(returned[4]) is not dict:
            return None
        observation, reward, terminated, truncated, info = returned
        if terminated or truncated:
            return returned
        return observation, reward, terminated, truncated, {"action_mask": self._masks.find(info)}

    def play(self, action: Action) -> Any:
        self.steps += 1
        try:
            return self.env.step(self.codec.decode_action(action))
        except Exception as error:
            self._explain(error)
            raise

    def view_of(self, returned: Any) -> View:
        try:
            observation, reward, terminated, truncated, info = returned
            position = Position(observation, _checked_info(info), player=0)
            return self._view_after_step(position, (reward,), terminated, truncated)
        except Exception as error:
            self._explain(error)
            raise

    def _explain(self, error: Exception) -> None:
        # The message is checked because a wrapper may be the first to unpack the result.
        if isinstance(error, ValueError) and "(expected 5, got 4)" in str(error):
            raise self._note_step(InputError(OLD_STEP_MESSAGE)) from error
        self._note_step(error)

    def _restore_first_release(self, generator: Any) -> None:
        from gymnasium.wrappers import TimeLimit

        self.env.np_random.bit_generator.state = generator
        for wrapper in self.chain:
            if isinstance(wrapper, TimeLimit):
                vars(wrapper)["_elapsed_steps"] = self.steps
