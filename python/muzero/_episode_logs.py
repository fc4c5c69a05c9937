"""Opens logged episodes from any of their sources, for the engine to read."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from muzero import _minari
from muzero._described_spaces import DescribedSpaces
from muzero._engine import InputError
from muzero._episode_files import read_file
from muzero._logged import LoggedEpisode, LoggedMove, encode_episode
from muzero._spaces import Codec

Episodes = Iterable[LoggedEpisode] | str | os.PathLike[str]


@dataclass
class EpisodeLog:
    """The engine reads `spaces`, `settings` and `steps`, and calls `encoded`."""

    episodes: Iterable[LoggedEpisode]
    spaces: DescribedSpaces | None = None
    settings: str = ""  # TOML whose env section says where they were played.
    steps: int = 0  # The total number of moves, or 0 if that is unknown.

    def encoded(
        self, spaces: Mapping[str, Any], is_preview: bool, needs_chance_labels: bool
    ) -> Iterator[list[LoggedMove]]:
        for key in ("actions", "players", "factors"):
            if self.spaces and getattr(self.spaces, key) != spaces[key]:
                raise InputError(
                    f"the logged episodes have {getattr(self.spaces, key)} {key}, and the"
                    f" environment has {spaces[key]}"
                )
        episodes = self.episodes
        if is_preview:
            self.episodes, episodes = itertools.tee(episodes)
        for number, episode in enumerate(episodes):
            yield encode_episode(episode, number, spaces, needs_chance_labels, keeps_end=is_preview)


def _count_of_labels(episodes: list[LoggedEpisode], key: str) -> int:
    """One more than the greatest label in a column. A bad episode is reported when it is encoded."""
    columns = [
        np.asarray(episode.get(key, ())) for episode in episodes if isinstance(episode, Mapping)
    ]
    numbers = [column for column in columns if column.dtype.kind in "biuf" and column.size]
    return max((int(np.nan_to_num(column).clip(0, 1e6).max()) + 1 for column in numbers), default=0)


def open_log(
    episodes: Episodes, observation_space: Any = None, action_space: Any = None
) -> EpisodeLog:
    """`episodes` is what `train` takes under that name."""
    if (observation_space is None) != (action_space is None):
        raise InputError("give both observation_space and action_space, or neither")
    given: Any = episodes
    if isinstance(given, str) and given.startswith("minari:"):
        given = _minari.load_dataset(given.removeprefix("minari:"))
    if isinstance(given, str | os.PathLike):
        log = EpisodeLog(*read_file(Path(given)))
    elif _minari.is_dataset(given):
        spaces = DescribedSpaces(
            Codec.for_spaces(given.observation_space, given.action_space), 1, 0
        )
        settings = _minari.environment_settings(given)
        log = EpisodeLog(_minari.episodes_of(given), spaces, settings, int(given.total_steps))
    elif isinstance(given, Iterable) and not isinstance(given, Mapping):
        log = EpisodeLog(given)
    else:
        raise InputError(
            "episodes must be a list with a dict for each episode, an episode file or a Minari"
            f" dataset, and is a {type(given).__name__}"
        )
    if observation_space is not None:
        log.episodes = listed = list(log.episodes)
        log.spaces = DescribedSpaces(
            Codec.for_spaces(observation_space, action_space),
            max(_count_of_labels(listed, "players"), 1),
            _count_of_labels(listed, "chances"),
        )
    if isinstance(log.episodes, list):
        rewards = [each.get("rewards") for each in log.episodes if isinstance(each, Mapping)]
        log.steps = sum(len(column) for column in rewards if isinstance(column, Sized))
    return log
