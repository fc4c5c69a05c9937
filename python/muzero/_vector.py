"""Gymnasium's vector environments, in each auto-reset mode."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import iterate

from muzero._batches import NO_ACTION
from muzero._engine import EnvironmentFault, InputError, StopSignal
from muzero._factory import Instances, close
from muzero._introspection import layers_of
from muzero._rendering import Picture, picture_of
from muzero._spaces import Action, Codec
from muzero._vector_masks import VectorMaskFinder
from muzero._views import View, view_of


class Group:
    """One vector environment. All its games step together, also those that nobody plays."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.size: int = env.num_envs
        self.codec = Codec.for_spaces(env.single_observation_space, env.single_action_space)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._hosts_games = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        hosted = getattr(env.unwrapped, "envs", []) if self._hosts_games else []
        if len({id(game.unwrapped) for game in hosted}) < len(hosted):
            raise InputError(
                "the vector environment holds one environment several times: make a new one in"
                " each of its factories"
            )
        self._views: list[View] = []  # where each game really stands
        self._steps = [0] * self.size
        self._masks = VectorMaskFinder(env, hosted, self.codec.actions)
        self.remarks: set[str] = set()
        layers = [layer for outer in (env, *hosted) for layer in layers_of(outer)]
        # One seed serves all its episodes, so trying it out could not show this.
        if any("obs_rms" in getattr(layer, "__dict__", ()) for layer in layers):
            self.remarks.add(
                "a wrapper normalises its observations, by statistics that resumes, evaluations and a"
                " deployed agent do not have; muzero scales float observations by itself"
            )

    def _look(
        self, observations: Any, info: Any, ended: Collection[int] = ()
    ) -> list[tuple[Any, Any]]:
        rows = iterate(self.env.observation_space, observations)
        return list(zip(rows, self._masks.find(info, ended), strict=True))

    def _ended(self, game: int) -> bool:
        return any(self._views[game][5:7])

    def reset(self, game: int, seed: int) -> View | None:
        if not self._views:
            observations, info = self.env.reset(seed=seed)
            first = next(iter(iterate(self.env.observation_space, observations)))
            self.remarks.update(self._masks.examine_first_position(info, first))
            self._views = [view_of(self.codec, 0, *seen) for seen in self._look(observations, info)]
        if self._ended(game) and self._mode == AutoresetMode.NEXT_STEP:
            return None
        if self._steps[game] > 0:
            self._reset_alone(game)
        return self._views[game]

    def _reset_alone(self, game: int) -> None:
        if self._mode != AutoresetMode.DISABLED and not self._hosts_games:
            raise EnvironmentFault(
                "this vector environment cannot reset one game before its end: set env.max_steps to 0"
            )
        observations, info = self.env.reset(options={"reset_mask": np.arange(self.size) == game})
        self._steps[game] = 0
        self._views[game] = view_of(self.codec, 0, *self._look(observations, info)[game])

    def step(self, wanted: list[Action]) -> list[View]:
        actions: list[Action] = [*wanted, *[NO_ACTION] * (self.size - len(wanted))]
        for game, action in enumerate(actions):
            if action != NO_ACTION:
                continue
            if self._mode == AutoresetMode.DISABLED and self._ended(game):
                self._reset_alone(game)
            first_legal = max((self._views[game][1] or b"").find(1), 0)
            actions[game] = [0.0] * self.codec.low.size if self.codec.box else first_legal
        observations, rewards, terminated, truncated, info = self.env.step(
            np.array([self.codec.decode_action(action) for action in actions])
        )
        # With a reset in the same step, the position shown is already the next episode's.
        ended = np.flatnonzero(np.logical_or(terminated, truncated)).tolist()
        unmasked = () if self._mode == AutoresetMode.SAME_STEP else ended
        views = []
        for game, seen in enumerate(self._look(observations, info, unmasked)):
            self._steps[game] = 0 if self._ended(game) else self._steps[game] + 1
            outcome = (rewards[game], 0, terminated[game], truncated[game])
            if self._mode == AutoresetMode.SAME_STEP and any(outcome[2:]):
                last = (
                    info[game]["final_obs"] if isinstance(info, list) else info["final_obs"][game]
                )
                views.append(
                    view_of(self.codec, self._steps[game], last, None, outcome, masked=False)
                )
                self._steps[game] = 0
                self._views[game] = view_of(self.codec, 0, *seen)
            else:
                self._views[game] = view_of(
                    self.codec,
                    self._steps[game],
                    seen[0],
                    seen[1],
                    outcome,
                    masked=game not in unmasked,
                )
                views.append(self._views[game])
        return views[: len(wanted)]


class VectorBatch:
    def __init__(
        self, instances: Instances, games: int, stop: StopSignal, remarks: set[str]
    ) -> None:
        self._remarks = remarks
        self._stop = stop
        self._groups: list[Group] = []
        with ExitStack() as opened:
            while sum(group.size for group in self._groups) < games:
                stop.check()
                env = instances.open()
                opened.callback(close, env)
                self._groups.append(Group(env))
            self._opened = opened.pop_all()
        self._size = self._groups[0].size

    def reset(self, game: int, seed: int) -> View | None:
        return self._groups[game // self._size].reset(game % self._size, seed)

    def step(self, actions: list[Action]) -> list[View | None]:
        views: list[View | None] = []
        for group in self._groups:
            self._stop.check()
            own = actions[len(views) : len(views) + self._size]
            views += group.step(own) if own.count(NO_ACTION) < len(own) else [None] * len(own)
        return views

    def save(self, game: int) -> None:
        return None

    def copy(self, game: int) -> None:
        return None

    def restore(self, game: int, state: str) -> bool:
        raise EnvironmentFault(
            "the run saved its games' states, which a vector environment cannot take"
        )

    def prepare_to_show(self) -> None:
        """A vector environment renders in the mode that it was made with."""

    def _render(self, game: int, mode: str) -> Any:
        env = self._groups[game // self._size].env
        return env.render()[game % self._size] if env.render_mode == mode else None

    def text(self, game: int) -> str:
        return str(self._render(game, "ansi") or "")

    def picture(self, game: int) -> Picture:
        return picture_of(self._render(game, "rgb_array"))

    def close(self) -> None:
        self._remarks.update(*(group.remarks for group in self._groups))
        self._opened.close()
