"""Times mctx's search, compiled as one function: with_mctx.py WEIGHTS SECONDS BATCH...

A model with categorical heads gets Gumbel search, and one with scalar heads gets pUCT.
"""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from common import ACTIONS, DISCOUNT, SIMULATIONS, ExportedModel, Layer, load, print_rate


def linear(layer: Layer, x: jax.Array) -> jax.Array:
    weight, bias = layer
    if weight.ndim == 2:
        return x.reshape(len(x), -1) @ weight.T + bias
    kernel = weight.transpose(1, 2, 3, 0)
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layout) + bias


def to_scalar(head: jax.Array, limit: float) -> jax.Array:
    """The scalar that a head predicts. A categorical head's value transform is inverted."""
    if head.shape[1] == 1:
        return head[:, 0]
    support_limit = np.sqrt(limit + 1) - 1 + 0.001 * limit
    transformed = jax.nn.softmax(head) @ jnp.linspace(-support_limit, support_limit, head.shape[1])
    root = (jnp.sqrt(1 + 0.004 * (jnp.abs(transformed) + 1.001)) - 1) / 0.002
    return jnp.sign(transformed) * (root**2 - 1)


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
        joined = jnp.concatenate([latent, jax.nn.one_hot(action, ACTIONS)], -1)
        features = jax.nn.relu(linear(model.dynamics[0], joined))
        latent = jnp.tanh(linear(model.dynamics[1], features))
    hidden = latent
    for layer in model.prediction:
        hidden = jax.nn.relu(linear(layer, hidden))
    reward = to_scalar(linear(model.reward, features), 10)
    output = mctx.RecurrentFnOutput(
        reward=reward,
        discount=jnp.full_like(reward, DISCOUNT),
        prior_logits=linear(model.policy, hidden),
        value=to_scalar(linear(model.value, hidden), 100),
    )
    return output, latent


def measure(model: ExportedModel, batch: int, seconds: float) -> None:
    policy = mctx.muzero_policy if len(model.value.bias) == 1 else mctx.gumbel_muzero_policy
    root = mctx.RootFnOutput(
        prior_logits=jnp.asarray(model.root_logits[:batch]),
        value=jnp.asarray(model.root_values[:batch]),
        embedding=jnp.asarray(model.root_latents[:batch]),
    )

    @jax.jit
    def search(key: jax.Array, root: mctx.RootFnOutput) -> jax.Array:
        return policy(None, key, root, partial(step, model), SIMULATIONS).action_weights

    key = jax.random.key(0)
    print_rate(lambda: search(key, root).block_until_ready(), batch * SIMULATIONS, seconds)


if __name__ == "__main__":
    for size in sys.argv[3:]:
        measure(load(sys.argv[1]), int(size), float(sys.argv[2]))
