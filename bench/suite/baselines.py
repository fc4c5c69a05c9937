"""Stable-Baselines3's PPO and SAC, with their defaults and an `MlpPolicy`."""

import statistics
import time

import torch
from gymnasium import spaces, wrappers
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

from suite.tasks import TASKS, Env
from suite.trial import Result, Trial, play_episode

PPO_ENVIRONMENTS = 8
PPO_STEPS_PER_ROLLOUT = 256
CURVE_POINTS = 100


class Clock(BaseCallback):
    """Ends training when the time is up, and records the learning curve.

    It counts CPU time per thread, so that other work on the machine does not slow a baseline.
    """

    def __init__(self, seconds: float, threads: int) -> None:
        super().__init__()
        self.seconds = seconds
        self.threads = threads
        self.start = time.process_time()
        self.curve: list[tuple[float, float]] = []
        self.returns: list[float] = []

    def _on_step(self) -> bool:
        self.returns += [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]
        elapsed = (time.process_time() - self.start) / self.threads
        last_point = self.curve[-1][0] if self.curve else 0
        if self.returns and elapsed > last_point + self.seconds / CURVE_POINTS:
            self.curve.append((elapsed, statistics.fmean(self.returns)))
            self.returns = []
        return elapsed < self.seconds


def flattened(env: Env) -> Env:
    """An `MlpPolicy` takes neither a Dict nor text, and would divide small codes by 255."""
    if isinstance(env.observation_space, spaces.Dict):
        parts = env.observation_space.items()
        numeric = [key for key, part in parts if isinstance(part, spaces.Box | spaces.Discrete)]
        env = wrappers.FilterObservation(env, numeric)
    return wrappers.FlattenObservation(env)


def train_baseline(trial: Trial) -> Result:
    def make() -> Env:
        return flattened(TASKS[trial.task].make())

    torch.set_num_threads(trial.threads)
    clock = Clock(trial.seconds, trial.threads)
    model: PPO | SAC
    if trial.agent == "ppo":
        games = make_vec_env(make, PPO_ENVIRONMENTS, trial.seed)
        model = PPO("MlpPolicy", games, n_steps=PPO_STEPS_PER_ROLLOUT, seed=trial.seed)
    else:
        model = SAC("MlpPolicy", make(), seed=trial.seed)
    model.learn(10**12, callback=clock)

    env = make()
    returns = [
        sum(play_episode(env, lambda seen, _: model.predict(seen, deterministic=True)[0][()], n))
        for n in range(trial.episodes)
    ]
    return Result(returns, model.num_timesteps, clock.curve)
