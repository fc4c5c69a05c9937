#!/usr/bin/env python3
"""Learns from the episodes of a half-trained agent, and compares the result with that agent and
with a copy of its moves. LunarLander needs the packages in bench/suite/requirements.txt.

./run exec python bench/offline.py
"""

import argparse
import math
import tempfile
import time
import tomllib
from pathlib import Path

import muzero

LOGGED_EPISODES = 200
SCORED_EPISODES = 200
# The logged episodes have seed 0, so no agent is scored on those.
SCORING_SEED = 1


def score_text(agent: muzero.Agent, simulations: int | None = None) -> str:
    result = muzero.evaluate(
        agent, episodes=SCORED_EPISODES, seed=SCORING_SEED, simulations=simulations
    )
    return f"{result.mean_return:.0f} ± {result.std_return / math.sqrt(result.episodes):.0f}"


def compare(arguments: argparse.Namespace, seed: int, folder: Path) -> list[str]:
    log = folder / "episodes.npz"
    teacher = muzero.train(
        arguments.env, seed=seed, env_steps=arguments.steps, out=folder / "teacher", verbose=0
    )
    muzero.evaluate(teacher, episodes=LOGGED_EPISODES, save_episodes=log)
    copying = {"reanalyse.imitation": 1}
    clone = muzero.train(episodes=log, seed=seed, settings=copying, out=folder / "clone", verbose=0)
    settings = tomllib.loads("\n".join(arguments.set))
    started = time.monotonic()
    ours = muzero.train(episodes=log, seed=seed, settings=settings, out=folder / "ours", verbose=0)
    seconds = time.monotonic() - started
    scores = [score_text(teacher), score_text(clone, 0), score_text(ours), score_text(ours, 0)]
    return [str(seed), *scores, f"{seconds:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="gym:LunarLander-v3")
    parser.add_argument("--steps", type=int, default=20_000, help="the logged agent's training")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--set", action="append", default=[], help="for the offline run")
    arguments = parser.parse_args()
    print("| Seed | The logged agent | Behaviour cloning | Offline | With no search | Time |")
    print("|---|---|---|---|---|---|")
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(compare(arguments, seed, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
