import os
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._agent import Agent, load
from muzero._background import Job
from muzero._engine import InputError
from muzero._sources import EnvArgument, Opener
from muzero._spaces import Codec

OpponentFunction = Callable[[Any, NDArray[np.bool_]], int]


@dataclass(frozen=True)
class Evaluation:
    """The agent's episodes. In a game of two players a positive return is a win.

    `distinct_episodes` counts those that differ in what was seen, done or earned.
    """

    episodes: int
    mean_return: float
    std_return: float
    returns: list[float]
    lengths: list[int]
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    distinct_episodes: int | None = None


def adapt_opponent(opponent: OpponentFunction, codec: Codec) -> Callable[[bytes, bytes], int]:
    """Wraps the user's opponent so that the engine can call it with encoded frames and masks."""

    def choose(frame: bytes, legal: bytes) -> int:
        action = opponent(codec.decode(frame), np.frombuffer(legal, np.bool_).copy())
        if not isinstance(action, int | np.integer):
            raise InputError(f"the opponent must return an action, and returned {action!r}")
        index = int(action) - codec.first_action
        if not 0 <= index < len(legal) or not legal[index]:
            raise InputError(f"the opponent chose {action}, which is not allowed")
        return index

    return choose


def evaluate(
    agent: Agent,
    env: EnvArgument = None,
    *,
    episodes: int = 100,
    seed: int = 0,
    opponent: str | os.PathLike[str] | Agent | OpponentFunction | None = None,
    simulations: int | None = None,
) -> Evaluation:
    """Plays episodes without noise. Seats alternate in a game of two players.

    Args:
        agent: Who plays.
        env: An id or a factory. By default the agent's own, unless that is the user's code.
        episodes: How many.
        seed: Of the episodes, and of a scripted opponent.
        opponent: `random`, `perfect`, `mcts:N`, another agent or its path, or a function from an
            observation and an action mask to an action.
        simulations: The agent's, for each move. 0 is the bare policy, and None is as in training.
    """
    if not 1 <= episodes <= 10_000_000 or not 0 <= seed < 2**64:
        raise InputError(
            f"episodes must be from 1 to 10,000,000 and seed not negative; they are {episodes} and {seed}"
        )
    scripted = isinstance(opponent, str) and (
        opponent in ("random", "perfect") or opponent.startswith("mcts:")
    )
    if isinstance(opponent, str | os.PathLike) and not scripted:
        opponent = load(opponent)
    rival: object = opponent
    if isinstance(opponent, Agent):
        rival = opponent._loaded
    elif callable(opponent):
        rival = adapt_opponent(opponent, agent._codec)

    job: Job[tuple[list[float], list[int], int] | None] = Job()
    opener = Opener(env, job.stop)
    played = job.run(
        lambda: agent._loaded.evaluate(
            opener.name, opener, episodes, seed, simulations, rival, job.stop, warnings.warn
        )
    )
    if played is None or job.interrupted:
        raise KeyboardInterrupt
    returns, lengths, distinct = played
    wins = draws = losses = None
    if agent._loaded.spaces()["players"] == 2:
        wins, draws, losses = (int(sum(np.sign(returns) == sign)) for sign in (1, 0, -1))
    return Evaluation(
        episodes,
        statistics.fmean(returns),
        statistics.pstdev(returns),
        returns,
        lengths,
        wins,
        draws,
        losses,
        distinct,
    )
