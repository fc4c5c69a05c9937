"""What a step led to, as the engine takes it."""

from typing import Any

from muzero._engine import EnvironmentFault, InputError
from muzero._spaces import Codec

# Frame, mask, player to move, each player's reward, terminated, truncated, chance outcome.
View = tuple[bytes, bytes | None, int, float, float, bool, bool, int]


def view_of(
    codec: Codec,
    step: int,
    observation: Any,
    mask: Any,
    outcome: tuple[Any, ...] = (0, 0, False, False),
    player: int = 0,
    chance: int = 0,
    masked: bool = True,
) -> View:
    first, second, terminated, truncated = outcome
    try:
        frame, legal = codec.encode(observation), codec.mask(mask, observation) if masked else None
        return (
            frame,
            legal,
            player,
            reward_number(first),
            reward_number(second),
            bool(terminated),
            bool(truncated),
            int(chance),
        )
    except (ValueError, TypeError) as problem:
        raise EnvironmentFault(f"at step {step} of an episode, {problem}") from None


def reward_number(reward: Any) -> float:
    try:
        return float(reward.item() if hasattr(reward, "item") else reward)
    except (ValueError, TypeError):
        raise InputError(f"the reward must be one number, and is {reward!r}") from None
