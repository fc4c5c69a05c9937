import math
import os
import secrets
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from muzero import _engine
from muzero._actions import stacked
from muzero._arguments import MAX_THREADS, check_device, whole_number
from muzero._batches import NO_ACTION
from muzero._decoded_results import decode_results
from muzero._engine import InputError
from muzero._live_env import LiveEnvs, SimulatedStart, game_around
from muzero._networks import Networks, user_modules
from muzero._search import PackedResults, SearchResult
from muzero._spaces import Codec
from muzero._spiel import SpielStart, SpielStarts, is_spiel_state

if TYPE_CHECKING:
    import torch


class PlanRequest(NamedTuple):
    """One position to search. The engine reads these fields."""

    frames: list[tuple[bytes, int]]  # Oldest first, each with the action that led to it.
    mask: bytes
    start: SimulatedStart | SpielStart | None
    simulations: int | None
    seconds: float | None
    seed: int | None
    moves: int  # How many moves the episode has had so far.


class Agent:
    """Trained weights and their search, from `train` or `load`. Threads may share one.
    It can be pickled and copied.

    Observations are as the environment gives them. In a mask, true means allowed; without one,
    an observation's own `action_mask` entry is used, or the mask of `env`.
    """

    def __init__(self, loaded: _engine.LoadedAgent, networks: Networks = None) -> None:
        self._loaded = loaded
        self._networks = networks
        self._codec = Codec.for_agent(loaded.spaces())
        self._expects_masks = loaded.masked()
        self._live_envs = LiveEnvs()
        self._spiel_starts = SpielStarts(self._codec)
        self._warned_of_bare_policy = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._loaded.to_bytes(), self._networks)

    def act(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
        env: Any = None,
        time: float | None = None,
    ) -> Any:
        """Searches from an observation, and returns the action to take.

        Args:
            observation: As the environment gives it.
            action_mask: True for each action that is allowed.
            deterministic: If False, the search and the choice have the noise of training. Unless
                `time` is given, it is then training's search too, which keeps no tree.
            simulations: How many to search. With 0 it plays its policy with no search, and with
                None it uses the run's `search.simulations`.
            env: The environment that you are stepping, or a `pyspiel.State`. An agent that was
                trained on the real rules searches copies of it, and leaves it unchanged.
            time: Search for this many seconds, unless `simulations` is reached first.
        """
        return self.plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
            env=env,
            time=time,
        ).action

    def plan(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
        env: Any = None,
        time: float | None = None,
    ) -> SearchResult:
        """Like `act`, but returns a `SearchResult` with all that the search found."""
        self._warn_if_it_has_memory()
        return Session(self, keeps_tree=False).plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
            env=env,
            time=time,
        )

    def act_batch(self, observations: Any, *, action_mask: ArrayLike | None = None) -> Any:
        """Returns an action for each observation. Give a list, or arrays with the batch first."""
        self._warn_if_it_has_memory()
        rows = self._codec.split_batch(observations)
        given = [None] * len(rows) if action_mask is None else list(np.atleast_1d(action_mask))
        if len(given) != len(rows):
            raise InputError(f"there are {len(rows)} observations and {len(given)} masks")
        self._warn_if_it_needs_env()
        positions = [self._encode(row, mask) for row, mask in zip(rows, given, strict=True)]
        episodes: list[Sequence[tuple[bytes, int]]] = [
            [(frame, NO_ACTION)] for frame, _ in positions
        ]
        packed = self._loaded.plan_batch(episodes, b"".join(mask for _, mask in positions))
        actions = decode_results(self._codec, PackedResults(*packed), len(rows)).action
        return stacked(actions) if isinstance(actions, list) else actions

    def session(self) -> "Session":
        """Returns a `Session`, which remembers an episode's observations and its search tree."""
        return Session(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the one safetensors file that `load` needs."""
        self._loaded.save(path)

    def to_torch(self) -> "torch.nn.ModuleDict":
        """The `representation`, `dynamics` and `prediction` networks as PyTorch modules."""
        return self._loaded.to_torch()

    def _warn_if_it_has_memory(self) -> None:
        if (history := self._loaded.history()) > 1:
            warnings.warn(
                f"this agent sees its last {history} observations, and plays worse from one alone:"
                " use agent.session()",
                stacklevel=1,
            )
        elif self._loaded.sees_actions():
            warnings.warn(
                "this agent also sees the action before each observation, and only a session knows"
                " that: use agent.session()",
                stacklevel=1,
            )

    def _warn_if_it_needs_env(self) -> None:
        if self._loaded.needs_game() and not self._warned_of_bare_policy:
            self._warned_of_bare_policy = True
            warnings.warn(
                "this agent plays by its bare policy here, and would do better with a search of the"
                " real rules: call act(observation, env=env)",
                stacklevel=1,
            )

    def _frame(self, observation: Any) -> bytes:
        if is_spiel_state(observation):
            return self._encode(observation, None)[0]
        return self._codec.encode(observation)

    def _encode(self, observation: Any, mask: Any) -> tuple[bytes, bytes]:
        """The frame and the mask."""
        if not is_spiel_state(observation):
            return self._codec.encode(observation), self._mask(mask, observation)
        frame, own_mask = _engine.observe_spiel(self._spiel_starts.at(observation))
        return frame, self._codec.mask(mask, None) or own_mask

    @contextmanager
    def _start_from(
        self, env: Any, observation: Any, simulations: int | None
    ) -> Iterator[tuple[SimulatedStart | SpielStart | None, Any]]:
        """Gives what the engine needs to search `env`, and that environment's mask or None."""
        searches_rules = self._loaded.real_rules() and simulations != 0
        if env is None:
            if simulations != 0:
                self._warn_if_it_needs_env()
            yield None, None
        elif is_spiel_state(env):
            start = self._spiel_starts.at(env) if searches_rules else None
            yield start, None
        elif searches_rules:
            with self._live_envs.searched(env, observation, self._codec) as start_and_mask:
                yield start_and_mask
        else:
            yield None, game_around(env, self._codec).join_episode(observation)[0]

    def _mask(self, given: Any, observation: Any) -> bytes:
        mask = self._codec.mask(given, observation)
        if mask is None and self._expects_masks:
            warnings.warn(
                "this agent was trained with action masks, and without one it may choose an action"
                " that is not allowed: give action_mask=",
                stacklevel=1,
            )
        return mask or b"\1" * self._codec.actions


def _from_bytes(weights_file: bytes, networks: Networks = None) -> Agent:
    modules = user_modules(networks)
    loaded = _engine.LoadedAgent.from_bytes(weights_file, modules)
    return Agent(loaded, modules.modules if modules else None)


class Session:
    """One episode's recent frames, and the part of the last search that is still of use.

    Give it every observation in order, from one thread at a time.
    """

    def __init__(self, agent: Agent, *, keeps_tree: bool = True) -> None:
        self._agent = agent
        self._keeps_tree = keeps_tree
        self._tree: _engine.KeptTree | None = None
        self._history: deque[tuple[bytes, int]] = deque(maxlen=agent._loaded.history())
        self._moves = 0
        self._last_action = NO_ACTION
        self._awaits_action = False  # Whether the next `played` is for the position last seen.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tree": None}

    def act(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
        env: Any = None,
        time: float | None = None,
    ) -> Any:
        """Like `Agent.act`, with the episode so far."""
        return self.plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
            env=env,
            time=time,
        ).action

    def plan(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
        env: Any = None,
        time: float | None = None,
    ) -> SearchResult:
        """Like `Agent.plan`, with the episode so far."""
        started = monotonic()
        if time is not None and not 0 < time < math.inf:
            raise InputError(f"time must be a positive number of seconds, and is {time}")
        agent = self._agent
        # An OpenSpiel state is its own observation.
        if is_spiel_state(env):
            observation = env
        elif env is None and is_spiel_state(observation):
            env = observation
        if self._keeps_tree and not self._tree:
            self._tree = _engine.KeptTree(agent._loaded)
        with agent._start_from(env, observation, simulations) as (start, env_mask):
            frame, mask = agent._encode(
                observation, env_mask if action_mask is None else action_mask
            )
            frame_and_action = (frame, self._last_action)
            # Preparing the search counts against the time, but leaves it at least half.
            seconds = None if time is None else max(time - (monotonic() - started), time / 2)
            request = PlanRequest(
                [*self._history, frame_and_action],
                mask,
                start,
                simulations,
                seconds,
                None if deterministic else secrets.randbits(64),
                self._moves,
            )
            packed = PackedResults(*agent._loaded.plan(request, self._tree))
        rows = decode_results(agent._codec, packed, 1)
        self._history.append(frame_and_action)
        self._moves += 1
        self._awaits_action = True
        if rows.samples is not None:
            return SearchResult(
                rows.action[0],
                rows.visits[0],
                rows.q[0],
                float(rows.root_value[0]),
                rows.policy[0],
                rows.samples[0],
            )
        action = int(rows.action[0])
        self._last_action = action - agent._codec.first_action
        return SearchResult(
            action, rows.visits[0], rows.q[0], float(rows.root_value[0]), rows.policy[0]
        )

    def played(self, action: Any, observation: Any = None) -> None:
        """Tells it what was really played, by this agent or by another player.

        Without an observation this takes the place of its own last choice. For a move that it was
        not asked about, such as the other player's, also give what the mover saw.
        """
        number, _ = self._agent._codec.encode_action(action)
        if observation is not None:
            self._history.append((self._agent._frame(observation), self._last_action))
            self._moves += 1
        elif not self._awaits_action and self._history.maxlen != 1:
            warnings.warn(
                "this agent looks back at earlier observations, and has missed the one in which"
                " that move was made: give it to played()",
                stacklevel=2,
            )
        self._last_action = number
        self._awaits_action = False

    def reset(self) -> None:
        """Forgets the episode."""
        self._awaits_action = False
        self._tree = None
        self._history.clear()
        self._moves = 0
        self._last_action = NO_ACTION


def load(
    path: str | os.PathLike[str],
    *,
    weights: str | int = "latest",
    device: str = "cpu",
    threads: int | None = None,
    networks: Networks = None,
) -> Agent:
    """Loads an agent. It never runs code that the run or the file names.

    Args:
        path: A run's folder, or a file that `Agent.save` wrote.
        weights: `latest`, `best`, or the steps of weights that `checkpoint.keep_steps` kept.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: How many threads share the work of `act_batch`, `evaluate` and a long search. By
            default a long search takes every core, and the others take one.
        networks: For an agent that was trained with `networks`, modules of the same kind again. Its
            weights are loaded into copies of them.
    """
    modules = user_modules(networks)
    check_device(device)
    if threads is not None:
        threads = whole_number("threads", threads, 0, MAX_THREADS)
    settings = [f"train.device={device}", f"train.threads={1 if threads is None else threads}"]
    loaded = _engine.LoadedAgent(path, str(weights), settings, modules, threads or 0)
    return Agent(loaded, modules.modules if modules else None)
