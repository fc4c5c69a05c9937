"""Checks the user's logged episodes, and encodes them for the engine's replay buffer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from muzero._batches import NO_ACTION
from muzero._engine import EnvironmentFault, InputError
from muzero._spaces import Codec, split_rows
from muzero._views import View, make_view, reward_as_float

LoggedEpisode = Mapping[str, Any]
REQUIRED_COLUMNS = ("observations", "actions", "rewards")
OPTIONAL_COLUMNS = ("action_masks", "players", "chances")
END_FLAGS = ("terminated", "truncated")


class LoggedMove(NamedTuple):
    """One step of a logged episode. The engine reads these fields."""

    # The position before the action, with the action's outcome.
    view: View
    action: int  # The action's index, or NO_ACTION in the last position of a truncated episode.
    control: list[float]  # The action, if it is a vector.


def _check_keys(episode: LoggedEpisode, also_required: list[str]) -> None:
    if not isinstance(episode, Mapping):
        raise InputError(f"it must be a dict, and is a {type(episode).__name__}")
    for key in (*REQUIRED_COLUMNS, *also_required):
        if key not in episode:
            raise InputError(f"it has no '{key}'")
    if unknown := set(episode) - {*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, *END_FLAGS}:
        raise InputError(f"it has the unknown key {min(map(repr, unknown))}")


def _column(episode: LoggedEpisode, key: str, steps: int) -> Any:
    """The column with its length checked, or default values if the episode lacks it."""
    column = episode.get(key)
    if column is None:
        return [None if key == "action_masks" else 0] * steps
    # Other columns may have an extra entry, for the position after the last action.
    allowed_lengths = (steps,) if key in ("rewards", "chances") else (steps, steps + 1)
    if len(column) not in allowed_lengths:
        raise InputError(f"it has {steps} actions and {len(column)} {key}")
    return column


def _is_terminated(episode: LoggedEpisode, steps: int) -> bool:
    """Each end flag may be given once for the episode, or for every step."""
    for key in END_FLAGS:
        flags_before_last = np.ravel(episode.get(key, False))[:-1]
        early_ends = np.flatnonzero(flags_before_last[: steps - 1])
        if early_ends.size:
            raise InputError(
                f"it is {key} at step {early_ends[0]} of {steps}: give each episode as its own dict"
            )
    if "terminated" in episode:
        return bool(np.any(episode["terminated"]))
    return not np.any(episode.get("truncated", False))


def _rewards_by_seat(reward: Any, mover: int, players: int) -> list[Any]:
    """A single number is the mover's, and in a game of two the other player loses as much."""
    if players > 1 and np.shape(reward) == (players,):
        return list(reward)
    if players > 2:
        raise InputError(f"each step needs a reward for each of the {players} players")
    number = reward_as_float(reward)
    return [number, -number] if mover == 0 else [-number, number]


def _split_actions(codec: Codec, actions: Any) -> Any:
    """Actions with several parts may be given as an array for each part, as Minari gives them."""
    by_part = isinstance(actions, Mapping) or (
        isinstance(actions, tuple)
        and "tuple" in codec.action_description
        and all(isinstance(part, np.ndarray | Mapping) for part in actions)
    )
    try:
        return split_rows(codec.action_description, actions) if by_part else actions
    except KeyError as error:
        raise InputError(f"its actions have no {error}") from None


def _encode_moves(
    episode: LoggedEpisode, codec: Codec, seats: int, also_required: list[str], keeps_end: bool
) -> list[LoggedMove]:
    _check_keys(episode, also_required)
    episode = {
        **episode,
        "observations": codec.split_batch(episode["observations"]),
        "actions": _split_actions(codec, episode["actions"]),
    }
    steps = len(episode["actions"])
    if steps == 0:
        raise InputError("it has no actions")
    terminated = _is_terminated(episode, steps)
    columns = {key: _column(episode, key, steps) for key in (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)}
    moves = []
    rows = zip(*columns.values(), strict=False)
    for step, (observation, action, reward, mask, player, chance) in enumerate(rows):
        view = make_view(
            codec,
            step,
            observation,
            mask,
            rewards=_rewards_by_seat(reward, int(player), seats)[:seats],
            terminated=terminated and step + 1 == steps,
            player=int(player),
            chance=int(chance),
        )
        moves.append(LoggedMove(view, *codec.encode_action(action)))
    # A truncated episode's value targets bootstrap from its last position, if the log has that.
    observations = columns["observations"]
    players = episode.get("players") if "players" in also_required else [0] * (steps + 1)
    wants_end = keeps_end or not terminated
    if wants_end and players is not None and min(len(observations), len(players)) > steps:
        last_view = make_view(
            codec,
            steps,
            observations[steps],
            None,
            terminated=terminated,
            truncated=not terminated,
            player=int(players[steps]),
            needs_mask=False,
        )
        moves.append(LoggedMove(last_view, NO_ACTION, []))
    return moves


def encode_episode(
    episode: LoggedEpisode,
    number: int,
    spaces: Mapping[str, Any],
    needs_chance_labels: bool,
    keeps_end: bool,
) -> list[LoggedMove]:
    """`number` identifies the episode in error messages. `keeps_end` asks for the last position
    even of an episode that terminated."""
    also_required = []
    if spaces["players"] > 1:
        also_required.append("players")
    if needs_chance_labels:
        also_required.append("chances")
    try:
        return _encode_moves(
            episode, Codec.for_agent(spaces), spaces["players"], also_required, keeps_end
        )
    except (ValueError, TypeError, OverflowError, EnvironmentFault) as error:
        raise InputError(f"logged episode {number}: {error}") from None
