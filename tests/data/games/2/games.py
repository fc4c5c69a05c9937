"""The environments of the stored runs of format 2."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Slide(gymnasium.Env):
    """Pays for staying near the middle, for a number of moves."""

    observation_space = spaces.Box(-4, 4, (1,), np.float32)

    def __init__(self, moves=7, actions="discrete"):
        self.moves = moves
        self.action_space = {
            "discrete": spaces.Discrete(3, start=-1),
            "continuous": spaces.Box(-1, 1, (1,), np.float32),
            "factored": spaces.MultiDiscrete([3, 2], start=[-1, 0]),
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.played = float(self.np_random.uniform(-3, 3)), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place = float(np.clip(self.place + np.prod(action), -4, 4))
        self.played += 1
        return np.float32([self.place]), 4 - abs(self.place), False, self.played == self.moves, {}

    def get_state(self):
        return self.place, self.played

    def set_state(self, state):
        self.place, self.played = state
