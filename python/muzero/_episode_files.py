"""Reads and writes episode files. docs/offline.md describes the format."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muzero._actions import Description, stacked
from muzero._described_spaces import DescribedSpaces
from muzero._engine import InputError, usable_memory
from muzero._logged import REQUIRED_COLUMNS, LoggedEpisode, LoggedMove
from muzero._spaces import Codec, TensorSpec

FORMAT = 1
# These columns also have a row for the position in which each episode ended.
PER_POSITION = ("observations", "players")
PER_MOVE = ("actions", "rewards", "action_masks", "chances")
Arrays = dict[str, NDArray[Any]]


def _named_arrays(name: str, nested: Any) -> Arrays:
    """The parts of a Dict or a Tuple get their keys or numbers after a dot."""
    if not isinstance(nested, dict | tuple):
        return {name: nested}
    arrays: Arrays = {}
    for key, part in nested.items() if isinstance(nested, dict) else enumerate(nested):
        arrays |= _named_arrays(f"{name}.{key}", part)
    return arrays


def _nested(name: str, description: Description, array_of: Callable[[str], Any]) -> Any:
    if "dict" in description:
        return {key: _nested(f"{name}.{key}", part, array_of) for key, part in description["dict"]}
    if "tuple" in description:
        parts = enumerate(description["tuple"])
        return tuple(_nested(f"{name}.{index}", part, array_of) for index, part in parts)
    return array_of(name)


def file_bytes(episodes: list[list[LoggedMove]], spaces: dict[str, Any], settings: str) -> bytes:
    """Each episode's last entry is the position in which it ended."""
    codec = Codec.for_agent(spaces)
    positions = [move.view for episode in episodes for move in episode]
    moves = [move for episode in episodes for move in episode[:-1]]
    actions = [codec.decode_action(move.control or move.action) for move in moves]
    rewards = np.array([move.view.rewards for move in moves], np.float32)
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "spaces": json.dumps(spaces),
        "settings": settings,
        "lengths": [len(episode) - 1 for episode in episodes],
        "terminated": [episode[-2].view.terminated for episode in episodes],
        **_named_arrays("observations", stacked([codec.decode(view.frame) for view in positions])),
        **_named_arrays("actions", stacked(actions)),
        "rewards": rewards if spaces["players"] > 1 else rewards[:, 0],
    }
    masks = np.frombuffer(b"".join(move.view.mask or b"" for move in moves), np.uint8)
    if not masks.all():
        arrays["action_masks"] = masks.reshape(len(moves), -1) > 0
    if spaces["players"] > 1:
        arrays["players"] = [view.player for view in positions]
    if spaces["chance_outcomes"]:
        arrays["chances"] = [move.view.chance for move in moves]
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


class EpisodeFile(NamedTuple):
    episodes: list[LoggedEpisode]
    spaces: DescribedSpaces
    settings: str


def read_file(path: Path) -> EpisodeFile:
    arrays = _load_arrays(path)
    if "format" not in arrays:
        raise InputError(
            f"{path} has no array 'format', so muzero did not write it. Give episodes of your own to"
            " muzero.train in Python, as episodes="
        )
    try:
        if arrays["format"].item() > FORMAT:
            raise InputError("it was written by a later muzero: upgrade to read it")
        stored = json.loads(arrays["spaces"].item())
        codec = Codec.for_agent(stored)
        episodes = list(_split_episodes(arrays, codec))
        return EpisodeFile(episodes, _spaces_of(stored, codec), str(arrays["settings"].item()))
    except KeyError as error:
        raise InputError(f"cannot use {path}: it has no {error}") from None
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"cannot use {path}: {error}") from None


def _load_arrays(path: Path) -> Arrays:
    if not path.is_file():
        raise InputError(f"there is no episode file {path}")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > usable_memory():
            raise InputError(f"its arrays take {size / 1e9:.1f} GB, which is more than the memory")
        with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True, allow_pickle=False) as file:
            return {name: np.asarray(file[name]) for name in file.files}
    except Exception as error:  # NumPy and zipfile raise many kinds for damaged bytes.
        raise InputError(f"cannot read {path} as an .npz file of episodes: {error}") from None


def _spaces_of(stored: Mapping[str, Any], codec: Codec) -> DescribedSpaces:
    spaces = DescribedSpaces(codec, int(stored["players"]), int(stored["chance_outcomes"]))
    spaces.alternating = bool(stored["alternating"])
    if not stored["notes"]:  # A native game names and shapes its tensors itself.
        spaces.tensors = [TensorSpec(*tensor) for tensor in stored["tensors"]]
        spaces.notes = ""
    return spaces


def _split_episodes(arrays: Arrays, codec: Codec) -> Iterator[LoggedEpisode]:
    lengths, terminated = arrays["lengths"], arrays["terminated"]
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or (lengths < 1).any():
        raise ValueError("'lengths' must be a list of positive whole numbers")
    if terminated.shape != lengths.shape:
        raise ValueError("'terminated' must have one entry for each of 'lengths'")
    moves = sum(lengths.tolist())
    for name, array in arrays.items():
        column = name.partition(".")[0]
        wanted = moves + len(lengths) if column in PER_POSITION else moves
        if column in (*PER_POSITION, *PER_MOVE) and len(array) != wanted:
            raise ValueError(f"'{name}' has {len(array)} rows, and 'lengths' calls for {wanted}")

    descriptions = {"observations": codec.observation, "actions": codec.action_description}
    columns = [
        name for name in (*PER_POSITION, *PER_MOVE) if name in arrays or name in REQUIRED_COLUMNS
    ]

    def episode_at(number: int, first: int, length: int) -> LoggedEpisode:
        def rows(name: str) -> NDArray[Any]:
            if name.partition(".")[0] in PER_POSITION:
                return arrays[name][first + number : first + number + length + 1]
            return arrays[name][first : first + length]

        episode = {name: _nested(name, descriptions.get(name, {}), rows) for name in columns}
        return episode | {"terminated": terminated[number]}

    first = 0
    for number, length in enumerate(lengths.tolist()):
        yield episode_at(number, first, length)
        first += length
