"""Mazes as NumPy arrays, in the files of maze-dataset."""

import json
import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muzero._engine import InputError, Mazes

__all__ = ["Dataset", "from_arrays", "generate", "read"]

_ENDPOINT_RULES = (
    "allowed_start",
    "allowed_end",
    "deadend_start",
    "deadend_end",
    "endpoints_not_equal",
    "except_on_no_valid_endpoint",
)


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, default=lambda array: array.tolist(), allow_nan=False)
    except (AttributeError, ValueError) as error:
        raise InputError(
            f"parameters must be finite numbers, flags or lists of cells: {error}"
        ) from None


def _as_cells(path: ArrayLike, what: str) -> NDArray[np.int16]:
    cells = np.asarray(path)
    if cells.ndim != 2 or cells.shape[1] != 2 or cells.dtype.kind not in "iu":
        raise InputError(
            f"{what} must be whole numbers of shape (length, 2), and is {cells.dtype} of shape {cells.shape}"
        )
    return cells.astype(np.int64).clip(-(2**15), 2**15 - 1).astype(np.int16)


class Dataset:
    """Solved mazes of one size, from `generate`, `read` or `from_arrays`. It is immutable.

    Cells are (row, column), and a solution includes its start and its end.
    """

    def __init__(self, mazes: Mazes) -> None:
        self._mazes = mazes

    def __len__(self) -> int:
        return len(self._mazes)

    @property
    def grid_n(self) -> int:
        return self._mazes.grid

    @property
    def config(self) -> dict[str, Any]:
        """The dataset's configuration, which is maze-dataset's `cfg`."""
        return json.loads(self._mazes.config)

    @cached_property
    def connection_lists(self) -> NDArray[np.bool_]:
        """The open passages, of shape (mazes, 2, grid_n, grid_n).

        `[maze, 0, row, column]` is the passage down from a cell, and `[maze, 1, row, column]` is
        the passage to its right.
        """
        return np.frombuffer(self._mazes.passages(), np.bool_).reshape(
            -1, 2, self.grid_n, self.grid_n
        )

    @cached_property
    def _solution_cells(self) -> NDArray[np.int16]:
        return np.frombuffer(self._mazes.cells(), np.int16).reshape(-1, 2)

    @cached_property
    def _solution_offsets(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.frombuffer(self._mazes.ends(), np.int64)])

    @property
    def solution_lengths(self) -> NDArray[np.int64]:
        return np.diff(self._solution_offsets)

    @property
    def solutions(self) -> NDArray[np.int16]:
        """All the solutions, in an array of shape (mazes, longest, 2) that is padded with -1."""
        lengths = self.solution_lengths
        padded = np.full((len(self), lengths.max(initial=0), 2), -1, np.int16)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = self._solution_cells
        return padded

    @property
    def starts(self) -> NDArray[np.int16]:
        return self._solution_cells[self._solution_offsets[:-1]]

    @property
    def ends(self) -> NDArray[np.int16]:
        return self._solution_cells[self._solution_offsets[1:] - 1]

    def _checked_index(self, index: int) -> int:
        """Resolves a negative index, and raises IndexError for one that is out of range."""
        return range(len(self))[index]

    def solution(self, index: int) -> NDArray[np.int16]:
        index = self._checked_index(index)
        return self._solution_cells[
            self._solution_offsets[index] : self._solution_offsets[index + 1]
        ]

    def info(self) -> dict[str, Any]:
        """The statistics that `muzero maze info` prints."""
        return json.loads(self._mazes.info())

    def filter(self, name: str, *arguments: float | None, **named: float | None) -> "Dataset":
        """Returns a filtered copy, as in `filter("path_length", min_length=5)`."""
        if arguments and named:
            raise InputError("give a filter's arguments all in order, or all by name")
        return Dataset(self._mazes.filtered(name, _as_json(arguments or named)))

    def _drawing_arguments(
        self, index: int, solution: bool, path: ArrayLike | None
    ) -> tuple[int, bytes]:
        cells = self.solution(index) if path is None else _as_cells(path, "a path")
        index = self._checked_index(index)
        if path is None and not solution:
            return index, b""
        return index, cells.tobytes()

    def ascii(self, index: int, *, solution: bool = True, path: ArrayLike | None = None) -> str:
        """Draws one maze as text. A `path`, such as an agent's, is drawn instead of the solution."""
        return "\n".join(self._mazes.draw(*self._drawing_arguments(index, solution, path)))

    def pixels(
        self, index: int, *, solution: bool = True, path: ArrayLike | None = None
    ) -> NDArray[np.uint8]:
        """Draws one maze as an RGB image. The arguments are those of `ascii`."""
        side = 2 * self.grid_n + 1
        return np.frombuffer(
            self._mazes.pixels(*self._drawing_arguments(index, solution, path)), np.uint8
        ).reshape(side, side, 3)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        form: str = "auto",
        arrays: str = "auto",
        old_tag: bool = False,
    ) -> None:
        """Writes a `.zanj`, and warns of anything that it cannot keep.

        Args:
            path: The file.
            form: `full`, `minimal` or `minimal_soln_cat`.
            arrays: `list`, `b64`, `hex` or `external`.
            old_tag: Writes the older format key, which maze-dataset 1.1.0 and earlier need.
        """
        for notice in self._mazes.save(path, form, arrays, old_tag):
            warnings.warn(notice, stacklevel=2)


