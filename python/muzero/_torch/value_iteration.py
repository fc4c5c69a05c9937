"""Value iteration on a grid with costs. `kGridChoices` in src/model/graph.h explains the channels.

The cheapest paths are found without a gradient. Their costs are then summed by pointer doubling, so
autograd keeps only a few steps, however long the paths are.
"""

import torch
from torch import Tensor

from muzero._torch.description import Node
from muzero._torch.operations import as_image, full_precision, operation

OFFSETS = (1, -0.5, -0.5, -0.5, -0.5)  # To stop, and to step up, down, left or right.


def cells_after_steps(height: int, width: int, device: torch.device) -> Tensor:
    """Where each step leads, as [4, cells]. A step off the grid stays where it is."""
    cells = torch.arange(height * width, device=device)
    row, column = cells // width, cells % width
    return torch.stack(
        [
            (row - 1).clamp(min=0) * width + column,
            (row + 1).clamp(max=height - 1) * width + column,
            row * width + (column - 1).clamp(min=0),
            row * width + (column + 1).clamp(max=width - 1),
        ]
    )


def best_choices(costs: Tensor, after: Tensor) -> Tensor:
    """From costs as [rows, maps, choices, cells] to each cell's choice, as [rows, maps, cells]."""
    totals = costs[:, :, 0]
    choices = torch.zeros_like(totals, dtype=torch.long)
    # The count is fixed, so that the loop can be exported and recorded as a CUDA graph.
    for _ in range(after.shape[1] - 1):
        by_step, step = (costs[:, :, 1:] + totals[:, :, after]).min(2)
        choices = torch.where(by_step < totals, step + 1, choices)
        totals = torch.minimum(by_step, totals)
    return choices


@operation
def value_iteration(node: Node, x: Tensor) -> Tensor:
    height, width, _ = node.shape
    by_choice = full_precision(as_image(x)).flatten(2).chunk(len(OFFSETS), 1)
    shifted = torch.stack(
        [part + offset for part, offset in zip(by_choice, OFFSETS, strict=True)], 2
    )
    costs = (0.5 * (shifted + (shifted.square() + 1).sqrt())).square()
    after = cells_after_steps(height, width, x.device)
    choices = best_choices(costs.detach(), after)

    cells = torch.arange(height * width, device=x.device)
    ahead = torch.cat([cells[None], after])[choices, cells]
    walked = costs.gather(2, choices[:, :, None])[:, :, 0] * (choices > 0)
    for _ in range((height * width).bit_length()):
        walked = walked + walked.gather(2, ahead)
        ahead = ahead.gather(2, ahead)
    totals = (walked + costs[:, :, 0].gather(2, ahead))[:, :, None]

    changes = totals[:, :, 0][:, :, after] - totals
    return (
        torch.cat([totals, changes], 2).transpose(1, 2).flatten(1, 2).unflatten(2, (height, width))
    )
