"""One game in PettingZoo's agent-environment cycle."""

from collections.abc import Mapping
from typing import Any

from muzero._engine import EnvironmentFault, InputError
from muzero._games import Game
from muzero._spaces import Codec
from muzero._views import View, reward_number
from muzero._wrapper_state import Objects


class TurnBasedGame(Game):
    """The episode goes on until both players are done.

    Rewards come from `env.rewards`. Until that has held any in an episode, they are what
    `env.last()` would tell each player, since some games fill only that.
    """

    players = 2
    saved_attributes = (
        *("agents", "agent_selection", "_agent_selector", "_skip_agent_selection"),
        *("rewards", "_cumulative_rewards", "terminations", "truncations", "infos"),
    )

    def __init__(self, env: Any, shared: Objects) -> None:
        self.agents = list(env.possible_agents)
        if len(self.agents) != 2:
            raise InputError(f"the game has {len(self.agents)} players, and only two are supported")
        codec, other = (
            Codec.for_spaces(env.observation_space(agent), env.action_space(agent))
            for agent in self.agents
        )
        if (codec.notes, codec.actions) != (other.notes, other.actions):
            raise InputError("both players must have the same observation and action spaces")
        super().__init__(env, codec, shared)
        self._has_own_last = any(
            "last" in vars(kind) and not kind.__module__.startswith("pettingzoo.utils")
            for kind in type(env).__mro__
        )

    def _reset(self, seed: int) -> tuple[Any, Mapping[str, Any], int]:
        self.env.reset(seed=seed)
        if not hasattr(self.env, "terminations"):
            raise InputError(
                "the game has no terminations: since PettingZoo 1.21, terminations and truncations"
                " take the place of dones"
            )
        return self._position()

    def _position(self) -> tuple[Any, Mapping[str, Any], int]:
        agent = self.env.agent_selection
        return self.env.observe(agent), self.env.infos.get(agent) or {}, self.agents.index(agent)

    def _is_playing(self, agent: Any) -> bool:
        env = self.env
        return agent in env.agents and not (
            env.terminations.get(agent) or env.truncations.get(agent)
        )

    def _step(self, action: Any) -> View:
        env = self.env
        were_playing = list(filter(self._is_playing, self.agents))
        earned = self._move(action)
        if any(map(self._is_playing, self.agents)):
            self._retire_finished_players(earned)
            observation, info, player = self._position()
            return self._view(observation, info, (*earned, False, False), player)
        truncated = any(env.truncations.get(agent) for agent in were_playing)
        terminated = any(env.terminations.get(agent) for agent in were_playing) or not truncated
        observation, info, player = self._position()
        if self._has_own_last and not self._memory.get("fills_rewards") and len(env.agents) > 1:
            self._add_move(None, earned)  # only so does the other player get to hear its last()
        return self._view(observation, info, (*earned, terminated, truncated), player)

    def _retire_finished_players(self, earned: list[float]) -> None:
        """PettingZoo gives a finished player one more turn, to be played with None."""
        for _ in self.agents:
            if self._is_playing(self.env.agent_selection):
                return
            self._add_move(None, earned)
        raise EnvironmentFault(
            f"{self.env.agent_selection} is done and keeps its turn, though the other player is not"
            " done: end the game for both, or call _was_dead_step(action) in step()"
        )

    def _add_move(self, action: Any, earned: list[float]) -> None:
        for player, reward in enumerate(self._move(action)):
            earned[player] += reward

    def _move(self, action: Any) -> list[float]:
        """Steps the game, and returns each player's reward for that step."""
        env = self.env
        # How much of each player's reward since its last move has been counted.
        counted = self._memory.setdefault("counted", [0.0, 0.0])
        counted[self.agents.index(env.agent_selection)] = 0.0
        env.step(action)
        given = getattr(env, "rewards", {})
        rewards = [reward_number(given.get(agent, 0)) for agent in self.agents]
        if any(rewards) or self._memory.get("fills_rewards"):
            self._memory["fills_rewards"] = True
            return rewards
        for player, agent in enumerate(self.agents):
            if agent in env.agents:
                told = reward_number(self._told(agent))
                rewards[player], counted[player] = told - counted[player], told
        return rewards

    def _told(self, agent: Any) -> Any:
        if self._has_own_last and agent == self.env.agent_selection:
            return self.env.last()[1]
        return getattr(self.env, "_cumulative_rewards", {}).get(agent, 0)
