import dataclasses
import os
import secrets
import warnings
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muzero import _engine
from muzero._batches import NO_ACTION
from muzero._engine import InputError
from muzero._networks import Networks, user_modules
from muzero._search import PackedResults, SearchResult, unpack_results
from muzero._spaces import Codec

if TYPE_CHECKING:
    import torch


class Agent:
    """Trained weights and their search, from `train` or `load`. Threads may share one.
    It can be pickled and copied.

    Observations are as the environment gives them. In a mask, true means allowed; without one,
    an observation's own `action_mask` entry is used.
    """

    def __init__(self, loaded: _engine.LoadedAgent, networks: Networks = None) -> None:
        self._loaded = loaded
        self._networks = networks
        self._codec = Codec.for_agent(loaded.spaces())
        self._expects_masks = loaded.masked()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._loaded.to_bytes(), self._networks)

    def act(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
    ) -> Any:
        """The action to take. Unless deterministic, it is drawn as in training.

        `simulations=0` is the bare policy, and None is as many as in training.
        """
        return self.plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
        ).action

    def plan(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
    ) -> SearchResult:
        """As `act`, with all that the search found."""
        self._warn_if_it_has_memory()
        return self.session().plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
        )

    def act_batch(self, observations: Any, *, action_mask: ArrayLike | None = None) -> NDArray[Any]:
        """An action for each observation: a list of them, or arrays with the batch first."""
        self._warn_if_it_has_memory()
        rows = self._codec.split_batch(observations)
        given = [None] * len(rows) if action_mask is None else list(np.atleast_1d(action_mask))
        if len(given) != len(rows):
            raise InputError(f"there are {len(rows)} observations and {len(given)} masks")
        masks = b"".join(self._mask(mask, row) for mask, row in zip(given, rows, strict=True))
        episodes: list[Sequence[tuple[bytes, int]]] = [
            [(self._codec.encode(row), NO_ACTION)] for row in rows
        ]
        return self._search(episodes, masks, True, None).action

    def session(self) -> "Session":
        """For one episode at a time, where the network sees several frames."""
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

    def _mask(self, given: Any, observation: Any) -> bytes:
        mask = self._codec.mask(given, observation)
        if mask is None and self._expects_masks:
            warnings.warn(
                "this agent was trained with action masks, and without one it may choose an action"
                " that is not allowed: give action_mask=",
                stacklevel=1,
            )
        return mask or b"\1" * self._codec.actions

    def _search(
        self,
        episodes: list[Sequence[tuple[bytes, int]]],
        masks: bytes,
        deterministic: bool,
        simulations: int | None,
        moves: int = 0,
    ) -> SearchResult:
        seed = None if deterministic else secrets.randbits(64)
        packed = PackedResults(*self._loaded.plan(episodes, masks, simulations, seed, moves))
        if not self._codec.box or not episodes:
            return unpack_results(packed, self._codec.actions, self._codec.first_action)
        action_vectors = np.frombuffer(packed.samples, np.float32).reshape(
            len(episodes), -1, *self._codec.low.shape
        )
        samples = self._codec.scale_to_bounds(action_vectors)
        rows = unpack_results(packed, samples.shape[1])
        if packed.blends:
            blends = np.frombuffer(packed.blends, np.float32).reshape(samples[:, 0].shape)
            actions = self._codec.scale_to_bounds(blends)
        else:
            actions = samples[np.arange(len(episodes)), rows.action]
        return dataclasses.replace(rows, action=actions, samples=samples)


def _from_bytes(weights_file: bytes, networks: Networks = None) -> Agent:
    modules = user_modules(networks)
    loaded = _engine.LoadedAgent.from_bytes(weights_file, modules)
    return Agent(loaded, modules.modules if modules else None)


class Session:
    """One episode's recent frames. Give it every observation in order, from one thread at a time."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._history: deque[tuple[bytes, int]] = deque(maxlen=agent._loaded.history())
        self._moves = 0
        self._last_action = NO_ACTION
        self._awaits_action = False  # whether the next `played` is for the position last seen

    def act(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
    ) -> Any:
        """As `Agent.act`."""
        return self.plan(
            observation,
            action_mask=action_mask,
            deterministic=deterministic,
            simulations=simulations,
        ).action

    def plan(
        self,
        observation: Any,
        *,
        action_mask: ArrayLike | None = None,
        deterministic: bool = True,
        simulations: int | None = None,
    ) -> SearchResult:
        """As `Agent.plan`."""
        agent = self._agent
        frame_and_action = (agent._codec.encode(observation), self._last_action)
        rows = agent._search(
            [[*self._history, frame_and_action]],
            agent._mask(action_mask, observation),
            deterministic,
            simulations,
            self._moves,
        )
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
        """Tells it what was really played, for an agent with `network.action_history`.

        Without an observation this takes the place of its own last choice. For a move that it was
        not asked about, such as the other player's, also give what the mover saw.
        """
        number, _ = self._agent._codec.encode_action(action)
        if observation is not None:
            self._history.append((self._agent._codec.encode(observation), self._last_action))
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
        self._history.clear()
        self._moves = 0
        self._last_action = NO_ACTION


def load(
    path: str | os.PathLike[str],
    *,
    weights: str = "latest",
    device: str = "cpu",
    threads: int = 1,
    networks: Networks = None,
) -> Agent:
    """Loads a run's `latest` or `best` weights, or a saved agent. It runs no code that they name.

    `threads` share the work of `act_batch` and `evaluate`. An agent that was trained with
    `networks` needs modules of the same kind again. It loads its weights into copies of them.
    """
    modules = user_modules(networks)
    settings = [f"train.device={device}", f"train.threads={threads}"]
    loaded = _engine.LoadedAgent(path, weights, settings, modules)
    return Agent(loaded, modules.modules if modules else None)
