"""Trains CartPole with a small transformer of your own: transformer.py [RUN]

Each of the observation's four numbers is a token, and so is the action. muzero adds the heads for
the reward, the policy and the value, and infers the other settings.
"""

import sys

import muzero
import torch
from torch import Tensor, nn

TOKENS = 4
ACTIONS = 2
WIDTH = 16


def encoder() -> nn.Module:
    return nn.TransformerEncoderLayer(
        WIDTH, nhead=2, dim_feedforward=2 * WIDTH, dropout=0, batch_first=True
    )


class Representation(nn.Module):
    """From observations [batch, TOKENS] to latent states [batch, TOKENS, WIDTH]."""

    def __init__(self) -> None:
        super().__init__()
        self.directions = nn.Parameter(torch.randn(TOKENS, WIDTH))
        self.positions = nn.Parameter(0.1 * torch.randn(TOKENS, WIDTH))
        self.encoder = encoder()

    def forward(self, observation: Tensor) -> Tensor:
        return self.encoder(observation[:, :, None] * self.directions + self.positions)


class Dynamics(nn.Module):
    """From latent states and one-hot actions [batch, ACTIONS] to the next latent states."""

    def __init__(self) -> None:
        super().__init__()
        self.embed_action = nn.Linear(ACTIONS, WIDTH)
        self.encoder = encoder()

    def forward(self, latent: Tensor, action: Tensor) -> Tensor:
        tokens = torch.cat([latent, self.embed_action(action)[:, None]], 1)
        return self.encoder(tokens)[:, :TOKENS]


def make_networks() -> dict[str, nn.Module]:
    return {"representation": Representation(), "dynamics": Dynamics()}


def main(run: str = "runs/transformer", until: float = 400) -> float:
    torch.manual_seed(0)
    muzero.train(
        "gym:CartPole-v1",
        networks=make_networks(),
        until=until,
        settings={"eval.every_steps": 10_000},  # a run sees its target only when it evaluates
        out=run,
        threads=1,
    )
    # A run stores weights and no code, so loading takes the modules again.
    agent = muzero.load(run, networks=make_networks())
    return muzero.evaluate(agent, episodes=20).mean_return


if __name__ == "__main__":
    score = main(sys.argv[1]) if len(sys.argv) > 1 else main()
    print(f"It scores {score:.0f} of 500.")
