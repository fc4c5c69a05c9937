"""The adapter for a game that uses PettingZoo's agent-environment cycle (AEC) API."""

from typing import Any

from muzero._engine import MOST_PLAYERS, EnvironmentFault, InputError
from muzero._games import Game, Position
from muzero._spaces import Action, Codec
from muzero._views import View, reward_as_float
from muzero._wrapper_state import ObjectsById


class PettingZooGame(Game):
    """A turn-based game whose episode lasts until all its players are done.

    Rewards come from `env.rewards`. Some games never fill that, so until it has held a nonzero
    reward in an episode, rewards are derived from what `env.last()` would report to each player.
    """

    saved_attributes = (
        "agents",
        "agent_selection",
        "_agent_selector",
        "_skip_agent_selection",
        "rewards",
        "_cumulative_rewards",
        "terminations",
        "truncations",
        "infos",
    )

    def __init__(self, env: Any, shared: ObjectsById) -> None:
        self.agents = list(env.possible_agents)
        self.players = len(self.agents)
        if not 1 <= self.players <= MOST_PLAYERS:
            raise InputError(
                f"the game has {self.players} players, and may have from 1 to {MOST_PLAYERS}"
            )
        codec, *others = (
            Codec.for_spaces(env.observation_space(agent), env.action_space(agent))
            for agent in self.agents
        )
        if any((codec.notes, codec.actions) != (other.notes, other.actions) for other in others):
            raise InputError("all the players must have the same observation and action spaces")
        super().__init__(env, codec, shared)
        self._overrides_last = any(
            "last" in vars(cls) and not cls.__module__.startswith("pettingzoo.utils")
            for cls in type(env).__mro__
        )

    def _reset(self, seed: int) -> Position:
        self.env.reset(seed=seed)
        if not hasattr(self.env, "terminations"):
            raise InputError(
                "the game has no terminations: since PettingZoo 1.21, terminations and truncations"
                " take the place of dones"
            )
        return self._position()

    def _position(self) -> Position:
        agent = self.env.agent_selection
        observation = self.env.observe(agent)
        return Position(observation, self.env.infos.get(agent) or {}, self.agents.index(agent))

    def _current_position(self, observation: Any) -> Position:
        # What the players have earned so far must not count as the next step's reward.
        self._episode_data["counted"] = [
            reward_as_float(self._cumulative_reward(agent)) for agent in self.agents
        ]
        agent = self.env.agent_selection
        return Position(observation, self.env.infos.get(agent) or {}, self.agents.index(agent))

    def _is_playing(self, agent: Any) -> bool:
        env = self.env
        return agent in env.agents and not (
            env.terminations.get(agent) or env.truncations.get(agent)
        )

    def step(self, action: Action) -> View:
        self.steps += 1
        try:
            return self._step(self.codec.decode_action(action))
        except Exception as error:
            self._note_step(error)
            raise

    def _step(self, action: Any) -> View:
        env = self.env
        were_playing = list(filter(self._is_playing, self.agents))
        rewards = self._step_env(action)
        if any(map(self._is_playing, self.agents)):
            self._step_finished_players(rewards)
            return self._view_after_step(
                self._position(), rewards, terminated=False, truncated=False
            )
        truncated = any(env.truncations.get(agent) for agent in were_playing)
        terminated = any(env.terminations.get(agent) for agent in were_playing) or not truncated
        position = self._position()
        fills_rewards = self._episode_data.get("fills_rewards")
        if self._overrides_last and not fills_rewards:
            # last() reports another player's final reward only once it is that player's turn.
            for _ in range(len(env.agents) - 1):
                self._step_and_add_rewards(None, rewards)
        return self._view_after_step(position, rewards, terminated, truncated)

    def _step_finished_players(self, rewards: list[float]) -> None:
        """PettingZoo gives a finished player one more turn, to be played with None."""
        for _ in self.agents:
            if self._is_playing(self.env.agent_selection):
                return
            self._step_and_add_rewards(None, rewards)
        raise EnvironmentFault(
            f"{self.env.agent_selection} is done and keeps its turn, though another player is not"
            " done: end the game for all, or call _was_dead_step(action) in step()"
        )

    def _step_and_add_rewards(self, action: Any, rewards: list[float]) -> None:
        for player, reward in enumerate(self._step_env(action)):
            rewards[player] += reward

    def _step_env(self, action: Any) -> list[float]:
        """Steps the game, and returns each player's reward for that step."""
        env = self.env
        # How much of each player's reward since its last move has already been counted.
        counted = self._episode_data.setdefault("counted", [0.0] * self.players)
        counted[self.agents.index(env.agent_selection)] = 0.0
        env.step(action)
        rewards_by_agent = getattr(env, "rewards", {})
        rewards = [reward_as_float(rewards_by_agent.get(agent, 0)) for agent in self.agents]
        if any(rewards) or self._episode_data.get("fills_rewards"):
            self._episode_data["fills_rewards"] = True
            return rewards
        for player, agent in enumerate(self.agents):
            if agent in env.agents:
                cumulative = reward_as_float(self._cumulative_reward(agent))
                rewards[player] = cumulative - counted[player]
                counted[player] = cumulative
        return rewards

    def _cumulative_reward(self, agent: Any) -> Any:
        """The reward that `env.last()` would report to the agent."""
        if self._overrides_last and agent == self.env.agent_selection:
            _observation, reward, *_ = self.env.last()
            return reward
        return getattr(self.env, "_cumulative_rewards", {}).get(agent, 0)
