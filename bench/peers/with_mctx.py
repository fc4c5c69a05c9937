"""Times mctx's search, compiled as one function: with_mctx.py WEIGHTS SECONDS BATCH

A model with categorical heads gets Gumbel search, and one with scalar heads gets pUCT. In
place of a weights file, `efficientzero` names that network, which gets pUCT.
"""

import argparse
from functools import partial

import jax
import jax.numpy as jnp
import mctx
from common import ACTIONS, DISCOUNT, SIMULATIONS, ExportedModel, argument_parser, load, print_rate
from jax_networks import EfficientZero, linear, to_scalar


def step(
    model: ExportedModel, _params: None, _key: jax.Array, action: jax.Array, latent: jax.Array
) -> tuple[mctx.RecurrentFnOutput, jax.Array]:
    if model.convolutional:
        plane = jnp.broadcast_to(action[:, None, None, None], (*latent.shape[:3], 1))
        latent = jnp.concatenate([latent, plane.astype(latent.dtype)], -1)
        for layer in model.dynamics:
            latent = jax.nn.relu(linear(layer, latent))
        features = latent
    else:
        joined = jnp.concatenate([latent, jax.nn.one_hot(action, ACTIONS, dtype=latent.dtype)], -1)
        features = jax.nn.relu(linear(model.dynamics[0], joined))
        latent = jnp.tanh(linear(model.dynamics[1], features))
    hidden = latent
    for layer in model.prediction:
        hidden = jax.nn.relu(linear(layer, hidden))
    reward = to_scalar(linear(model.reward, features), 10)
    output = mctx.RecurrentFnOutput(
        reward=reward,
        discount=jnp.full_like(reward, DISCOUNT),
        prior_logits=linear(model.policy, hidden).astype(jnp.float32),
        value=to_scalar(linear(model.value, hidden), 100),
    )
    return output, latent


def measure(options: argparse.Namespace) -> None:
    batch = options.batch
    dtype = jnp.bfloat16 if options.bfloat16 else jnp.float32
    if options.weights == "efficientzero":
        network = EfficientZero()
        policy, recurrent, root = mctx.muzero_policy, network.step, network.root(batch, dtype)
    else:
        model = load(options.weights)
        policy = mctx.muzero_policy if len(model.value.bias) == 1 else mctx.gumbel_muzero_policy
        recurrent = partial(step, model)
        root = mctx.RootFnOutput(
            prior_logits=jnp.asarray(model.root_logits[:batch]),
            value=jnp.asarray(model.root_values[:batch]),
            embedding=jnp.asarray(model.root_latents[:batch], dtype),
        )

    @jax.jit
    def search(key: jax.Array, root: mctx.RootFnOutput) -> jax.Array:
        return policy(None, key, root, recurrent, SIMULATIONS).action_weights

    key = jax.random.key(0)
    print_rate(
        lambda: search(key, root).block_until_ready(),
        batch * SIMULATIONS,
        options.seconds,
        options.repeat,
    )


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("weights")
    parser.add_argument("seconds", type=float)
    parser.add_argument("batch", type=int)
    measure(parser.parse_args())
