"""Action masks in a vector environment."""

from collections.abc import Collection
from typing import Any

from gymnasium.vector import AsyncVectorEnv

from muzero._introspection import layers_of
from muzero._masks import MEND, NAMES, MaskFinder, mask_in, unread_masks


class VectorMaskFinder:
    """Games in this process are asked as single ones are, and those in others for `action_masks`."""

    def __init__(self, env: Any, hosted: list[Any], actions: int) -> None:
        self._env = env
        self._finders = [MaskFinder(layers_of(game), actions) for game in hosted]
        self._asks_processes = False

    def _infos(self, info: Any) -> list[dict[str, Any]]:
        """Each game's own, as far as masks need it."""
        if isinstance(info, list):
            return info
        infos: list[dict[str, Any]] = [{} for _ in range(self._env.num_envs)]
        for name in filter(info.__contains__, NAMES):
            for game, own in enumerate(infos):
                if f"_{name}" not in info or info[f"_{name}"][game]:
                    own[name] = info[name][game]
        return infos

    def _processes_have(self, name: str) -> bool:
        core = self._env.unwrapped
        return isinstance(core, AsyncVectorEnv) and all(core.call("has_wrapper_attr", name))

    def examine_first_position(self, info: Any, observation: Any) -> list[str]:
        """As MaskFinder's, with the first game's observation."""
        keys = [key for key in info if not key.startswith("_")] if isinstance(info, dict) else []
        own = dict.fromkeys(keys) | self._infos(info)[0]
        if self._finders:
            return [
                remark
                for finder in self._finders
                for remark in finder.examine_first_position(own, observation)
            ]
        self._asks_processes = self._processes_have("action_masks")
        if self._asks_processes or mask_in(own) is not None or mask_in(observation) is not None:
            return []
        if self._processes_have("action_mask"):
            return [f"its 'action_mask' is not read across processes: {MEND}"]
        return unread_masks(layers_of(self._env), own, observation)

    def find(self, info: Any, ended: Collection[int]) -> list[Any]:
        """Each game's mask, or None. The games numbered in `ended` need none."""
        asked = self._env.unwrapped.call("action_masks") if self._asks_processes else None
        masks: list[Any] = [None] * self._env.num_envs
        for game, own in enumerate(self._infos(info)):
            if game not in ended:
                mask = self._finders[game].find(own) if self._finders else mask_in(own)
                masks[game] = asked[game] if mask is None and asked else mask
        return masks
