import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muzero import _engine
from muzero._engine import InputError
from muzero._masks import to_boolean_mask


@dataclass(frozen=True)
class SearchResult:
    """What a search found. From `search`, every field has the batch first.

    Attributes:
        action: The action to take.
        visits: How many simulations each action got.
        q: Each action's value, or zero if it was not visited.
        root_value: The mean of the model's value and all the returns backed up.
        policy: The training target: shares of the visits, or Gumbel's improved policy.
        samples: With continuous or factored actions, those that `visits`, `q` and `policy` are for.
            With `search.blend_samples`, the action is none of them.
    """

    action: Any
    visits: NDArray[np.int32]
    q: NDArray[np.float32]
    root_value: Any
    policy: NDArray[np.float32]
    samples: Any = None


class StepOutput(NamedTuple):
    """What a model predicts after a batch of actions.

    The reward is for the player who moved, and the discount is negative where the turn passes.
    A state whose mask allows no action is an end, and is worth nothing.
    """

    reward: ArrayLike
    discount: ArrayLike
    prior_logits: ArrayLike
    value: ArrayLike
    state: Any
    action_mask: ArrayLike | None = None


class PackedResults(NamedTuple):
    """The engine's search results. Each field is the bytes of an array with the batch first."""

    action: bytes
    visits: bytes
    q: bytes
    root_value: bytes
    policy: bytes
    samples: bytes
    blends: bytes


def unpack_results(packed: PackedResults, actions: int, first_action: int = 0) -> SearchResult:
    # Arrays over a bytearray are writable, and those over bytes are not.
    return SearchResult(
        np.frombuffer(bytearray(packed.action), np.int32).astype(np.int64) + first_action,
        np.frombuffer(bytearray(packed.visits), np.int32).reshape(-1, actions),
        np.frombuffer(bytearray(packed.q), np.float32).reshape(-1, actions),
        np.frombuffer(bytearray(packed.root_value), np.float32),
        np.frombuffer(bytearray(packed.policy), np.float32).reshape(-1, actions),
    )


def map_arrays(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Applies a function to the matching arrays in nested dicts and tuples."""
    if isinstance(first, dict):
        return {
            key: map_arrays(function, part, *(other[key] for other in others))
            for key, part in first.items()
        }
    if isinstance(first, tuple):
        parts = [map_arrays(function, *each) for each in zip(first, *others, strict=True)]
        return type(first)(*parts) if hasattr(first, "_fields") else tuple(parts)
    return function(np.asarray(first), *map(np.asarray, others))


def checked(
    name: str, given: Any, shape: tuple[int, ...], dtype: type = np.float32
) -> NDArray[Any]:
    array: NDArray[Any] = np.asarray(given, dtype)
    if array.shape not in (shape, ()):
        raise InputError(f"{name} must have shape {shape}, and has {array.shape}")
    return array if array.shape == shape else np.full(shape, array)


def checked_mask(given: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    return checked("action_mask", to_boolean_mask(np.asarray(given)), shape, np.bool_)


def search(
    prior_logits: ArrayLike,
    value: ArrayLike,
    state: Any,
    recurrent_fn: Callable[[Any, NDArray[np.int32]], StepOutput],
    *,
    algorithm: str = "gumbel",
    simulations: int = 50,
    action_mask: ArrayLike | None = None,
    noise: bool = True,
    candidates: int = 16,
    max_depth: int | None = None,
    value_bounds: tuple[float, float] | None = None,
    seed: int | None = None,
) -> SearchResult:
    """Searches your own model from a batch of roots.

    Args:
        prior_logits: The policy's logits at the roots, of shape [batch, actions].
        value: The roots' values, of shape [batch].
        state: The roots' states: an array with the batch first, or dicts and tuples of such arrays.
        recurrent_fn: Your model, a function from states and actions to a `StepOutput`. It always
            gets the whole batch.
        algorithm: `gumbel` or `puct`.
        simulations: How many to run from each root.
        action_mask: Of shape [batch, actions], and true where an action is allowed.
        noise: Whether to explore, with Gumbel noise. pUCT instead adds Dirichlet noise, and draws
            the action in proportion to its visits.
        candidates: How many root actions Gumbel search starts with.
        max_depth: The greatest depth to which a tree grows.
        value_bounds: For pUCT, the least and greatest Q, if known.
        seed: The seed of the noise. By default it is a fresh one.
    """
    logits = np.asarray(prior_logits, np.float32)
    if logits.ndim != 2 or logits.size == 0:
        raise InputError(f"prior_logits must have shape (batch, actions), and has {logits.shape}")
    batch, actions = logits.shape
    legal = checked_mask(True if action_mask is None else action_mask, logits.shape)
    if not legal.any(1).all():
        raise InputError(f"action_mask allows no action in row {legal.any(1).argmin()}")
    if max_depth is not None and max_depth < 1:
        raise InputError(f"max_depth must be at least 1, and is {max_depth}")
    every_row = np.arange(batch, dtype=np.int32)

    # Slot node × batch + row holds that row's state at that node.
    def reserve(root: NDArray[Any]) -> NDArray[Any]:
        if root.shape[:1] != (batch,):
            raise InputError(
                f"state must have the batch of {batch} first, and has shape {root.shape}"
            )
        stored = np.empty((batch * (max(simulations, 0) + 1), *root.shape[1:]), root.dtype)
        stored[:batch] = root
        return stored

    slots = map_arrays(reserve, state)

    def step(*request: bytes) -> tuple[bytes, bytes, bytes, bytes, bytes]:
        nonlocal slots
        parents, taken, children = (np.frombuffer(part, np.int32) for part in request)
        rows = children % batch
        # Trees that need no new leaf fill their row of the batch with a legal move from their root.
        all_parents, all_actions = every_row.copy(), legal.argmax(1).astype(np.int32)
        all_parents[rows], all_actions[rows] = parents, taken
        output = recurrent_fn(map_arrays(lambda stored: stored[all_parents], slots), all_actions)

        def keep(stored: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            stored = stored.astype(np.result_type(stored, new), copy=False)
            stored[children] = checked(
                "the next state", new, (batch, *stored.shape[1:]), stored.dtype.type
            )[rows]
            return stored

        slots = map_arrays(keep, slots, output.state)
        mask = output.action_mask
        return (
            checked("reward", output.reward, (batch,))[rows].tobytes(),
            checked("discount", output.discount, (batch,))[rows].tobytes(),
            checked("prior_logits", output.prior_logits, logits.shape)[rows].tobytes(),
            checked("value", output.value, (batch,))[rows].tobytes(),
            b"" if mask is None else checked_mask(mask, logits.shape)[rows].tobytes(),
        )

    bounds = [] if value_bounds is None else [float(bound) for bound in value_bounds]
    settings = {
        "algorithm": algorithm,
        "simulations": simulations,
        "candidates": candidates,
        "max_depth": max_depth or 0,
        "value_bounds": bounds,
    }
    packed = _engine.search(
        [f"search.{key}={setting}" for key, setting in settings.items()],
        actions,
        logits.tobytes(),
        checked("value", value, (batch,)).tobytes(),
        legal.tobytes(),
        step,
        (secrets.randbits(64) if seed is None else int(seed) % 2**64) if noise else None,
    )
    return unpack_results(PackedResults(*packed), actions)
