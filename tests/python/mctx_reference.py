"""Searches the tabular models in .npz files with mctx: mctx_reference.py SIMULATIONS FILE...

It runs as a separate process, to keep JAX's threads out of the test process.
"""

import sys
from functools import partial

import jax
import mctx
import numpy as np


def search(model, algorithm, simulations):
    rows = np.arange(len(model["legal"]))

    def step(_parameters, _key, actions, states):
        next_states = model["next_state"][rows, states, actions]
        output = mctx.RecurrentFnOutput(
            reward=model["reward"][rows, states, actions],
            discount=model["discount"][rows, states, actions],
            prior_logits=model["logits"][rows, next_states],
            value=model["value"][rows, next_states],
        )
        return output, next_states

    root = mctx.RootFnOutput(
        prior_logits=model["logits"][:, 0],
        value=model["value"][:, 0],
        embedding=np.zeros(len(rows), np.int32),
    )
    qtransform = partial(mctx.qtransform_by_min_max, min_value=-8, max_value=8)
    policy = {
        "gumbel": partial(mctx.gumbel_muzero_policy, gumbel_scale=0),
        "puct": partial(mctx.muzero_policy, dirichlet_fraction=0.0, qtransform=qtransform),
    }[algorithm]
    result = policy((), jax.random.key(0), root, step, simulations, ~model["legal"])
    summary = result.search_tree.summary()
    return {"visits": summary.visit_counts, "q": summary.qvalues, "policy": result.action_weights}


if __name__ == "__main__":
    simulations, *files = sys.argv[1:]
    for file in files:
        for algorithm in ("gumbel", "puct"):
            compiled_search = jax.jit(search, static_argnums=(1, 2))
            np.savez(
                f"{file}.{algorithm}.npz",
                **compiled_search(dict(np.load(file)), algorithm, int(simulations)),
            )
