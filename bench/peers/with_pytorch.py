"""Times channels-last PyTorch: with_pytorch.py learner|network NET SECONDS [DEVICE BATCH]"""

import argparse
import tomllib
from collections.abc import Callable
from pathlib import Path

import torch
from common import argument_parser, print_rate
from torch import Tensor, nn
from torch.nn import functional
from torch_efficientzero import EfficientZero

UNROLL = 5
YOLO = Path(__file__).resolve().parent / "../../examples/yolov2.toml"


def conv_blocks(*channels: int, stride: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in zip(channels, channels[1:], strict=False):
        convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class Mlp(nn.Module):
    """The same network as `muzero bench --net mlp`."""

    batch_size = 128
    input_shape = (4,)
    actions = 2
    bins = 21

    def __init__(self) -> None:
        super().__init__()
        self.representation = nn.Sequential(
            nn.Linear(4, 64), nn.ReLU(inplace=True), nn.Linear(64, 64), nn.LayerNorm(64)
        )
        self.hidden = nn.Linear(66, 64)
        self.next_latent = nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64))
        self.prediction = nn.Sequential(nn.Linear(64, 64), nn.ReLU(inplace=True))
        self.reward = nn.Linear(64, 21)
        self.value = nn.Linear(64, 21)
        self.policy = nn.Linear(64, 2)

    def step(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(torch.cat([latent, functional.one_hot(action, 2)], 1)).relu_()
        return self.next_latent(hidden), self.reward(hidden)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-5, weight_decay=1e-4, fused=True)


class Notebook(nn.Module):
    """The same network as `muzero bench --net notebook`."""

    batch_size = 16
    input_shape = (32, 80, 80)
    actions = 4
    bins = 1

    def __init__(self) -> None:
        super().__init__()
        self.representation = conv_blocks(32, 128, 128, 128, 128, stride=2)
        self.dynamics = conv_blocks(129, 128, 128, 128, 128)
        self.prediction = nn.Sequential(conv_blocks(128, 64, 32), nn.Flatten())
        self.reward = nn.Linear(3200, 1)
        self.value, self.policy = nn.Linear(800, 1), nn.Linear(800, 4)

    def step(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        plane = action.float().view(-1, 1, 1, 1).expand(-1, 5, 5, 1)
        joined = torch.cat([latent.permute(0, 2, 3, 1), plane], 3).permute(0, 3, 1, 2)
        latent = self.dynamics(joined)
        return latent, self.reward(latent.permute(0, 2, 3, 1).flatten(1))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 1e-5, 0.9, weight_decay=1e-4, fused=True)


MODELS: dict[str, type[Mlp | Notebook | EfficientZero]] = {
    "mlp": Mlp,
    "notebook": Notebook,
    "efficientzero": EfficientZero,
}


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def make_loss(model: Mlp | Notebook) -> Callable[[], Tensor]:
    """Returns the loss of one batch. Its targets are already encoded, which favours PyTorch."""
    inputs = channels_last(torch.rand(model.batch_size, *model.input_shape) * 2 - 1)
    actions = torch.randint(model.actions, (UNROLL, model.batch_size))
    policy_targets = torch.rand(UNROLL + 1, model.batch_size, model.actions).softmax(-1)
    scalar_targets = torch.rand(UNROLL + 1, model.batch_size, model.bins).softmax(-1)
    scalar_loss = functional.mse_loss if model.bins == 1 else functional.cross_entropy

    def prediction_loss(latent: Tensor, step: int) -> Tensor:
        hidden = model.prediction(latent)
        policy_loss = functional.cross_entropy(model.policy(hidden), policy_targets[step])
        return policy_loss + 0.25 * scalar_loss(model.value(hidden), scalar_targets[step])

    def unrolled_loss() -> Tensor:
        latent = model.representation(inputs)
        loss = prediction_loss(latent, 0)
        for step in range(UNROLL):
            # The lerp halves the gradient that flows back through the latent state.
            latent, reward = model.step(latent.lerp(latent.detach(), 0.5), actions[step])
            loss = (
                loss
                + (prediction_loss(latent, step + 1) + scalar_loss(reward, scalar_targets[step]))
                / UNROLL
            )
        return loss

    return unrolled_loss


def make_update(options: argparse.Namespace) -> Callable[[], object]:
    """Returns one training step."""
    model = MODELS[options.net]()
    model.batch_size = options.batch or model.batch_size
    nn.utils.convert_conv2d_weight_memory_format(model, torch.channels_last)
    optimizer = model.optimizer()
    find_loss = model.make_loss() if isinstance(model, EfficientZero) else make_loss(model)
    if options.compile:
        find_loss = torch.compile(find_loss)

    def update() -> None:
        with torch.autocast(options.device.split(":")[0], torch.bfloat16, options.bfloat16):
            loss = find_loss()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
        optimizer.step()
        if loss.is_cuda:
            loss.item()  # or the clock would stop with updates still queued

    return update


def make_yolov2_forward(options: argparse.Namespace) -> Callable[[], object]:
    """Returns a forward pass of examples/yolov2.toml, with batch norm folded into the biases."""
    description = tomllib.loads(YOLO.read_text())
    height, width, channels = description["input"]
    dtype = torch.bfloat16 if options.bfloat16 else torch.float32
    image = channels_last(torch.rand(1, channels, height, width, dtype=dtype))
    convolutions: dict[int, nn.Module] = {}

    def forward(x: Tensor) -> Tensor:
        named_outputs: dict[str, Tensor] = {}
        for index, layer in enumerate(description["layers"]):
            if isinstance(layer.get("from"), str):
                x = named_outputs[layer["from"]]
            if layer["type"] == "max_pool":
                x = functional.max_pool2d(x, 2)
            elif layer["type"] == "space_to_depth":
                x = functional.pixel_unshuffle(x, 2)
            elif layer["type"] == "concat":
                x = torch.cat([named_outputs[name] for name in layer["from"]], 1)
            else:
                if index not in convolutions:
                    kernel = layer.get("kernel", 3)
                    convolution = nn.Conv2d(x.shape[1], layer["units"], kernel, padding=kernel // 2)
                    convolutions[index] = nn.utils.convert_conv2d_weight_memory_format(
                        convolution.to(dtype), torch.channels_last
                    )
                x = convolutions[index](x)
                if "activation" in layer:
                    x = functional.leaky_relu_(x, 0.1)
            if "name" in layer:
                named_outputs[layer["name"]] = x
        return x

    with torch.no_grad():
        forward(image)  # This makes the layers.
    run = torch.compile(forward, options={"freezing": True}) if options.compile else forward
    return torch.no_grad()(lambda: run(image))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    parser = argument_parser(__doc__)
    parser.add_argument("kind", choices=["learner", "network"])
    parser.add_argument("net")
    parser.add_argument("seconds", type=float)
    parser.add_argument("device", nargs="?", default="cpu")
    parser.add_argument("batch", nargs="?", type=int)
    given = parser.parse_args()
    # A default device slows every call, so it is left before the timing.
    with torch.device(given.device):
        work = make_yolov2_forward(given) if given.kind == "network" else make_update(given)
    print_rate(work, 1, given.seconds, given.repeat)
