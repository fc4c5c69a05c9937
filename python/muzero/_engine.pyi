from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

version: str

_Results: TypeAlias = tuple[bytes, bytes, bytes, bytes, bytes]
_Opener: TypeAlias = Callable[[str, int], object]

class Error(RuntimeError):
    """A failure while working, such as a run that diverged."""

class InputError(Error, ValueError):
    """Bad settings, arguments or files."""

class EnvironmentFault(Error):
    """An environment broke its own spaces, or its worker died."""

class StopFlag:
    def set(self) -> None: ...

class Policy:
    def __init__(
        self, path: str | PathLike[str], weights: str, overrides: list[str], /
    ) -> None: ...
    def spaces(self) -> dict[str, Any]: ...
    def history(self) -> int: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
    def network(self) -> dict[str, Any]: ...
    def plan(
        self,
        episodes: list[Sequence[tuple[bytes, int]]],
        masks: bytes,
        simulations: int | None,
        seed: int | None,
        /,
    ) -> _Results: ...
    def evaluate(
        self, env: str, open: _Opener, episodes: int, seed: int, opponent: object, stop: StopFlag, /
    ) -> tuple[list[float], list[int]] | None: ...

def train(request: object, stop: StopFlag, /) -> None: ...
def run_command(words: list[str], open: _Opener, /) -> int: ...
def search(
    overrides: list[str],
    actions: int,
    logits: bytes,
    values: bytes,
    mask: bytes,
    step: Callable[[bytes, bytes, bytes], _Results],
    seed: int | None,
    /,
) -> _Results: ...
