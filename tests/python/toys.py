"""Small environments for the tests."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

BRIEF = {
    "train.warmup_steps": 100,
    "train.batch_size": 32,
    "train.env_steps": 1000,
    "actor.games": 8,
    "eval.episodes": 2,
}


class Guess(gymnasium.Env):
    """Shows a number from 0 to 2 in the given way, and pays for naming it. Three steps long."""

    def __init__(self, space=None, show=int, prize=1.0, first_action=0):
        self.observation_space = space or spaces.Discrete(3)
        self.action_space = spaces.Discrete(3, start=first_action)
        self.show, self.prize = show, prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.deal(), {}

    def deal(self):
        self.number = int(self.np_random.integers(3))
        return self.show(self.number)

    def step(self, action):
        assert self.action_space.contains(action)
        assert self.steps < 3, "stepped past the end"
        right = action - self.action_space.start == self.number
        self.steps += 1
        return self.deal(), self.prize * right, self.steps == 3, False, {}


class Saving(Guess):
    def get_state(self):
        return {"number": np.int64(self.number), 1: (self.steps, np.arange(2), b"\xff", {3})}

    def set_state(self, state):
        self.number, self.steps = int(state["number"]), state[1][0]


class Masked(Guess):
    """Only the right answer is allowed, and the mask says so in one of three places."""

    def __init__(self, place):
        super().__init__()
        self.place = place
        if place == "observation":
            self.observation_space = spaces.Dict({"action_mask": spaces.MultiBinary(3)})
            self.show = lambda number: {"action_mask": self.mask()}
        if place == "method":
            self.action_masks = self.mask

    def mask(self):
        return np.arange(3) == self.number

    def info(self):
        return {"action_mask": self.mask()} if self.place == "info" else {}

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def step(self, action):
        assert action == self.number, "a masked action was taken"
        return *super().step(action)[:4], self.info()


class Faulty(Guess):
    """Goes wrong at the second step of a late episode, after the first updates."""

    def __init__(self, fault):
        super().__init__(spaces.Box(0, 2, (2,)), lambda number: np.full(2, number, np.float32))
        self.fault, self.calls = fault, 0

    def step(self, action):
        observation, reward, ended, _, info = super().step(action)
        self.calls += 1
        if self.calls == 602:
            if self.fault == "raise":
                raise ZeroDivisionError("the simulator broke")
            if self.fault == "crash":
                os._exit(7)
            observation = {"shape": np.zeros(3), "nan": observation * np.nan}.get(
                self.fault, observation
            )
            reward = np.nan if self.fault == "reward" else reward
            info = {"action_mask": [0, 0, 0]} if self.fault == "mask" else info
        return observation, reward, ended, False, info


class Sluggish(Guess):
    delay = 0

    def step(self, action):
        time.sleep(self.delay)
        return super().step(action)


class TwoPlayers(AECEnv):
    """PettingZoo's bookkeeping for a game of two actions. Players see the last action."""

    possible_agents = ("a", "b")
    metadata = {}
    seen, moves = spaces.Discrete(2), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.moves

    def observe(self, agent):
        return self.shown

    def reset(self, seed=None, options=None):
        self.generator = np.random.default_rng(seed)
        self.agents, self.agent_selection, self.shown, self.turns = ["a", "b"], "a", 0, 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys("ab", 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys("ab", False) for _ in range(2))
        self.infos = {"a": {}, "b": {}}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[mover] = 0
        self._clear_rewards()
        self.play("ab".index(mover), action)
        playing = [agent for agent in self.agents if not self.terminations[agent]]
        self.agent_selection = next((agent for agent in playing if agent != mover), mover)
        self._deads_step_first()
        self._accumulate_rewards()
        self.shown, self.turns = int(action), self.turns + 1

    def pay(self, player, reward):
        for agent in self.agents:
            self.rewards[agent] = reward if agent == "ab"[player] else -reward

    def finish(self, *players):
        self.terminations.update({"ab"[player]: True for player in players})

    def get_state(self):
        return self.shown, self.turns

    def set_state(self, state):
        self.shown, self.turns = state
