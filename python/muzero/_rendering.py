"""Calls an environment's `render()` to get text or a picture."""

import os
from typing import Any, NamedTuple

import numpy as np

from muzero._engine import EnvironmentFault


class Picture(NamedTuple):
    """A rendered image, which is empty if there is none. The engine reads these fields."""

    width: int
    height: int
    rgb: bytes  # Three bytes for each pixel, row by row.


def to_picture(frame: Any) -> Picture:
    if frame is None:
        return Picture(0, 0, b"")
    pixels = np.atleast_3d(frame)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.kind not in "biuf":
        raise EnvironmentFault(
            f"render() gave {pixels.dtype} of shape {pixels.shape}, and no image"
        )
    if pixels.dtype.kind in "bf" and pixels.max(initial=0) <= 1:
        pixels = np.rint(255.0 * pixels)
    height, width = pixels.shape[:2]
    rgb = np.broadcast_to(pixels[..., :3], (height, width, 3))
    return Picture(width, height, rgb.clip(0, 255).astype(np.uint8).tobytes())


class Renderer:
    """Renders an environment, setting its render mode first, since training factories set none."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._unwrapped = env.unwrapped
        self._supported_modes = list(
            getattr(self._unwrapped, "metadata", {}).get("render_modes", ())
        )
        self._default_mode = getattr(self._unwrapped, "render_mode", None)
        # Some environments prepare their rendering in reset(), and only if a mode is set by then.
        if self._default_mode is None and "rgb_array" in self._supported_modes:
            os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
            os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
            self._unwrapped.render_mode = self._default_mode = "rgb_array"

    def _render(self, mode: str) -> Any:
        if mode not in (*self._supported_modes, self._default_mode):
            return None
        self._unwrapped.render_mode = mode
        try:
            return (self._env if mode == self._default_mode else self._unwrapped).render()
        finally:
            self._unwrapped.render_mode = self._default_mode

    def text(self) -> str:
        return str(self._render("ansi") or "")

    def picture(self) -> Picture:
        return to_picture(self._render("rgb_array"))