def generate(
    grid_n: int,
    n_mazes: int,
    generator: str = "gen_dfs",
    *,
    seed: int = 42,
    name: str = "mazes",
    held_out: bool = False,
    threads: int | None = None,
    **parameters: Any,
) -> Dataset:
    """Generates solved mazes. A seed gives the same mazes with any number of threads.

    `parameters` are the generator's parameters and the endpoint rules, by maze-dataset's names.
    `held_out` uses only the wall layouts that training on generated mazes never sees.
    """
    if threads is not None and not 1 <= threads <= 4096:
        raise InputError(f"threads must be from 1 to 4096, and is {threads}")
    rules = {key: parameters.pop(key) for key in _ENDPOINT_RULES if key in parameters}
    config = {
        "name": name,
        "grid_n": grid_n,
        "n_mazes": n_mazes,
        "seed": seed,
        "maze_ctor": {"__name__": str(generator)},
        "maze_ctor_kwargs": parameters,
        "endpoint_kwargs": rules,
    }
    return Dataset(Mazes.generate(_as_json(config), held_out, threads or 0))


def read(path: str | os.PathLike[str]) -> Dataset:
    """Reads a `.zanj` in any form, and checks every maze."""
    return Dataset(Mazes.read(path))


def from_arrays(
    connection_lists: ArrayLike, solutions: Sequence[ArrayLike], *, name: str = "mazes"
) -> Dataset:
    """Makes a dataset of your own mazes. Rows of -1 at the end of a solution are padding."""
    walls = np.asarray(connection_lists)
    if (
        walls.ndim != 4
        or walls.shape != (len(solutions), 2, walls.shape[3], walls.shape[3])
        or not np.isin(walls, (0, 1)).all()
    ):
        raise InputError(
            f"connection_lists must be booleans of shape ({len(solutions)}, 2, n, n), and has the shape {walls.shape}"
        )
    paths = [_as_cells(path, f"solution {i}") for i, path in enumerate(solutions)]
    paths = [path[: len(np.trim_zeros((path != -1).any(1), "b"))] for path in paths]
    config = _as_json({"name": name, "grid_n": walls.shape[3]})
    cells = b"".join(path.tobytes() for path in paths)
    return Dataset(
        Mazes.from_arrays(
            config,
            walls.shape[3],
            walls.astype(np.bool_).tobytes(),
            cells,
            [len(path) for path in paths],
        )
    )
