"""From stored frames to the network's input, on the device. On the host, InputLayout::write and
`augment` in src/replay/augmentation.cc do the same."""

import torch
from torch import Tensor

from muzero._torch.description import InputLayout, InputPart


def augmented(images: Tensor, part: InputPart, augmentation: Tensor) -> Tensor:
    """Shifts each of [rows, pixels, channels], repeating its edge, and scales its brightness."""
    height, width, _ = part.image
    down, across, brightness = augmentation[:, :, None].unbind(1)
    lines = (torch.arange(height, device=images.device) + down.long()).clamp(0, height - 1)
    columns = (torch.arange(width, device=images.device) + across.long()).clamp(0, width - 1)
    sources = (lines[:, :, None] * width + columns[:, None, :]).flatten(1)
    return images.gather(1, sources[:, :, None].expand_as(images)) * brightness[:, :, None]


class FrameDecoder:
    def __init__(self, layout: InputLayout, device: torch.device) -> None:
        self._layout = layout
        self._scalings = [
            torch.tensor([part.mean, part.scale], dtype=torch.float32, device=device).view(
                2, part.images, 1, part.image.channels
            )
            for part in layout.parts
        ]

    def inputs(self, frames: Tensor, details: Tensor) -> Tensor:
        """`frames` is [rows, history, bytes], and `details` is as Batch::frame_details."""
        layout = self._layout
        actions, augmentation = details.split([layout.history, 3], 1)
        stored_parts = frames.split([part.frame_bytes for part in layout.parts], 2)
        parts = []
        for part, stored, (mean, scale) in zip(
            layout.parts, stored_parts, self._scalings, strict=True
        ):
            if not part.in_bytes:
                # The copy starts on a float's boundary, which a part of a frame need not.
                stored = stored.clone(memory_format=torch.contiguous_format).view(torch.float32)
            stack = stored.unflatten(2, (part.images, part.image.pixels, part.image.channels))
            stack = scale * (stack - mean)
            if layout.takes_differences:
                stack = torch.cat([stack[:, :-1] - stack[:, 1:], stack[:, -1:]], 1)
            # The history and the images go along the channels.
            pixels = stack.permute(0, 3, 1, 2, 4).flatten(2)
            if part.image.pixels > 1:
                pixels = augmented(pixels, part, augmentation)
            parts.append(pixels)
        if layout.has_action_planes:
            planes = ((actions + 1) / layout.actions)[:, None, :]
            parts[0] = torch.cat([parts[0], planes.expand(-1, parts[0].shape[1], -1)], 2)
        rows = [pixels.flatten(1) for pixels in parts]
        return torch.cat(rows, 1) if len(rows) > 1 else rows[0]
