"""Reads Minari's datasets as logged episodes."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Any

from muzero._arguments import toml_value
from muzero._engine import InputError
from muzero._logged import LoggedEpisode
from muzero._masks import MASK_NAMES

# Minari has no error class for a damaged dataset, and checks much of its layout with assertions.
DAMAGE_ERRORS = (AssertionError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def is_dataset(value: Any) -> bool:
    return hasattr(value, "iterate_episodes")


def load_dataset(identifier: str) -> Any:
    try:
        return importlib.import_module("minari").load_dataset(identifier)
    except ImportError as error:
        raise InputError(
            f'minari:{identifier} needs Minari ({error}): pip install "muzero[minari]"'
        ) from None
    except FileNotFoundError:
        raise InputError(
            f"Minari has no dataset '{identifier}' on this machine: fetch it with `minari download"
            f" {identifier}`"
        ) from None
    except DAMAGE_ERRORS as error:
        raise InputError(f"cannot open minari:{identifier}: {error!r}") from None


def _read_episodes(dataset: Any) -> Iterator[Any]:
    """Minari reads each episode only when it is asked for, so damage can first show here."""
    try:
        yield from dataset.iterate_episodes()
    except DAMAGE_ERRORS as error:
        raise InputError(
            f"Minari cannot read the episodes of '{dataset.id}' ({error!r}): download or make the"
            " dataset again"
        ) from None


def episodes_of(dataset: Any) -> Iterator[LoggedEpisode]:
    for episode in _read_episodes(dataset):
        logged = {
            "observations": episode.observations,
            "actions": episode.actions,
            "rewards": episode.rewards,
            "terminated": episode.terminations,
        }
        for name in MASK_NAMES:
            if isinstance(episode.infos, Mapping) and name in episode.infos:
                logged["action_masks"] = episode.infos[name]
        yield logged


def environment_settings(dataset: Any) -> str:
    """The env section that makes the dataset's environment, or "" if that is impossible."""
    import gymnasium

    spec = dataset.env_spec
    if spec is None or spec.additional_wrappers:
        return ""
    registered = gymnasium.registry.get(spec.id)
    arguments = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    if spec.max_episode_steps is not None:
        arguments["max_episode_steps"] = spec.max_episode_steps
    usual = registered.kwargs if registered else {}
    try:
        own = {
            key: value for key, value in arguments.items() if repr(usual.get(key)) != repr(value)
        }
        return f"[env]\nname = {toml_value(f'gym:{spec.id}')}\nargs = {toml_value(own)}\n"
    except InputError:  # An argument cannot be stored.
        return ""
