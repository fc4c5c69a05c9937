"""The adapter for Gymnasium's vector environments, in any of their auto-reset modes."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import iterate

from muzero._actions import stacked
from muzero._batches import NO_ACTION
from muzero._engine import EnvironmentFault, InputError, StopSignal
from muzero._factory import CheckedFactory, close_env
from muzero._introspection import wrapper_chain
from muzero._rendering import Picture, to_picture
from muzero._spaces import Action, Codec
from muzero._vector_masks import VectorMaskFinder
from muzero._views import View, make_view


def _final_observation(info: Any, game: int) -> Any:
    """The last observation of an episode whose game was reset in the same step."""
    return info[game]["final_obs"] if isinstance(info, list) else info["final_obs"][game]


class VectorGames:
    """The games of one vector environment. All step together, even those that are not in use."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.size: int = env.num_envs
        self.codec = Codec.for_spaces(env.single_observation_space, env.single_action_space)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._has_sub_envs = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        sub_envs = getattr(env.unwrapped, "envs", []) if self._has_sub_envs else []
        if len({id(game.unwrapped) for game in sub_envs}) < len(sub_envs):
            raise InputError(
                "the vector environment holds one environment several times: make a new one in"
                " each of its factories"
            )
        # Each game's current position. After an auto-reset, it is already the next episode's.
        self._views: list[View] = []
        self._steps = [0] * self.size
        self._masks = VectorMaskFinder(env, sub_envs, self.codec.actions)
        self.remarks: set[str] = set()
        wrappers = [inner for outer in (env, *sub_envs) for inner in wrapper_chain(outer)]
        # A vector environment is seeded only once, so repeating an episode cannot detect this.
        if any("obs_rms" in getattr(wrapper, "__dict__", ()) for wrapper in wrappers):
            self.remarks.add(
                "a wrapper normalises its observations, by statistics that resumes, evaluations and a"
                " deployed agent do not have; muzero scales float observations by itself"
            )

    def _observations_and_masks(
        self, observations: Any, info: Any, ended: Collection[int] = ()
    ) -> list[tuple[Any, Any]]:
        rows = iterate(self.env.observation_space, observations)
        return list(zip(rows, self._masks.find(info, ended), strict=True))

    def _has_ended(self, game: int) -> bool:
        view = self._views[game]
        return view.terminated or view.truncated

    def reset(self, game: int, seed: int) -> View | None:
        if not self._views:
            observations, info = self.env.reset(seed=seed)
            first = next(iter(iterate(self.env.observation_space, observations)))
            self.remarks.update(self._masks.locate(info, first))
            self._views = [
                make_view(self.codec, 0, observation, mask)
                for observation, mask in self._observations_and_masks(observations, info)
            ]
        if self._has_ended(game) and self._mode == AutoresetMode.NEXT_STEP:
            return None
        if self._steps[game] > 0:
            self._reset_one(game)
        return self._views[game]

    def _reset_one(self, game: int) -> None:
        if self._mode != AutoresetMode.DISABLED and not self._has_sub_envs:
            raise EnvironmentFault(
                "this vector environment cannot reset one game before its end: set env.max_steps to 0"
                ", and actor.short_episode_steps too"
            )
        observations, info = self.env.reset(options={"reset_mask": np.arange(self.size) == game})
        self._steps[game] = 0
        observation, mask = self._observations_and_masks(observations, info)[game]
        self._views[game] = make_view(self.codec, 0, observation, mask)

    def _filler_action(self, game: int) -> Action:
        """A legal action for a game that has to step although the engine gave it no action."""
        if self.codec.box:
            return [0.0] * self.codec.low.size
        mask = self._views[game].mask
        if self.codec.vectors:
            return self.codec.vectors.first_allowed(mask)
        return mask.index(1) if mask and 1 in mask else 0

    def step(self, requested: list[Action]) -> list[View]:
        actions: list[Action] = [*requested, *[NO_ACTION] * (self.size - len(requested))]
        for game, action in enumerate(actions):
            if action != NO_ACTION:
                continue
            if self._mode == AutoresetMode.DISABLED and self._has_ended(game):
                self._reset_one(game)
            actions[game] = self._filler_action(game)
        observations, rewards, terminated, truncated, info = self.env.step(
            stacked([self.codec.decode_action(action) for action in actions])
        )
        # In this mode, a game that has ended already shows its next episode, which needs a mask.
        resets_at_once = self._mode == AutoresetMode.SAME_STEP
        ended = np.flatnonzero(np.logical_or(terminated, truncated)).tolist()
        unmasked = () if resets_at_once else ended
        views = []
        for game, (observation, mask) in enumerate(
            self._observations_and_masks(observations, info, unmasked)
        ):
            self._steps[game] = 0 if self._has_ended(game) else self._steps[game] + 1
            has_ended = game in ended
            was_reset = has_ended and resets_at_once
            view = make_view(
                self.codec,
                self._steps[game],
                _final_observation(info, game) if was_reset else observation,
                mask,
                rewards=(rewards[game],),
                terminated=terminated[game],
                truncated=truncated[game],
                needs_mask=not has_ended,
            )
            views.append(view)
            if was_reset:
                self._steps[game] = 0
                self._views[game] = make_view(self.codec, 0, observation, mask)
            else:
                self._views[game] = view
        return views[: len(requested)]


class VectorBatch:
    """A batch made of as many vector environments as it takes to hold the games."""

    def __init__(
        self, factory: CheckedFactory, games: int, stop: StopSignal, remarks: set[str]
    ) -> None:
        self._remarks = remarks
        self._stop = stop
        self._groups: list[VectorGames] = []
        with ExitStack() as cleanup:
            while sum(group.size for group in self._groups) < games:
                stop.check()
                env = factory.open()
                cleanup.callback(close_env, env)
                self._groups.append(VectorGames(env))
            self._cleanup = cleanup.pop_all()
        self._group_size = self._groups[0].size

    def reset(self, game: int, seed: int) -> View | None:
        return self._groups[game // self._group_size].reset(game % self._group_size, seed)

    def direct_game(self, game: int) -> None:
        return None

    def step(self, actions: list[Action]) -> list[View | None]:
        views: list[View | None] = []
        for group in self._groups:
            self._stop.check()
            group_actions = actions[len(views) : len(views) + self._group_size]
            if group_actions.count(NO_ACTION) == len(group_actions):
                views += [None] * len(group_actions)
            else:
                views += group.step(group_actions)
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
        env = self._groups[game // self._group_size].env
        return env.render()[game % self._group_size] if env.render_mode == mode else None

    def text(self, game: int) -> str:
        return str(self._render(game, "ansi") or "")

    def picture(self, game: int) -> Picture:
        return to_picture(self._render(game, "rgb_array"))

    def close(self) -> None:
        self._remarks.update(*(group.remarks for group in self._groups))
        self._cleanup.close()
