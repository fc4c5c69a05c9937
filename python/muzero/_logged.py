"""The user's own episodes, as the engine takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from muzero._batches import NO_ACTION
from muzero._engine import EnvironmentFault, InputError
from muzero._spaces import Codec
from muzero._views import View, view_of

LoggedEpisode = Mapping[str, Any]
REQUIRED = ("observations", "actions", "rewards")
OPTIONAL = ("action_masks", "players", "chances")


def _column(episode: LoggedEpisode, key: str, steps: int) -> Any:
    column = episode.get(key)
    if column is None:
        return [None if key == "action_masks" else 0] * steps
    # What describes a position may include the one after the last action.
    if len(column) != steps and (len(column) != steps + 1 or key in ("rewards", "chances")):
        raise InputError(f"it has {steps} actions and {len(column)} {key}")
    return column


def _ending(episode: LoggedEpisode, steps: int) -> bool:
    """Whether it terminated. Each flag may be given once, or for every step."""
    for key in ("terminated", "truncated"):
        if (early := np.flatnonzero(np.ravel(episode.get(key, False))[:-1][: steps - 1])).size:
            raise InputError(
                f"it is {key} at step {early[0]} of {steps}: give each episode as its own dict"
            )
    return bool(np.any(episode.get("terminated", not np.any(episode.get("truncated")))))


def _moves(
    episode: LoggedEpisode, codec: Codec, needs: list[str]
) -> list[tuple[View, int, list[float]]]:
    if not isinstance(episode, Mapping):
        raise InputError(f"it must be a dict, and is a {type(episode).__name__}")
    for key in (*REQUIRED, *needs):
        if key not in episode:
            raise InputError(f"it has no '{key}'")
    if unknown := set(episode) - {*REQUIRED, *OPTIONAL, "terminated", "truncated"}:
        raise InputError(f"it has the unknown key {min(map(repr, unknown))}")
    steps = len(episode["actions"])
    if steps == 0:
        raise InputError("it has no actions")
    given = {**episode, "observations": codec.rows_of(episode["observations"])}
    terminated = _ending(episode, steps)
    columns = [_column(given, key, steps) for key in (*REQUIRED, *OPTIONAL)]
    moves = [
        (
            view_of(
                codec,
                step,
                observation,
                mask,
                (reward, 0, terminated and step + 1 == steps, False),
                int(player),
                int(chance),
            ),
            *codec.encode_action(action),
        )
        for step, (observation, action, reward, mask, player, chance) in enumerate(
            zip(*columns, strict=False)
        )
    ]
    players = episode.get("players") if "players" in needs else [0] * (steps + 1)
    if not terminated and players is not None and min(len(columns[0]), len(players)) > steps:
        cut = view_of(
            codec,
            steps,
            columns[0][steps],
            None,
            (0, 0, False, True),
            int(players[steps]),
            masked=False,
        )
        moves.append((cut, NO_ACTION, []))
    return moves


def encode_episode(
    episode: LoggedEpisode, number: int, spaces: Mapping[str, Any], labels: bool
) -> list[tuple[View, int, list[float]]]:
    """For each step: the position with the mover's reward, the action's number and its controls."""
    needs = ["players"] * (spaces["players"] == 2) + ["chances"] * labels
    try:
        return _moves(episode, Codec.for_agent(spaces), needs)
    except (ValueError, TypeError, EnvironmentFault) as problem:
        raise InputError(f"logged episode {number}: {problem}") from None
