#!/usr/bin/env python3
"""Learns from the episodes of a half-trained LunarLander agent, and compares the result with that
agent and with a copy of its moves. It needs the packages in bench/suite/requirements.txt.

./run exec python bench/offline.py
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium
import muzero
import numpy as np
import torch
from torch import nn

ENVIRONMENT = "LunarLander-v3"
# Random play scores about -190, and a trained agent 250.
HALF_TRAINED_SCORE = 75
LOGGED_EPISODES = 200
SCORED_EPISODES = 200
CLONING_UPDATES = 10_000


def clone_behaviour(log: Path, seed: int) -> nn.Module:
    """An ordinary classifier from observations to the logged actions, which shares no code with muzero."""
    with np.load(log) as arrays:
        last_rows = np.cumsum(arrays["lengths"] + 1) - 1
        observations = torch.from_numpy(np.delete(arrays["observations"], last_rows, axis=0))
        actions = torch.from_numpy(arrays["actions"])
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.BatchNorm1d(8),
        nn.Linear(8, 256),
        nn.ReLU(),
        nn.Linear(256, 256),
        nn.ReLU(),
        nn.Linear(256, 4),
    )
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, CLONING_UPDATES)
    for _ in range(CLONING_UPDATES):
        rows = torch.randint(len(actions), (256,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(observations[rows]), actions[rows]).backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def returns_of_clone(network: nn.Module) -> list[float]:
    envs = gymnasium.make_vec(ENVIRONMENT, SCORED_EPISODES, vectorization_mode="sync")
    observations, _ = envs.reset(seed=0)
    returns, playing = np.zeros(SCORED_EPISODES), np.ones(SCORED_EPISODES, bool)
    while playing.any():
        with torch.no_grad():
            actions = network(torch.from_numpy(observations)).argmax(1).numpy()
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    return returns.tolist()


def returns_of(agent: muzero.Agent, simulations: int | None = None) -> list[float]:
    # The logged episodes have seed 0, so no agent is scored on those.
    return muzero.evaluate(agent, episodes=SCORED_EPISODES, seed=1, simulations=simulations).returns


def score_text(returns: list[float]) -> str:
    return (
        f"{statistics.fmean(returns):.0f} ± {statistics.stdev(returns) / len(returns) ** 0.5:.0f}"
    )


def compare(steps: int | None, seed: int, folder: Path) -> list[str]:
    log = folder / "episodes.npz"
    logged = muzero.train(
        env=ENVIRONMENT,
        settings={"eval.every_steps": 0 if steps else 2000},
        seed=seed,
        env_steps=steps,
        until=None if steps else HALF_TRAINED_SCORE,
        out=folder / "logged",
        verbose=0,
    )
    muzero.evaluate(logged, episodes=LOGGED_EPISODES, save_episodes=log)
    started = time.monotonic()
    offline = muzero.train(episodes=log, seed=seed, out=folder / "offline", verbose=0)
    seconds = time.monotonic() - started
    cloned = returns_of_clone(clone_behaviour(log, seed))
    scores = map(
        score_text, [returns_of(logged), cloned, returns_of(offline), returns_of(offline, 0)]
    )
    return [str(seed), *scores, f"{seconds:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, help="train the logged agent for this long, whatever its score"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    print(
        "| Seed | The logged agent | Behaviour cloning | Offline | The same, with no search | Time |"
    )
    print("|---|---|---|---|---|---|")
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(compare(arguments.steps, seed, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
