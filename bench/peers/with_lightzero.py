"""Times LightZero's C++ tree with PyTorch: with_lightzero.py WEIGHTS SECONDS BATCH...

LightZero's own loop calls the network twice per simulation. This one calls it once, and keeps the
latent states in one tensor.
"""

import importlib.util
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from common import ACTIONS, DISCOUNT, SIMULATIONS, ExportedModel, load, print_rate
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


def measure(tree: ModuleType, model: ExportedModel, batch: int, seconds: float) -> None:
    network = Network(model)
    latents = torch.zeros((SIMULATIONS + 1) * batch, *model.root_latents.shape[1:])
    latents[:batch] = torch.from_numpy(model.root_latents[:batch])
    random = np.random.default_rng(0)
    one_player = [-1] * batch

    def search() -> object:
        roots = tree.Roots(batch, [list(range(ACTIONS))] * batch)
        noise = random.dirichlet([0.25] * ACTIONS, batch).tolist()
        roots.prepare(0.25, noise, [0.0] * batch, model.root_logits[:batch].tolist(), one_player)
        bounds = tree.MinMaxStatsList(batch)
        bounds.set_delta(0.01)
        for node in range(1, SIMULATIONS + 1):
            paths = tree.ResultsWrapper(batch)
            parents, rows, actions, players = tree.batch_traverse(
                roots, 19652, 1.25, DISCOUNT, bounds, paths, one_player
            )
            slots = torch.from_numpy(np.array(parents) * batch + rows)
            latent, *outputs = network.step(
                latents.index_select(0, slots), torch.from_numpy(np.array(actions))
            )
            latents[node * batch : (node + 1) * batch] = latent
            output_lists = [output.tolist() for output in outputs]
            tree.batch_backpropagate(node, DISCOUNT, *output_lists, bounds, paths, players)
        return roots.get_distributions()

    with torch.inference_mode():
        print_rate(search, batch * SIMULATIONS, seconds)


if __name__ == "__main__":
    torch.set_num_threads(1)
    extension = load_tree()
    for size in sys.argv[3:]:
        measure(extension, load(sys.argv[1]), int(size), float(sys.argv[2]))
