#!/usr/bin/env python3
"""Measures what a step of a Python environment costs in training, beyond the step itself.

./run exec python bench/environment_overhead.py [GYMNASIUM_ID ...]

Training plays an environment that only repeats recorded steps, so that the little time which that
takes can be subtracted precisely.
"""

import copy
import functools
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium

STEPS = 30_000
TURNS = 5
NO_LEARNING = ("train.updates_per_step=1e-9", "reanalyse.share=0", "eval.episodes=0")
FACTORY = """
import sys
sys.path.append({folder!r})
from environment_overhead import Recording
def make():
    return Recording({identifier!r})
"""


@functools.cache
def record(identifier: str) -> tuple[gymnasium.Env[Any, Any], list[Any]]:
    """The environment, and some episodes of random play. All games share them, since the time to
    fetch a larger recording from memory would pass for overhead."""
    env = gymnasium.make(identifier, disable_env_checker=True)
    env.action_space.seed(0)
    episodes = []
    for seed in range(3):
        start, steps = env.reset(seed=seed), [env.step(env.action_space.sample())]
        while not any(steps[-1][2:4]):
            steps.append(env.step(env.action_space.sample()))
        episodes.append((start, steps))
    return env, episodes


class Recording(gymnasium.Env[Any, Any]):
    """Repeats those episodes, whatever the actions. As in a real environment, each step gives a
    new array."""

    def __init__(self, identifier: str) -> None:
        env, self.episodes = record(identifier)
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        start, steps = self.episodes[(seed or 0) % len(self.episodes)]
        self.steps = iter(steps)
        return start

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = next(self.steps)
        return copy.copy(observation), reward, terminated, truncated, info


def bare_seconds_per_step(env: gymnasium.Env[Any, Any]) -> float:
    """Times the environment in a plain loop, outside muzero."""
    actions = itertools.cycle([env.action_space.sample() for _ in range(1000)])
    env.reset(seed=0)
    start = time.perf_counter()
    for action in itertools.islice(actions, STEPS):
        result = env.step(action)
        if result[2] or result[3]:
            env.reset()
    return (time.perf_counter() - start) / STEPS


def training_seconds_per_step(identifier: str) -> float:
    """The `environment` phase of a run on the recording, with inferred settings."""
    with tempfile.TemporaryDirectory() as folder:
        factory = Path(folder, "recording.py")
        factory.write_text(FACTORY.format(folder=str(Path(__file__).parent), identifier=identifier))
        command = ["muzero", "train", f"--env=py:{factory}:make", f"--out={folder}/run", "--json"]
        command += ["--threads=1", f"--env-steps={STEPS}", *(f"--set={s}" for s in NO_LEARNING)]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return float(result["phase_seconds"]["environment"] / result["env_steps"])


def measure(identifier: str) -> str:
    real, recording = gymnasium.make(identifier, disable_env_checker=True), Recording(identifier)
    turns = [
        (
            bare_seconds_per_step(real),
            training_seconds_per_step(identifier) - bare_seconds_per_step(recording),
        )
        for _ in range(TURNS)
    ]
    own, overhead = map(statistics.median, zip(*turns, strict=True))
    return f"| {identifier} | {1e6 * own:.1f} µs | {1e6 * overhead:.1f} µs | {overhead / own:.0%} |"


if __name__ == "__main__":
    print("| Environment | Its own step | muzero's overhead | As a share |\n|---|---|---|---|")
    for name in sys.argv[1:] or ["CartPole-v1", "Taxi-v3", "Pendulum-v1"]:
        print(measure(name), flush=True)
