import os
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._agent import Agent, load
from muzero._arguments import check_seconds, whole_number
from muzero._background import Job
from muzero._engine import InputError
from muzero._sources import EnvArgument, Opener
from muzero._spaces import Codec

OpponentFunction = Callable[[Any, NDArray[np.bool_]], Any]


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found.

    Attributes:
        episodes: How many episodes were played.
        mean_return: The mean of `returns`.
        std_return: Their standard deviation.
        returns: The agent's return in each episode.
        lengths: The number of moves in each.
        wins: In a game, how often its return was greater than every other player's.
        draws: How often it shared the first place.
        losses: How often another player's return was greater.
        distinct_episodes: How many episodes differ in what was seen, done or earned.
        seats: In a game, an `Evaluation` for each seat that the agent took.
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
    seats: "list[Evaluation] | None" = None


def summarize(
    returns: list[float], lengths: list[int], best_others: list[float] | None
) -> Evaluation:
    result = Evaluation(
        len(returns), statistics.fmean(returns), statistics.pstdev(returns), returns, lengths
    )
    if best_others is None:
        return result
    leads = np.sign(np.subtract(returns, best_others))
    wins, draws, losses = (int(sum(leads == sign)) for sign in (1, 0, -1))
    return replace(result, wins=wins, draws=draws, losses=losses)


def adapt_opponent(
    opponent: OpponentFunction, codec: Codec
) -> Callable[[bytes, bytes], tuple[int, list[float]]]:
    """Wraps the user's opponent so that the engine can call it with encoded frames and masks."""

    def choose(frame: bytes, legal: bytes) -> tuple[int, list[float]]:
        action = opponent(codec.decode(frame), np.frombuffer(legal, np.bool_).copy())
        if codec.vectors or codec.box:
            _, vector = codec.encode_action(action)
            if codec.vectors and not codec.vectors.allows(legal, vector):
                raise InputError(f"the opponent chose {action}, which is not allowed")
            return 0, vector
        if not isinstance(action, int | np.integer):
            raise InputError(f"the opponent must return an action, and returned {action!r}")
        index = int(action) - codec.first_action
        if not 0 <= index < len(legal) or not legal[index]:
            raise InputError(f"the opponent chose {action}, which is not allowed")
        return index, []

    return choose


def evaluate(
    agent: Agent,
    env: EnvArgument = None,
    *,
    episodes: int = 100,
    seed: int = 0,
    opponent: str | os.PathLike[str] | Agent | OpponentFunction | None = None,
    simulations: int | None = None,
    time: float | None = None,
    save_episodes: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Plays episodes without noise. In a game, the agent takes each seat in turn.

    Args:
        agent: The agent to evaluate.
        env: An environment's id or factory. By default it is the one that the agent was trained
            on, unless that is your own code.
        episodes: How many episodes to play.
        seed: The seed of the episodes, and of a scripted opponent.
        opponent: Who takes the other seats: `random`, `perfect`, `mcts:N`, `self`, another agent or
            its path, or a function from an observation and an action mask to an action.
        simulations: How many the agent searches for each move. With 0 it plays its policy with no
            search, and with None it uses the run's `search.simulations`.
        time: The seconds for which the agent searches each move.
        save_episodes: An .npz file to write the episodes to, which `train` takes as `episodes`.
    """
    if not isinstance(agent, Agent):
        raise InputError(
            f"agent must be what train or load returned, and is a {type(agent).__name__}"
        )
    episodes = whole_number("episodes", episodes, 1, 10_000_000)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    if simulations is not None:
        simulations = whole_number("simulations", simulations, 0, 100_000)
    check_seconds(time)
    scripted = isinstance(opponent, str) and (
        opponent in ("random", "perfect", "self") or opponent.startswith("mcts:")
    )
    if isinstance(opponent, str | os.PathLike) and not scripted:
        opponent = load(opponent)
    rival: object = opponent
    if isinstance(opponent, Agent):
        rival = opponent._loaded
    elif callable(opponent):
        rival = adapt_opponent(opponent, agent._codec)

    job: Job[tuple[list[float], list[int], int, list[float]] | None] = Job()
    opener = Opener(env, job.stop, evaluates=True)
    played = job.run(
        lambda: agent._loaded.evaluate(
            opener.name,
            opener,
            episodes,
            seed,
            simulations,
            time,
            rival,
            job.stop,
            warnings.warn,
            os.fspath(save_episodes or ""),
        )
    )
    if played is None or job.interrupted:
        raise KeyboardInterrupt
    returns, lengths, distinct, best_others = played
    players = agent._loaded.spaces()["players"]
    if players == 1:
        return replace(summarize(returns, lengths, None), distinct_episodes=distinct)
    seats = [
        summarize(returns[seat::players], lengths[seat::players], best_others[seat::players])
        for seat in range(min(players, episodes))
    ]
    return replace(
        summarize(returns, lengths, best_others), distinct_episodes=distinct, seats=seats
    )
