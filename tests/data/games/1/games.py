"""The environments of the stored runs of format 1."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Walk(gymnasium.Env):
    """A slippery walk that pays for standing high."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 2
        return 2, {}

    def step(self, action):
        slips = self.np_random.random() < 0.2
        self.place = int(np.clip(self.place + (2 * action - 1) * (-1 if slips else 1), 0, 4))
        return self.place, self.place / 4, False, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


def walk():
    return gymnasium.wrappers.TimeLimit(Walk(), 7)


class Sticks(AECEnv):
    """Take one or two of seven sticks. Whoever takes the last wins."""

    possible_agents = ["a", "b"]
    metadata = {}

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = ["a", "b"]
        self.set_state((7, "a"))
        self.rewards = {"a": 0, "b": 0}
        self.terminations = {"a": False, "b": False}
        self.truncations = {"a": False, "b": False}
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        return self.sticks

    def step(self, action):
        mover = self.agent_selection
        other = "b" if mover == "a" else "a"
        self.sticks = max(self.sticks - action - 1, 0)
        won = int(self.sticks == 0)
        self.rewards = {mover: won, other: -won}
        self.terminations = dict.fromkeys(self.agents, bool(won))
        self.agent_selection = other

    def get_state(self):
        return self.sticks, self.agent_selection

    def set_state(self, state):
        self.sticks, self.agent_selection = state
