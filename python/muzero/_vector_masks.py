"""Finds the action masks of a vector environment."""

from collections.abc import Collection
from typing import Any

from gymnasium.vector import AsyncVectorEnv

from muzero._introspection import wrapper_chain
from muzero._masks import (
    HOW_TO_GIVE_A_MASK,
    MASK_NAMES,
    MaskFinder,
    mask_in,
    remarks_on_unread_masks,
)


class VectorMaskFinder:
    """Finds a mask for each game.

    A sub-environment in this process gets a `MaskFinder`. Of one in another process, only the
    info, the observation and `action_masks` are read.
    """

    def __init__(self, env: Any, sub_envs: list[Any], actions: int) -> None:
        self._env = env
        self._finders = [MaskFinder(wrapper_chain(game), actions) for game in sub_envs]
        self._calls_subprocesses = False

    def _split_info(self, info: Any) -> list[dict[str, Any]]:
        """Splits a batched info into one for each game. Only the masks are taken from a dict."""
        if isinstance(info, list):
            return info
        infos: list[dict[str, Any]] = [{} for _ in range(self._env.num_envs)]
        for name in MASK_NAMES:
            if name not in info:
                continue
            for game, game_info in enumerate(infos):
                # Gymnasium marks under "_name" which games have an entry.
                if f"_{name}" not in info or info[f"_{name}"][game]:
                    game_info[name] = info[name][game]
        return infos

    def _subprocesses_have(self, name: str) -> bool:
        unwrapped = self._env.unwrapped
        return isinstance(unwrapped, AsyncVectorEnv) and all(
            unwrapped.call("has_wrapper_attr", name)
        )

    def locate(self, info: Any, observation: Any) -> list[str]:
        """Like `MaskFinder.locate`. The observation is the first game's."""
        keys = [key for key in info if not key.startswith("_")] if isinstance(info, dict) else []
        game_info = dict.fromkeys(keys) | self._split_info(info)[0]
        if self._finders:
            return [
                remark
                for finder in self._finders
                for remark in finder.locate(game_info, observation)
            ]
        self._calls_subprocesses = self._subprocesses_have("action_masks")
        if (
            self._calls_subprocesses
            or mask_in(game_info) is not None
            or mask_in(observation) is not None
        ):
            return []
        if self._subprocesses_have("action_mask"):
            return [f"its 'action_mask' is not read across processes: {HOW_TO_GIVE_A_MASK}"]
        return remarks_on_unread_masks(wrapper_chain(self._env), game_info, observation)

    def find(self, info: Any, ended: Collection[int]) -> list[Any]:
        """Each game's mask, or None. The games numbered in `ended` need none."""
        subprocess_masks = (
            self._env.unwrapped.call("action_masks") if self._calls_subprocesses else None
        )
        masks: list[Any] = [None] * self._env.num_envs
        for game, game_info in enumerate(self._split_info(info)):
            if game not in ended:
                mask = self._finders[game].find(game_info) if self._finders else mask_in(game_info)
                masks[game] = subprocess_masks[game] if mask is None and subprocess_masks else mask
        return masks
