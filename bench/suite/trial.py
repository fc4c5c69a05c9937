"""One agent's training on one task with one seed, and the file that keeps its result."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from suite.tasks import TASKS

# Training never resets an environment with these seeds, except by a one in a million chance.
FIRST_EVALUATION_SEED = 2_000_000_000


@dataclass(frozen=True)
class Trial:
    agent: str
    task: str
    seed: int
    seconds: float
    threads: int
    episodes: int
    settings: list[str]
    # The other numbers of simulations that our agent is evaluated with.
    simulations: list[int]
    # Our agent stops after this many environment steps, unless its time is up first.
    steps: int | None = None


@dataclass
class Result:
    returns: list[float]
    steps: int = 0
    # The seconds so far, and the mean return of the training episodes that had just ended.
    curve: list[tuple[float, float]] = field(default_factory=list)
    returns_by_simulations: dict[str, list[float]] = field(default_factory=dict)
    # Means over some episodes: the search's value of the first position, and the actual return.
    predicted_value: float | None = None
    discounted_return: float | None = None


def save(path: Path, trial: Trial, result: Result) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps({"trial": asdict(trial), "result": asdict(result)}))
    unfinished.replace(path)


def load(path: Path) -> tuple[Trial, Result]:
    stored = json.loads(path.read_text())
    return Trial(**stored["trial"]), Result(**stored["result"])


def play_episode(env: Any, act: Callable[[Any, dict[str, Any]], Any], number: int) -> list[float]:
    """The rewards of one evaluation episode. `act` gets the observation and the info."""
    observation, info = env.reset(seed=FIRST_EVALUATION_SEED + number)
    rewards = []
    ended = False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(act(observation, info))
        rewards.append(float(reward))
        ended = terminated or truncated
    return rewards


def play_at_random(trial: Trial) -> Result:
    env = TASKS[trial.task].make()
    env.action_space.seed(trial.seed)
    episodes = range(trial.episodes)
    return Result(
        [sum(play_episode(env, lambda *_: env.action_space.sample(), n)) for n in episodes]
    )
