"""Times LightZero's C++ tree with PyTorch: with_lightzero.py WEIGHTS SECONDS BATCH

LightZero's own loop calls the network twice per simulation. This one calls it once, and keeps the
latent states in one tensor. In place of a weights file, `efficientzero` names that network.
"""

import argparse
import importlib.util
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from common import ACTIONS, DISCOUNT, SIMULATIONS, argument_parser, load, print_rate
from torch_efficientzero import SearchStep
from torch_network import Network


def load_tree() -> ModuleType:
    """Loads only the compiled extension, since importing the package needs all its dependencies."""
    folder = Path(sysconfig.get_path("platlib")) / "lzero/mcts/ctree/ctree_muzero"
    spec = importlib.util.spec_from_file_location("mz_tree", next(folder.glob("mz_tree*.so")))
    assert spec is not None
    assert spec.loader is not None
    tree = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tree)
    return tree


def measure(tree: ModuleType, options: argparse.Namespace) -> None:
    batch = options.batch
    dtype = torch.bfloat16 if options.bfloat16 else torch.float32
    step: Callable[[torch.Tensor, torch.Tensor], tuple[torch.Tensor, ...]]
    if options.weights == "efficientzero":
        step = SearchStep().to(dtype)
        root_latents, root_logits = torch.rand(batch, step.state_size), np.zeros((batch, ACTIONS))
    else:
        model = load(options.weights)
        step = Network(model, dtype).step
        root_latents = torch.from_numpy(model.root_latents[:batch])
        root_logits = model.root_logits[:batch]
    if options.compile:
        step = torch.compile(step, options={"freezing": True})
    latents = torch.zeros((SIMULATIONS + 1) * batch, *root_latents.shape[1:], dtype=dtype)
    latents[:batch] = root_latents
    random = np.random.default_rng(0)
    one_player = [-1] * batch

    def search() -> object:
        roots = tree.Roots(batch, [list(range(ACTIONS))] * batch)
        noise = random.dirichlet([0.25] * ACTIONS, batch).tolist()
        roots.prepare(0.25, noise, [0.0] * batch, root_logits.tolist(), one_player)
        bounds = tree.MinMaxStatsList(batch)
        bounds.set_delta(0.01)
        for node in range(1, SIMULATIONS + 1):
            paths = tree.ResultsWrapper(batch)
            parents, rows, actions, players = tree.batch_traverse(
                roots, 19652, 1.25, DISCOUNT, bounds, paths, one_player
            )
            slots = torch.from_numpy(np.array(parents) * batch + rows)
            latent, *outputs = step(
                latents.index_select(0, slots), torch.from_numpy(np.array(actions))
            )
            latents[node * batch : (node + 1) * batch] = latent
            output_lists = [output.tolist() for output in outputs]
            tree.batch_backpropagate(node, DISCOUNT, *output_lists, bounds, paths, players)
        return roots.get_distributions()

    with torch.inference_mode():
        print_rate(search, batch * SIMULATIONS, options.seconds, options.repeat)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parser = argument_parser(__doc__)
    parser.add_argument("weights")
    parser.add_argument("seconds", type=float)
    parser.add_argument("batch", type=int)
    measure(load_tree(), parser.parse_args())
