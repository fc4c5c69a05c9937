"""The tasks, in three groups, each with the score that counts as solving it."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from suite import toys

Env = gymnasium.Env[Any, Any]


@dataclass(frozen=True)
class Task:
    make: Callable[[], Env]
    target: float


def make(identifier: str) -> Env:
    if identifier.startswith("MiniGrid"):
        importlib.import_module("minigrid")
    if identifier.startswith("MinAtar") and identifier not in gymnasium.registry:
        importlib.import_module("minatar.gym").register_envs()
    return gymnasium.make(identifier, disable_env_checker=True)


def listed(identifier: str, target: float) -> Task:
    return Task(functools.partial(make, identifier), target)


def door_key_image() -> Env:
    env = make("MiniGrid-DoorKey-5x5-v0")
    return importlib.import_module("minigrid.wrappers").ImgObsWrapper(env)


def cartpole_without_velocities() -> Env:
    space = spaces.Box(-5, 5, (2,), np.float32)
    return wrappers.TransformObservation(make("CartPole-v1"), lambda state: state[[0, 2]], space)


def pendulum_with_offsets() -> Env:
    env = wrappers.TransformReward(make("Pendulum-v1"), lambda reward: 1000 + float(reward))
    space = spaces.Box(-np.inf, np.inf, (3,), np.float32)
    return wrappers.TransformObservation(env, lambda state: 500 + 10 * state, space)


GROUPS = {
    "main": {
        "lander": listed("LunarLander-v3", 250),
        "lander-continuous": listed("LunarLanderContinuous-v3", 250),
        "hopper": listed("Hopper-v5", 2500),
        "cheetah": listed("HalfCheetah-v5", 5000),
        "door-key": listed("MiniGrid-DoorKey-5x5-v0", 0.95),
        "door-key-image": Task(door_key_image, 0.95),
        "space-invaders": listed("MinAtar/SpaceInvaders-v1", 100),
        "mountain-car": listed("MountainCar-v0", -110),
        "mountain-car-continuous": listed("MountainCarContinuous-v0", 90),
        "cartpole-hidden": Task(cartpole_without_velocities, 475),
        "frozen-lake": listed("FrozenLake8x8-v1", 0.8),
        "taxi": listed("Taxi-v3", 7.5),
        "pendulum": listed("Pendulum-v1", -165),
    },
    # The rules that infer settings must never be tuned on these, so that they reveal overfitting.
    "held-out": {
        "acrobot": listed("Acrobot-v1", -85),
        "walker": listed("Walker2d-v5", 2500),
        "bipedal-walker": listed("BipedalWalker-v3", 300),
        "reacher": listed("Reacher-v5", -4),
        "breakout": listed("MinAtar/Breakout-v1", 20),
        "lava-gap": listed("MiniGrid-LavaGapS7-v0", 0.9),
    },
    "toys": {
        "scale": Task(toys.Scale, 0.0095),
        "offset": Task(pendulum_with_offsets, 200_000 - 165),
        "noise": Task(toys.Noise, 17),
        "delay": Task(toys.Delay, 1),
        "memory": Task(toys.Memory, 1),
        "exploration": Task(toys.Corridor, 0.97),
    },
}
TASKS = {name: task for group in GROUPS.values() for name, task in group.items()}
