"""The user's modules as layers of the engine's graphs. docs/modules.md says what each is given."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from muzero._spaces import Leaf
from muzero._torch.description import InputLayout, InputPart, Node
from muzero._torch.operations import as_image, full_precision


def contiguous_copy(x: Tensor) -> Tensor:
    """A copy for a user's module, which may call `view` on its argument or change it in place."""
    return full_precision(x).clone(memory_format=torch.contiguous_format)


@dataclass(frozen=True)
class Signature:
    """Turns the engine's values into the modules' arguments."""

    leaves: list[Leaf]
    input: InputLayout
    latent: tuple[int, ...]
    action_size: int

    def arguments(self, function: str, values: list[Tensor]) -> tuple[object, ...]:
        if function == "representation":
            parts = {
                leaf.name: self._observation(leaf, part, x)
                for leaf, part, x in zip(self.leaves, self.input.parts, values, strict=True)
            }
            return (parts if self.leaves[0].path else parts[self.leaves[0].name],)
        (x,) = values
        if function == "prediction":
            return (contiguous_copy(x).view(-1, *self.latent),)
        latent, action = x.split([x.shape[1] - self.action_size, self.action_size], 1)
        action = as_image(action)[:, :, 0, 0]
        return contiguous_copy(latent).view(-1, *self.latent), contiguous_copy(action)

    def _observation(self, leaf: Leaf, part: InputPart, x: Tensor) -> Tensor:
        """Reshapes an observation from the engine's layout to that of its Gymnasium space."""
        history, stored_shape = self.input.history, leaf.tensor().shape
        stack = as_image(x).unflatten(1, (history, part.images, part.image.channels))
        frames = stack.permute(0, 1, 2, 4, 5, 3).reshape(-1, history, *stored_shape)
        if leaf.description.get("channels_first"):
            frames = frames.permute(0, 1, 4, 2, 3)
        frames = frames.reshape(-1, history, *leaf.description.get("shape", stored_shape))
        return contiguous_copy(frames if history > 1 else frames[:, 0])


class UserLayer(nn.Module):
    def __init__(self, node: Node, module: nn.Module, signature: Signature) -> None:
        super().__init__()
        self.node, self.module, self.signature = node, module, signature

    def forward(self, *values: Tensor) -> Tensor:
        output = self.module(*self.signature.arguments(self.node.function, list(values))).float()
        return output if self.node.shape.pixels > 1 else output.flatten(1)

    def train(self, mode: bool = True) -> "UserLayer":
        """Training leaves the modes as the user set them, so that a frozen part stays frozen."""
        return self if mode else super().train(False)


class ModuleCopies:
    """Copies of the user's modules, by function. Weights that the originals share stay shared."""

    def __init__(self, modules: dict[str, nn.Module], signature: Signature) -> None:
        self._modules, self._signature = modules, signature
        self._parts = [part for module in modules.values() for part in module.modules()]
        self._buffers = [
            (part, name, buffer)
            for part in self._parts
            for name, buffer in part.named_buffers(recurse=False)
        ]

    def keep_parameters_in_place(self) -> None:
        """On a card, a recurrent layer would move its weights out of the engine's array."""
        for part in self._parts:
            if isinstance(part, nn.RNNBase):
                part.flatten_parameters = lambda: None  # type: ignore[method-assign]
                # cuDNN has no gradient in evaluation mode. Without dropout the modes are equal.
                part.training = part.training or part.dropout == 0

    def restore_buffers(self) -> None:
        """Copies any buffer that a module replaced into the original, which a CUDA graph reads."""
        for part, name, first in self._buffers:
            latest = getattr(part, name)
            if latest is not first:
                setattr(part, name, first.copy_(latest.detach()))

    def layer(self, node: Node) -> UserLayer:
        return UserLayer(node, self._modules[node.function], self._signature)

    def tensors(self) -> dict[str, Tensor]:
        """The parameters and buffers, by their names in a weights file."""
        return {
            f"{function}.module.{name}": tensor
            for function, module in self._modules.items()
            for name, tensor in [*module.named_parameters(), *module.named_buffers()]
        }
