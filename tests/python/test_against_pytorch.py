"""Both learners against a plain unrolled loop with PyTorch's own optimisers."""

import json
import subprocess

import pytest
import torch
from torch.nn import functional

ROWS, STEPS = 24, 3
OPTIMIZERS = {
    "adam": lambda tensors: torch.optim.Adam(tensors, 0.01, weight_decay=0.1),
    "adamw": lambda tensors: torch.optim.AdamW(tensors, 0.01, weight_decay=0.1),
    "sgd": lambda tensors: torch.optim.SGD(tensors, 0.01, 0.9, weight_decay=0.1),
}
SETTINGS = """
env.name = "tictactoe"
[train]
batch_size = 24
unroll_steps = 3
threads = 2
backend = "{backend}"
[optimizer]
name = "{optimizer}"
learning_rate = 0.01
weight_decay = 0.1
clip_norm = 5
[network]
value_bins = 21
value_limit = 10
reward_bins = 1
representation = [{block}]
dynamics = [{block}]
reward = [{block}]
prediction = [{block}]
"""
BLOCK = '{{ type = "conv", units = 6, norm = "{norm}", activation = "tanh", bias = false }}'


def tensors_of(stored):
    return {
        name: torch.tensor(entry["values"], dtype=torch.float64).view(entry["shape"])
        for name, entry in stored.items()
    }


def block(weights, graph, node, x):
    x = functional.conv2d(x, weights[f"{graph}.{node}.weight"].permute(0, 3, 1, 2), padding=1)
    norm = f"{graph}.{node + 1}."
    affine = weights[norm + "weight"], weights[norm + "bias"]
    if norm + "running_mean" not in weights:
        return functional.group_norm(x, 1, *affine).tanh()
    statistics = weights[norm + "running_mean"], weights[norm + "running_var"]
    return functional.batch_norm(x, *statistics, *affine, training=True).tanh()


def head(weights, name, x):
    flat = x.permute(0, 2, 3, 1).flatten(1)
    return functional.linear(flat, weights[name + ".weight"], weights[name + ".bias"])


def two_hot(numbers):
    def squash(x):
        return x.sign() * ((x.abs() + 1).sqrt() - 1) + 0.001 * x

    edge = squash(torch.tensor(10.0, dtype=torch.float64))
    place = (squash(numbers.clamp(-10, 10)) + edge) / (2 * edge) * 20
    lower = place.floor().clamp(max=19)
    share = (place - lower)[:, None]
    lower = lower.long()
    return functional.one_hot(lower, 21) * (1 - share) + functional.one_hot(lower + 1, 21) * share


def loss_of(weights, batch):
    def given(name):
        return (torch.tensor(part, dtype=torch.float64) for part in batch[name])

    inputs = torch.tensor(batch["inputs"], dtype=torch.float64).view(ROWS, 3, 3, 3)
    latents = [block(weights, "representation", 1, inputs.permute(0, 3, 1, 2))]
    for actions in torch.tensor(batch["actions"]).view(STEPS, ROWS):
        halved = latents[-1].clone()
        halved.register_hook(lambda gradient: gradient / 2)
        planes = functional.one_hot(actions, 9)[:, :, None, None].expand(-1, -1, 3, 3)
        latents.append(block(weights, "dynamics", 2, torch.cat([halved, planes], 1)))

    # The heads' batch norm pools over the steps.
    hidden = block(weights, "prediction", 1, torch.cat(latents))
    predicted = head(weights, "reward.3", block(weights, "reward", 1, torch.cat(latents[1:])))
    rewards, reward_weights = given("reward")
    total = reward_weights @ (predicted[:, 0] - rewards) ** 2
    policies, policy_weights = given("policy")
    values, value_weights = given("value")
    for name, targets, target_weights in [
        ("prediction.3", policies.view(-1, 9), policy_weights),
        ("prediction.4", two_hot(values), value_weights),
    ]:
        logits = head(weights, name, hidden)
        total = total + target_weights @ functional.cross_entropy(logits, targets, reduction="none")
    return total


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("backend", "norm"), [("simd", "layer"), ("torch", "batch")])
def test_gradients_and_updates_are_pytorchs(backend, norm, optimizer, tmp_path):
    text = SETTINGS.format(backend=backend, optimizer=optimizer, block=BLOCK.format(norm=norm))
    (tmp_path / "settings.toml").write_text(text)
    record = json.loads(subprocess.check_output(["muzero_dump_updates", "settings.toml"]))
    weights = tensors_of(record["before"])
    trained = {name: x.requires_grad_() for name, x in weights.items() if "running" not in name}
    stepper = OPTIMIZERS[optimizer](trained.values())
    for batch in record["updates"]:
        stepper.zero_grad()
        loss = loss_of(weights, batch)
        loss.backward()
        assert batch["loss"] == pytest.approx(loss.item(), 1e-5)
        gradients = tensors_of(batch["gradients"])
        for name, tensor in trained.items():
            assert (gradients[name] - tensor.grad).abs().max() < 1e-4 * tensor.grad.abs().max()
        assert torch.nn.utils.clip_grad_norm_(trained.values(), 5) > 5
        stepper.step()
    for name, tensor in tensors_of(record["after"]).items():
        torch.testing.assert_close(tensor, weights[name].detach(), rtol=0, atol=1e-4)
