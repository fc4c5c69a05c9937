"""Action masks, wherever an environment keeps them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._engine import InputError
from muzero._introspection import accepts, outermost

NAMES = ("action_mask", "action_masks")
LOOKS_ALIKE = re.compile(
    r"(get_)?(\w*(action|move)s?_masks?|(legal|valid|avail|available)_(action|move)s)"
)
MEANING = "it needs one entry for each action: true or 1 where allowed, and false or 0 where not"
MEND = "give the mask as info['action_mask'], or from a method action_masks()"


def mask_in(mapping: Any) -> Any:
    """The mask in an info or an observation, or None."""
    if not isinstance(mapping, Mapping):
        return None
    return next((mapping[name] for name in NAMES if mapping.get(name) is not None), None)


def encode_mask(given: Any, actions: int) -> bytes:
    mask = np.asarray(given)
    if mask.shape not in ((actions,), (1, actions)):
        raise InputError(
            f"the action mask must have shape ({actions},), and has {mask.shape}; {MEANING}"
        )
    return allowed_by(mask).tobytes()


def allowed_by(mask: NDArray[Any]) -> NDArray[np.bool_]:
    if mask.dtype.kind == "b":
        return mask
    if mask.dtype.kind == "O":
        mask = np.array(mask.tolist())
    if mask.dtype.kind not in "biuf":
        raise InputError(f"the action mask holds {mask.dtype} and not numbers; {MEANING}")
    if not (mask >= 0).all():
        raise InputError(
            f"the action mask has {mask[~(mask >= 0)][0]}, and {MEANING}. For one that is added to"
            " logits, give mask == 0"
        )
    return np.asarray(mask != 0)


def unread_masks(layers: list[Any], info: Mapping[str, Any], observation: Any) -> list[str]:
    """For an environment with no mask: remarks on what may have been meant as one."""
    for layer in layers[:-1]:
        if mask_in(getattr(getattr(layer, "observation_space", None), "spaces", None)) is not None:
            return [
                f"a wrapper hides the observation's action_mask, so every action will be tried: {MEND}"
            ]
    keys = {*info, *(observation if isinstance(observation, Mapping) else ())}
    attributes = {name for layer in layers for name in dir(layer) if not name.startswith("_")}
    return [
        f"its '{name}' is not read as a mask, so every action will be tried. If some are not allowed, {MEND}"
        for name in (keys - {*NAMES}) | attributes
        if LOOKS_ALIKE.fullmatch(str(name)) or (name == "mask" and name in keys)
    ]


class MaskFinder:
    """Looks in the info, and then on the environment. The observation's own comes last."""

    def __init__(self, layers: list[Any], actions: int) -> None:
        self._layers = layers
        self._actions = actions
        self._name: str | None = None

    def _ask(self, name: str) -> Any:
        found = outermost(self._layers, name)
        return found() if callable(found) else found

    def _offers(self, name: str) -> bool:
        found = outermost(self._layers, name)
        return accepts(found) if callable(found) else not isinstance(found, Mapping | None)

    def find(self, info: Mapping[str, Any]) -> Any:
        mask = mask_in(info)
        return self._ask(self._name) if mask is None and self._name else mask

    def examine_first_position(self, info: Mapping[str, Any], observation: Any) -> list[str]:
        """Settles where the mask is. Returns remarks on what may be one, and will not be read."""
        if self._offers("action_masks"):
            self._name = "action_masks"
        elif mask_in(info) is None and mask_in(observation) is None and self._offers("action_mask"):
            fits = np.shape(self._ask("action_mask")) in ((self._actions,), (1, self._actions))
            self._name = "action_mask" if fits else None
        mask = self.find(info)
        if mask is None:
            mask = mask_in(observation)
        if mask is None:
            return unread_masks(self._layers, info, observation) if self._actions > 1 else []
        # Read as a mask, a list of all the actions would forbid the first.
        if self._actions > 2 and np.array_equal(mask, np.arange(self._actions)):
            raise InputError(f"the action mask is a list of actions, and {MEANING}")
        return []
