"""Compares both learners with the losses written out here, and with PyTorch's optimisers."""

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
precision = "float32"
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
EFFICIENTZERO = """
prefix_units = 4
prefix_horizon = 2
projector = [{ type = "dense", units = 7 }]
predictor = [{ type = "dense", units = 7 }]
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


def dense(weights, name, x):
    return functional.linear(x, weights[name + ".weight"], weights[name + ".bias"])


def head(weights, name, x):
    return dense(weights, name, x.permute(0, 2, 3, 1).flatten(1))


def two_hot(numbers):
    def squash(x):
        return x.sign() * ((x.abs() + 1).sqrt() - 1) + 0.001 * x

    edge = squash(torch.tensor(10.0, dtype=torch.float64))
    place = (squash(numbers.clamp(-10, 10)) + edge) / (2 * edge) * 20
    lower = place.floor().clamp(max=19)
    share = (place - lower)[:, None]
    lower = lower.long()
    return functional.one_hot(lower, 21) * (1 - share) + functional.one_hot(lower + 1, 21) * share


def column(batch, name, *shape):
    return torch.tensor(batch[name], dtype=torch.float64).view(*shape or (-1,))


def images(batch, name):
    return column(batch, name, -1, 3, 3, 3).permute(0, 3, 1, 2)


def step_dynamics(weights, latent, one_hot_action):
    halved = latent.clone()
    halved.register_hook(lambda gradient: gradient / 2)
    planes = one_hot_action[:, :, None, None].expand(-1, -1, 3, 3)
    return block(weights, "dynamics", 2, torch.cat([halved, planes], 1))


def unroll(weights, batch, one_hot_actions):
    latents = [block(weights, "representation", 1, images(batch, "observation"))]
    for action in one_hot_actions:
        latents.append(step_dynamics(weights, latents[-1], action))
    return latents


def prediction_loss(weights, batch, latents, policies):
    # The heads' batch norm pools over the steps.
    hidden = block(weights, "prediction", 1, torch.cat(latents))
    total = 0
    for name, layer, targets in [
        ("policy", "prediction.3", policies.flatten(0, 1)),
        ("value", "prediction.4", two_hot(column(batch, "value"))),
    ]:
        losses = functional.cross_entropy(head(weights, layer, hidden), targets, reduction="none")
        total = total + column(batch, f"{name} weight") @ losses
    return total


def reward_loss(batch, predicted):
    return column(batch, "reward weight") @ (predicted[:, 0] - column(batch, "reward")) ** 2


def plain_reward_loss(weights, batch, latents):
    hidden = block(weights, "reward", 1, torch.cat(latents[1:]))
    return reward_loss(batch, head(weights, "reward.3", hidden))


def muzero_loss(weights, batch):
    actions = functional.one_hot(column(batch, "action", STEPS, ROWS).long(), 9)
    latents = unroll(weights, batch, actions)
    total = prediction_loss(weights, batch, latents, column(batch, "policy", -1, ROWS, 9))
    return total + plain_reward_loss(weights, batch, latents)


def efficientzero_loss(weights, batch):
    """With a value prefix over a horizon of 2, and SimSiam's consistency loss."""
    actions = functional.one_hot(column(batch, "action", STEPS, ROWS).long(), 9)
    latents = unroll(weights, batch, actions)
    total = prediction_loss(weights, batch, latents, column(batch, "policy", -1, ROWS, 9))

    input_weight, memory_weight = weights["reward.6.weight"].split([54, 4], 1)
    bias, prefixes = weights["reward.6.bias"], []
    for step, latent in enumerate(latents[1:]):
        if step % 2 == 0:
            memory = [torch.zeros(ROWS, 4, dtype=torch.float64)] * 2
        features = block(weights, "reward", 3, latent).permute(0, 2, 3, 1).flatten(1)
        memory = torch.lstm_cell(features, memory, input_weight, memory_weight, bias, 0 * bias)
        prefixes.append(dense(weights, "reward.9", memory[0]))
    total = total + reward_loss(batch, torch.cat(prefixes))

    projected = head(weights, "projector.1", torch.cat(latents[1:]))
    with torch.no_grad():
        seen = block(weights, "representation", 1, images(batch, "next observation"))
        seen = head(weights, "projector.1", seen)
    similarities = torch.cosine_similarity(dense(weights, "predictor.1", projected), seen)
    return total + column(batch, "consistency weight") @ (1 - similarities)


def learned_codes_loss(weights, batch):
    """Stochastic MuZero with 4 codes, which are numbered after the 9 actions."""
    frames = torch.cat([images(batch, "observation"), images(batch, "next observation")])
    pairs = torch.cat([frames[:-ROWS], frames[ROWS:]], 1)
    beliefs = head(weights, "chance_encoder.3", pairs).softmax(1).view(STEPS, ROWS, 4)
    chosen = functional.one_hot(beliefs.argmax(2), 4).double()
    codes = functional.pad(chosen + beliefs - beliefs.detach(), (9, 0))
    actions = list(column(batch, "action", -1, ROWS, 13))
    actions[1::2] = codes
    latents = unroll(weights, batch, actions)
    policies = column(batch, "policy", -1, ROWS, 13)
    policies[1::2] = codes.detach()
    commitment = column(batch, "policy weight", -1, ROWS, 1)[1::2] * (beliefs - chosen) ** 2
    total = prediction_loss(weights, batch, latents, policies) + 0.1 * commitment.sum()
    return total + plain_reward_loss(weights, batch, latents)


VARIANTS = {
    "muzero": ("", muzero_loss),
    "efficientzero": (EFFICIENTZERO, efficientzero_loss),
    "learned codes": ('chance = "learned"\nchance_codes = 4', learned_codes_loss),
}


@pytest.mark.parametrize("backend", ["simd", "torch"])
@pytest.mark.parametrize(
    ("variant", "norm", "optimizer"),
    [
        ("muzero", "layer", "adam"),
        ("muzero", "batch", "adamw"),
        ("efficientzero", "batch", "sgd"),
        ("learned codes", "layer", "sgd"),
    ],
)
def test_gradients_and_updates_match_pytorchs(backend, variant, norm, optimizer, tmp_path):
    extra_settings, loss_of = VARIANTS[variant]
    text = SETTINGS.format(backend=backend, optimizer=optimizer, block=BLOCK.format(norm=norm))
    (tmp_path / "settings.toml").write_text(text + extra_settings)
    record = json.loads(subprocess.check_output(["muzero_dump_updates", "settings.toml"]))
    weights = tensors_of(record["before"])
    trained = {name: x.requires_grad_() for name, x in weights.items() if "running" not in name}
    torch_optimizer = OPTIMIZERS[optimizer](trained.values())
    for batch in record["updates"]:
        torch_optimizer.zero_grad()
        loss = loss_of(weights, batch)
        loss.backward()
        assert batch["loss"] == pytest.approx(loss.item(), 1e-5)
        gradients = tensors_of(batch["gradients"])
        for name, tensor in trained.items():
            assert (gradients[name] - tensor.grad).abs().max() < 1e-4 * tensor.grad.abs().max()
        assert torch.nn.utils.clip_grad_norm_(trained.values(), 5) > 5
        torch_optimizer.step()
    for name, tensor in tensors_of(record["after"]).items():
        torch.testing.assert_close(tensor, weights[name].detach(), rtol=0, atol=1e-4)
