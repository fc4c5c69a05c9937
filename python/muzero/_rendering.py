"""An environment's `render()`, as text or as a picture."""

import os
from typing import Any

import numpy as np

from muzero._engine import EnvironmentFault

# Width, height, and each pixel's red, green and blue.
Picture = tuple[int, int, bytes]


def picture_of(frame: Any) -> Picture:
    if frame is None:
        return 0, 0, b""
    pixels = np.atleast_3d(frame)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.kind not in "biuf":
        raise EnvironmentFault(
            f"render() gave {pixels.dtype} of shape {pixels.shape}, and no image"
        )
    if pixels.dtype.kind in "bf" and pixels.max(initial=0) <= 1:
        pixels = np.rint(255.0 * pixels)
    height, width = pixels.shape[:2]
    rgb = np.broadcast_to(pixels[..., :3], (height, width, 3))
    return width, height, rgb.clip(0, 255).astype(np.uint8).tobytes()


class Screen:
    """Sets the render mode as it is needed, since factories for training set none."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._core = env.unwrapped
        self._modes = list(getattr(self._core, "metadata", {}).get("render_modes", ()))
        self._own_mode = getattr(self._core, "render_mode", None)
        # Some environments set their drawing up on a reset, if they have a mode by then.
        if self._own_mode is None and "rgb_array" in self._modes:
            os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
            os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
            self._core.render_mode = self._own_mode = "rgb_array"

    def _render(self, mode: str) -> Any:
        if mode not in (*self._modes, self._own_mode):
            return None
        self._core.render_mode = mode
        try:
            return (self._env if mode == self._own_mode else self._core).render()
        finally:
            self._core.render_mode = self._own_mode

    def text(self) -> str:
        return str(self._render("ansi") or "")

    def picture(self) -> Picture:
        return picture_of(self._render("rgb_array"))
