"""Times a pUCT search that is all PyTorch tensors, with no recorded graphs:
with_pytorch_search.py WEIGHTS SECONDS DEVICE BATCH"""

import sys

import torch
from common import ACTIONS, DISCOUNT, SIMULATIONS, load, print_rate
from torch import Tensor
from torch_network import Network

UNEXPANDED = -1


class Trees:
    """A batch of trees, as [tree, node, action]. Simulation n adds node n + 1 to each."""

    def __init__(self, latents: Tensor, logits: Tensor) -> None:
        edges = len(latents), SIMULATIONS + 1, ACTIONS
        self.trees = torch.arange(len(latents))
        self.children = torch.full(edges, UNEXPANDED)
        self.priors, self.visits, self.rewards, self.q_sums = torch.zeros(4, *edges)
        self.latents = torch.zeros(*edges[:2], *latents.shape[1:])
        self.latents[:, 0], self.priors[:, 0] = latents, logits.softmax(1)
        self.least_q = torch.full((len(latents),), torch.inf)
        self.greatest_q = -self.least_q

    def select(self, nodes: Tensor) -> Tensor:
        visits = self.visits[self.trees, nodes]
        total = visits.sum(1, keepdim=True) + 1
        q = self.q_sums[self.trees, nodes] / visits.clamp_min(1)
        spread = (self.greatest_q - self.least_q).clamp_min(1e-8)
        normalized = torch.where(visits > 0, (q - self.least_q[:, None]) / spread[:, None], 0)
        weight = (1.25 + ((total + 19653) / 19652).log()) * total.sqrt() / (1 + visits)
        return (normalized + weight * self.priors[self.trees, nodes]).argmax(1)

    def descend(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Each level's nodes and actions, and which trees reach it. The rest keep their last edge."""
        nodes = torch.zeros_like(self.trees)
        reached = torch.ones_like(nodes, dtype=torch.bool)
        path = []
        while reached.any():
            actions = self.select(nodes)
            path.append((nodes, actions, reached))
            children = self.children[self.trees, nodes, actions]
            reached = children != UNEXPANDED
            nodes = torch.where(reached, children, nodes)
        return path

    def simulate(self, network: Network, new_node: int) -> None:
        path = self.descend()
        parents, actions, _ = path[-1]
        latents, rewards, returns, logits = network.step(self.latents[self.trees, parents], actions)
        self.latents[:, new_node], self.priors[:, new_node] = latents, logits.softmax(1)
        self.children[self.trees, parents, actions] = new_node
        self.rewards[self.trees, parents, actions] = rewards
        for nodes, actions, reached in reversed(path):
            edge = self.trees, nodes, actions
            returns = torch.where(reached, self.rewards[edge] + DISCOUNT * returns, returns)
            self.visits[edge] += reached
            self.q_sums[edge] += reached * returns
            q = self.q_sums[edge] / self.visits[edge].clamp_min(1)
            self.least_q = torch.where(reached, self.least_q.minimum(q), self.least_q)
            self.greatest_q = torch.where(reached, self.greatest_q.maximum(q), self.greatest_q)


def measure(weights: str, seconds: float, device: str, batch: int) -> None:
    model = load(weights)
    # A default device slows every call, so it is set only where tensors are made.
    with torch.device(device):
        network = Network(model)
        latents, logits = (torch.tensor(x[:batch]) for x in (model.root_latents, model.root_logits))

    @torch.inference_mode()
    def search() -> None:
        with torch.device(device):
            trees = Trees(latents, logits)
        for simulation in range(SIMULATIONS):
            trees.simulate(network, simulation + 1)
        # This also waits for the device.
        assert trees.visits[:, 0].sum().item() == batch * SIMULATIONS

    print_rate(search, batch * SIMULATIONS, seconds)


if __name__ == "__main__":
    path, duration, device, trees = sys.argv[1:]
    torch.set_num_threads(1)
    measure(path, float(duration), device, int(trees))
