"""Small environments for the tests."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

# Settings for a training run that is over in a moment.
SHORT_RUN = {
    "train.warmup_steps": 100,
    "train.batch_size": 32,
    "train.env_steps": 1000,
    "train.updates_per_step": 0.025,
    "actor.games": 8,
    "actor.moves_per_round": 4,
    "eval.episodes": 2,
}


class Guess(gymnasium.Env):
    """Shows a number from 0 to 2, and pays `prize` for the matching action. Lasts three steps.

    `show` turns the number into an observation in `space`.
    """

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
        is_right = action - self.action_space.start == self.number
        self.steps += 1
        return self.deal(), self.prize * is_right, self.steps == 3, False, {}


class GuessWithState(Guess):
    """Has get_state and set_state, with a state that mixes many storable types."""

    def get_state(self):
        return {"number": np.int64(self.number), 1: (self.steps, np.arange(2), b"\xff", {3})}

    def set_state(self, state):
        self.number, self.steps = int(state["number"]), state[1][0]


class MaskedGuess(Guess):
    """Only the right answer is legal. `place` is where the mask is: info, observation or method."""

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


class FaultyGuess(Guess):
    """Produces `fault` at the second step of a late episode, after the first updates."""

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
            if self.fault == "shape":
                observation = np.zeros(3)
            if self.fault == "nan":
                observation = observation * np.nan
            if self.fault == "reward":
                reward = np.nan
            if self.fault == "mask":
                info = {"action_mask": [0, 0, 0]}
        return observation, reward, ended, False, info


class SlowGuess(Guess):
    """Sleeps for `delay` seconds in each step."""

    delay = 0

    def step(self, action):
        time.sleep(self.delay)
        return super().step(action)


class TwoPlayerGame(AECEnv):
    """A PettingZoo game with two actions, in which players observe the last action.

    A subclass gives the rules by defining `play(player, action)`.
    """

    possible_agents = ("a", "b")
    metadata = {}
    observations, actions = spaces.Discrete(2), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def observe(self, agent):
        return self.last_action

    def reset(self, seed=None, options=None):
        self.generator = np.random.default_rng(seed)
        self.agents, self.agent_selection, self.last_action, self.turns = ["a", "b"], "a", 0, 0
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
        self.last_action, self.turns = int(action), self.turns + 1

    def pay(self, player, reward):
        """Gives the player the reward, and the other player its negative."""
        for agent in self.agents:
            self.rewards[agent] = reward if agent == "ab"[player] else -reward

    def finish(self, *players):
        self.terminations.update({"ab"[player]: True for player in players})

    def get_state(self):
        return self.last_action, self.turns

    def set_state(self, state):
        self.last_action, self.turns = state
