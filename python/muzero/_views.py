"""The result of a reset or a step, encoded for the engine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from muzero._engine import EnvironmentFault, InputError
from muzero._spaces import Codec


class View(NamedTuple):
    """A position, and the outcome of the step that led to it. The engine reads it in this order."""

    frame: bytes  # The encoded observation.
    mask: bytes | None  # One byte for each action, or None if all are legal.
    player: int  # The player to move.
    rewards: tuple[float, ...]  # By seat. Those that are left out at the end are 0.
    terminated: bool
    truncated: bool
    chance: int  # The step's chance outcome, if the environment labels them.


def make_view(
    codec: Codec,
    step: int,
    observation: Any,
    mask: Any,
    *,
    rewards: Sequence[Any] = (),
    terminated: Any = False,
    truncated: Any = False,
    player: int = 0,
    chance: int = 0,
    needs_mask: bool = True,
) -> View:
    """Checks and encodes what an environment returned. `step` is only for error messages."""
    try:
        return View(
            codec.encode(observation),
            codec.mask(mask, observation) if needs_mask else None,
            player,
            tuple(map(reward_as_float, rewards)),
            bool(terminated),
            bool(truncated),
            int(chance),
        )
    except (ValueError, TypeError) as error:
        raise EnvironmentFault(f"at step {step} of an episode, {error}") from None


def reward_as_float(reward: Any) -> float:
    try:
        return float(reward.item() if hasattr(reward, "item") else reward)
    except (ValueError, TypeError):
        raise InputError(f"the reward must be one number, and is {reward!r}") from None
