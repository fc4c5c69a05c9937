"""The network of `muzero bench --net efficientzero` in plain PyTorch, with random weights."""

from collections.abc import Callable

import torch
from common import ACTIONS
from torch import Tensor, nn
from torch.nn import functional

UNROLL = 5
LATENT = 6, 6, 64
MEMORY = 512
VALUE_BINS, PREFIX_BINS = 101, 21


class Layers:
    """Makes layers with batch norm for training, or with it folded into a bias for a search."""

    def __init__(self, folded: bool) -> None:
        self.folded = folded

    def conv(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
        layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=self.folded)
        return layer if self.folded else nn.Sequential(layer, nn.BatchNorm2d(outputs))

    def dense(self, inputs: int, outputs: int) -> nn.Module:
        layer = nn.Linear(inputs, outputs, bias=self.folded)
        return layer if self.folded else nn.Sequential(layer, nn.BatchNorm1d(outputs))

    def residual(self, channels: int) -> nn.Module:
        return Sum(nn.Identity(), with_relus(*(self.conv(channels, channels) for _ in range(2))))

    def planes(self) -> nn.Module:
        return nn.Sequential(self.conv(64, 16, kernel=1), nn.Flatten())

    def head(self, outputs: int) -> nn.Module:
        return with_relus(self.planes(), self.dense(576, 32), nn.Linear(32, outputs))


def with_relus(*layers: nn.Module) -> nn.Sequential:
    """The layers in turn, with a ReLU between each and the next."""
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


class Sum(nn.Module):
    def __init__(self, shortcut: nn.Module, branch: nn.Module) -> None:
        super().__init__()
        self.shortcut, self.branch = shortcut, branch

    def forward(self, x: Tensor) -> Tensor:
        return (self.shortcut(x) + self.branch(x)).relu_()


class Recurrent(nn.Module):
    """The dynamics, the value prefix and the prediction."""

    def __init__(self, folded: bool) -> None:
        super().__init__()
        make = Layers(folded)
        self.action, self.dynamics = make.conv(65, 64), make.residual(64)
        self.reward_planes, self.lstm = make.planes(), nn.LSTMCell(576, MEMORY)
        self.prefix = with_relus(
            nn.BatchNorm1d(MEMORY), make.dense(MEMORY, 32), nn.Linear(32, PREFIX_BINS)
        )
        self.prediction = make.residual(64)
        self.policy, self.value = make.head(ACTIONS), make.head(VALUE_BINS)

    def step(
        self, latent: Tensor, memory: tuple[Tensor, Tensor] | None, action: Tensor
    ) -> tuple[Tensor, tuple[Tensor, Tensor], Tensor]:
        plane = action.to(latent.dtype).view(-1, 1, 1, 1).expand(-1, 6, 6, 1)
        joined = torch.cat([latent.permute(0, 2, 3, 1), plane], 3).permute(0, 3, 1, 2)
        latent = self.dynamics((latent + self.action(joined)).relu_())
        output, cell = self.lstm(self.reward_planes(latent).relu(), memory)
        return latent, (output, cell), self.prefix(output)

    def predict(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.prediction(latent)
        return self.policy(hidden), self.value(hidden)


def mean_bin(logits: Tensor) -> Tensor:
    return logits.float().softmax(1) @ torch.linspace(-1, 1, logits.shape[1])


class SearchStep(Recurrent):
    """A state is one row: the latent state, and then the LSTM's output and cell."""

    state_size = 6 * 6 * 64 + 2 * MEMORY

    def __init__(self) -> None:
        super().__init__(folded=True)
        nn.utils.convert_conv2d_weight_memory_format(self.eval(), torch.channels_last)

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, ...]:
        latent, output, cell = state.split([6 * 6 * 64, MEMORY, MEMORY], 1)
        image = latent.reshape(-1, *LATENT).permute(0, 3, 1, 2)
        image, memory, prefix = self.step(image, (output, cell), action)
        policy, value = self.predict(image)
        state = torch.cat([image.permute(0, 2, 3, 1).flatten(1), *memory], 1)
        return state, mean_bin(prefix), mean_bin(value), policy


class EfficientZero(Recurrent):
    batch_size = 16

    def __init__(self) -> None:
        super().__init__(folded=False)
        make = Layers(folded=False)
        halve = nn.Conv2d(32, 64, 3, 2, 1, bias=False)
        self.representation = nn.Sequential(
            with_relus(make.conv(12, 32, stride=2), make.residual(32)),
            Sum(halve, with_relus(make.conv(32, 64, stride=2), make.conv(64, 64))),
            make.residual(64),
            nn.AvgPool2d(3, 2, 1),
            make.residual(64),
            nn.AvgPool2d(3, 2, 1),
            make.residual(64),
        )
        self.projector = with_relus(
            nn.Sequential(nn.Flatten(), make.dense(2304, 1024)),
            make.dense(1024, 1024),
            make.dense(1024, 1024),
        )
        self.predictor = with_relus(make.dense(1024, 512), nn.Linear(512, 1024))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 1e-5, 0.9, weight_decay=1e-4, fused=True)

    def make_loss(self) -> Callable[[], Tensor]:
        """Returns the loss of one batch. Like muzero's, it runs each head once over all steps."""
        rows = self.batch_size
        frames = torch.rand((UNROLL + 1) * rows, 96, 96, 12).permute(0, 3, 1, 2)
        first_frames, next_frames = frames[:rows], frames[rows:]
        actions = torch.randint(ACTIONS, (UNROLL, rows))
        targets = [
            torch.rand(steps * rows, size).softmax(1)
            for steps, size in (
                (UNROLL + 1, ACTIONS),
                (UNROLL + 1, VALUE_BINS),
                (UNROLL, PREFIX_BINS),
            )
        ]

        def loss() -> Tensor:
            latents, prefixes, memory = [self.representation(first_frames)], [], None
            for action in actions:
                # The lerp halves the gradient that flows back through the latent state.
                halved = latents[-1].lerp(latents[-1].detach(), 0.5)
                latent, memory, prefix = self.step(halved, memory, action)
                latents.append(latent)
                prefixes.append(prefix)
            with torch.no_grad():
                observed = self.projector(self.representation(next_frames))
            predicted = self.predictor(self.projector(torch.cat(latents[1:])))
            outputs = *self.predict(torch.cat(latents)), torch.cat(prefixes)
            similarity = functional.cosine_similarity(predicted, observed).mean()
            return sum(map(functional.cross_entropy, outputs, targets), -2 * similarity)

        return loss
