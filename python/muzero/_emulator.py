"""The engine's Emulator interface (src/env/atari.h), on the ale-py package."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def rom_folder() -> Path | None:
    """Where ale-py keeps its ROMs, or None if it is not installed."""
    package = importlib.util.find_spec("ale_py")
    return Path(package.origin).parent / "roms" if package and package.origin else None


def start(rom: Path) -> "Emulator | None":
    """None if ALE does not know the ROM, since loading it would end the process."""
    from ale_py import ALEInterface, LoggerMode

    ALEInterface.setLoggerMode(LoggerMode.Error)
    return Emulator(rom) if ALEInterface.isSupportedROM(rom) else None


class Emulator:
    def __init__(self, rom: Path) -> None:
        import ale_py

        self._package: Any = ale_py  # Its type stubs differ between versions.
        self._ale = ale_py.ALEInterface()
        self._ale.setInt("random_seed", 1)
        self._ale.setFloat("repeat_action_probability", 0)
        self._ale.loadROM(rom)
        self._gray = np.empty(self.screen_size(), np.uint8)
        self._rgb = np.empty((*self.screen_size(), 3), np.uint8)

    def version(self) -> str:
        return self._package.__version__

    def minimal_actions(self) -> list[int]:
        return [action.value for action in self._ale.getMinimalActionSet()]

    def screen_size(self) -> tuple[int, int]:
        height, width = self._ale.getScreenDims()
        return height, width

    def act(self, action: int) -> int:
        return self._ale.act(action)

    def status(self) -> tuple[int, bool]:
        return self._ale.lives(), self._ale.game_over()

    def screen(self, gray: bool) -> NDArray[np.uint8]:
        if gray:
            self._ale.getScreenGrayscale(self._gray)
            return self._gray
        self._ale.getScreenRGB(self._rgb)
        return self._rgb

    def save(self) -> bytes:
        # Before ale-py 0.12, `serialize` decodes the bytes as text, so `__getstate__` is used. In
        # those versions it returns the bytes in a tuple.
        state = self._ale.cloneState(include_rng=True).__getstate__()
        return state if isinstance(state, bytes) else state[0]

    def restore(self, state: bytes) -> None:
        self._ale.restoreState(self._package.ALEState(state))
