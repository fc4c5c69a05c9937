"""One Gymnasium or PettingZoo environment, as the engine sees it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from muzero import _state
from muzero._engine import EnvironmentFault, InputError
from muzero._screen import Picture, Screen
from muzero._spaces import Action, Codec

# Frame, mask, player to move, each player's reward, terminated, truncated, chance outcome.
View = tuple[bytes, bytes | None, int, float, float, bool, bool, int]


def view_of(
    codec: Codec,
    step: int,
    observation: Any,
    mask: Any,
    outcome: tuple[Any, ...] = (0, 0, False, False),
    player: int = 0,
    chance: int = 0,
) -> View:
    first, second, terminated, truncated = outcome
    try:
        frame, legal = codec.encode(observation), codec.mask(mask, observation)
        return (
            frame,
            legal,
            player,
            _number(first),
            _number(second),
            bool(terminated),
            bool(truncated),
            int(chance),
        )
    except (ValueError, TypeError) as problem:
        raise EnvironmentFault(f"at step {step} of an episode, {problem}") from None


def _number(reward: Any) -> float:
    try:
        return float(reward.item() if hasattr(reward, "item") else reward)
    except (ValueError, TypeError):
        raise InputError(f"the reward must be one number, and is {reward!r}") from None


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    yield env
    while env is not getattr(env, "unwrapped", env):
        env = env.env
        yield env


class Game(ABC):
    players: int
    codec: Codec

    def __init__(self, env: Any) -> None:
        self.env = env
        self.steps = 0
        self.chance_outcomes = int(getattr(env.unwrapped, "chance_outcomes", 0))
        self._action_masks, self._get_state, self._set_state = (
            next((getattr(layer, name) for layer in _layers(env) if hasattr(layer, name)), None)
            for name in ("action_masks", "get_state", "set_state")
        )

    @abstractmethod
    def reset(self, seed: int) -> View: ...

    @abstractmethod
    def _step(self, action: Any) -> View: ...

    def step(self, action: Action) -> View:
        self.steps += 1
        try:
            return self._step(self.codec.decode_action(action))
        except Exception as error:
            error.add_note(f"muzero was at step {self.steps} of an episode")
            raise

    def prepare_to_show(self) -> None:
        self._screen = Screen(self.env)

    def text(self) -> str:
        return self._screen.text()

    def picture(self) -> Picture:
        return self._screen.picture()

    def _mask(self, info: dict[str, Any]) -> Any:
        mask = info.get("action_mask")
        return self._action_masks() if mask is None and self._action_masks else mask

    def _chance(self, info: dict[str, Any]) -> int:
        if self.chance_outcomes and "chance" not in info:
            raise EnvironmentFault(
                "the environment has chance_outcomes, and its info has no 'chance'"
            )
        return info["chance"] if self.chance_outcomes else 0

    def _surroundings(self) -> Any:
        """What belongs to the state, though the environment's author would not think of it."""
        return None

    def _restore_surroundings(self, saved: Any) -> None:  # noqa: B027 - most have none
        pass

    def save(self) -> str | None:
        if not (self._get_state and self._set_state):
            return None
        return _state.dumps([self._get_state(), self.steps, self._surroundings()])

    def restore(self, text: str) -> None:
        if not self._set_state:
            raise EnvironmentFault(
                "the run saved this environment's state, and it has no set_state()"
            )
        state, self.steps, surroundings = _state.loads(text)
        self._restore_surroundings(surroundings)
        self._set_state(state)


class GymGame(Game):
    players = 1

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.codec = Codec.for_spaces(env.observation_space, env.action_space)

    def reset(self, seed: int) -> View:
        self.steps = 0
        observation, info = self.env.reset(seed=seed)
        return view_of(self.codec, 0, observation, self._mask(info))

    def _step(self, action: Any) -> View:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return view_of(
            self.codec,
            self.steps,
            observation,
            self._mask(info),
            (reward, 0, terminated, truncated),
            chance=self._chance(info),
        )

    def _surroundings(self) -> Any:
        return self.env.np_random.bit_generator.state

    def _restore_surroundings(self, saved: Any) -> None:
        from gymnasium.wrappers import TimeLimit

        self.env.np_random.bit_generator.state = saved
        for layer in _layers(self.env):
            if isinstance(layer, TimeLimit):
                vars(layer)["_elapsed_steps"] = self.steps


class TurnBasedGame(Game):
    """PettingZoo's agent-environment cycle."""

    players = 2

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.agents = list(env.possible_agents)
        if len(self.agents) != 2:
            raise InputError(f"the game has {len(self.agents)} players, and only two are supported")
        self.codec, other = (
            Codec.for_spaces(env.observation_space(agent), env.action_space(agent))
            for agent in self.agents
        )
        if (self.codec.notes, self.codec.actions) != (other.notes, other.actions):
            raise InputError("both players must have the same observation and action spaces")

    def reset(self, seed: int) -> View:
        self.steps = 0
        self.env.reset(seed=seed)
        return self._view((0, 0, False, False))

    def _step(self, action: Any) -> View:
        env = self.env
        env.step(action)
        rewards = [env.rewards.get(agent, 0) for agent in self.agents]
        view = self._view((*rewards, any(env.terminations.values()), any(env.truncations.values())))
        return (*view[:7], int(self._chance(env.infos.get(env.agent_selection, {}))))

    def _view(self, outcome: tuple[Any, ...]) -> View:
        agent = self.env.agent_selection
        mask = self._mask(self.env.infos.get(agent, {}))
        return view_of(
            self.codec, self.steps, self.env.observe(agent), mask, outcome, self.agents.index(agent)
        )


def game_of(env: Any) -> Game:
    if hasattr(env, "agent_iter"):
        return TurnBasedGame(env)
    if hasattr(env, "possible_agents"):
        raise InputError(
            "PettingZoo's parallel environments are unsupported: players must take turns"
        )
    import gymnasium

    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"the factory returned a {type(env).__name__}, and not a Gymnasium or PettingZoo environment"
        )
    return GymGame(env)
