"""Finds an environment's action mask, checks it and encodes it."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muzero._engine import InputError
from muzero._introspection import accepts_arguments, outermost_attribute

MASK_NAMES = ("action_mask", "action_masks")
# isinstance() is much faster for dict than for Mapping, so dict is tried first.
MAPPINGS = (dict, Mapping)
MASK_LIKE_NAME = re.compile(
    r"(get_)?(\w*(action|move)s?_masks?|(legal|valid|avail|available)_(action|move)s)"
)
MASK_FORMAT = (
    "it needs one entry for each action: true or 1 where allowed, and false or 0 where not"
)
HOW_TO_GIVE_A_MASK = "give the mask as info['action_mask'], or from a method action_masks()"


def mask_in(mapping: Any) -> Any:
    """The mask in an info or an observation, or None."""
    if not isinstance(mapping, MAPPINGS):
        return None
    for name in MASK_NAMES:
        if mapping.get(name) is not None:
            return mapping[name]
    return None


def encode_mask(given: Any, actions: int) -> bytes:
    mask = np.asarray(given)
    if mask.shape not in ((actions,), (1, actions)):
        raise InputError(
            f"the action mask must have shape ({actions},), and has {mask.shape}; {MASK_FORMAT}"
        )
    return to_boolean_mask(mask).tobytes()


def to_boolean_mask(mask: NDArray[Any]) -> NDArray[np.bool_]:
    """Converts a mask to booleans. Negative and NaN entries are refused."""
    if mask.dtype.kind == "b":
        return mask
    if mask.dtype.kind == "O":
        mask = np.array(mask.tolist())
    if mask.dtype.kind not in "biuf":
        raise InputError(f"the action mask holds {mask.dtype} and not numbers; {MASK_FORMAT}")
    if not (mask >= 0).all():
        raise InputError(
            f"the action mask has {mask[~(mask >= 0)][0]}, and {MASK_FORMAT}. For one that is added to"
            " logits, give mask == 0"
        )
    return np.asarray(mask != 0)


def remarks_on_unread_masks(
    chain: list[Any], info: Mapping[str, Any], observation: Any
) -> list[str]:
    """For an environment in which no mask was found, warns of what may have been meant as one."""
    for inner_env in chain[:-1]:
        subspaces = getattr(getattr(inner_env, "observation_space", None), "spaces", None)
        if mask_in(subspaces) is not None:
            return [
                f"a wrapper hides the observation's action_mask, so every action will be tried: {HOW_TO_GIVE_A_MASK}"
            ]
    keys = {*info, *(observation if isinstance(observation, Mapping) else ())}
    attributes = {name for env in chain for name in dir(env) if not name.startswith("_")}
    return [
        f"its '{name}' is not read as a mask, so every action will be tried. If some are not allowed, {HOW_TO_GIVE_A_MASK}"
        for name in (keys - {*MASK_NAMES}) | attributes
        if MASK_LIKE_NAME.fullmatch(str(name)) or (name == "mask" and name in keys)
    ]


class MaskFinder:
    """Finds the mask in a step's info, or else in an attribute or method of the environment.

    If neither has one, `Codec.mask` looks in the observation.
    """

    def __init__(self, chain: list[Any], actions: int) -> None:
        self._chain = chain
        self._actions = actions
        self.attribute_name: str | None = None

    def _read_attribute(self, name: str) -> Any:
        """The attribute's value, or its result if it is a method."""
        found = outermost_attribute(self._chain, name)
        return found() if callable(found) else found

    def _has_mask_attribute(self, name: str) -> bool:
        found = outermost_attribute(self._chain, name)
        if callable(found):
            return accepts_arguments(found)
        return not isinstance(found, Mapping | None)

    def find(self, info: Mapping[str, Any]) -> Any:
        mask = mask_in(info)
        if mask is None and self.attribute_name:
            return self._read_attribute(self.attribute_name)
        return mask

    def locate(self, info: Mapping[str, Any], observation: Any) -> list[str]:
        """Decides from the first position where to read the mask.

        Returns warnings about anything that looks like a mask and will not be read.
        """
        if self._has_mask_attribute("action_masks"):
            self.attribute_name = "action_masks"
        elif (
            mask_in(info) is None
            and mask_in(observation) is None
            and self._has_mask_attribute("action_mask")
        ):
            has_mask_shape = np.shape(self._read_attribute("action_mask")) in (
                (self._actions,),
                (1, self._actions),
            )
            self.attribute_name = "action_mask" if has_mask_shape else None
        mask = self.find(info)
        if mask is None:
            mask = mask_in(observation)
        if mask is None:
            return (
                remarks_on_unread_masks(self._chain, info, observation) if self._actions > 1 else []
            )
        # The list [0, 1, 2, ...] of legal actions would be misread as a mask that forbids action 0.
        if self._actions > 2 and np.array_equal(mask, np.arange(self._actions)):
            raise InputError(f"the action mask is a list of actions, and {MASK_FORMAT}")
        return []
