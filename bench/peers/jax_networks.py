"""Layers in JAX, and the part of EfficientZero's network that a search runs."""

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from common import ACTIONS, DISCOUNT, Layer

State = tuple[jax.Array, jax.Array, jax.Array]  # the latent, and the LSTM's output and cell


def linear(layer: Layer, x: jax.Array) -> jax.Array:
    """A dense layer or a convolution, in the precision of its input."""
    weight, bias = (array.astype(x.dtype) for array in layer)
    if weight.ndim == 2:
        return x.reshape(len(x), -1) @ weight.T + bias
    kernel = weight.transpose(1, 2, 3, 0)
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layout) + bias


def to_scalar(head: jax.Array, limit: float) -> jax.Array:
    """The scalar that a head predicts. A categorical head's value transform is inverted."""
    head = head.astype(jnp.float32)
    if head.shape[1] == 1:
        return head[:, 0]
    support_limit = np.sqrt(limit + 1) - 1 + 0.001 * limit
    transformed = jax.nn.softmax(head) @ jnp.linspace(-support_limit, support_limit, head.shape[1])
    root = (jnp.sqrt(1 + 0.004 * (jnp.abs(transformed) + 1.001)) - 1) / 0.002
    return jnp.sign(transformed) * (root**2 - 1)


class EfficientZero:
    """The shapes of `muzero bench --net efficientzero`, with batch norm folded away."""

    def __init__(self) -> None:
        random = np.random.default_rng(0)

        def layer(*shape: int) -> Layer:
            weight = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
            return Layer(weight.astype(np.float32), np.zeros(shape[0], np.float32))

        self.action = layer(64, 3, 3, 65)
        self.dynamics, self.prediction = ([layer(64, 3, 3, 64) for _ in range(2)] for _ in range(2))
        self.reward_planes, self.gates = layer(16, 1, 1, 64), layer(2048, 576 + 512)
        self.prefix = [layer(32, 512), layer(21, 32)]
        self.policy, self.value = (
            [layer(16, 1, 1, 64), layer(32, 576), layer(size, 32)] for size in (ACTIONS, 101)
        )

    def root(self, batch: int, dtype: jnp.dtype) -> mctx.RootFnOutput:
        latent = jax.random.uniform(jax.random.key(0), (batch, 6, 6, 64), dtype)
        memory = jnp.zeros((batch, 512), dtype)
        return mctx.RootFnOutput(
            prior_logits=jnp.zeros((batch, ACTIONS)),
            value=jnp.zeros(batch),
            embedding=(latent, memory, memory),
        )

    def step(
        self, _params: None, _key: jax.Array, action: jax.Array, state: State
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        def stack(layers: list[Layer], x: jax.Array) -> jax.Array:
            for layer in layers[:-1]:
                x = jax.nn.relu(linear(layer, x))
            return linear(layers[-1], x)

        latent, output, cell = state
        plane = jnp.broadcast_to(action[:, None, None, None], (*latent.shape[:3], 1))
        joined = jnp.concatenate([latent, plane.astype(latent.dtype)], -1)
        latent = jax.nn.relu(latent + linear(self.action, joined))
        latent = jax.nn.relu(latent + stack(self.dynamics, latent))
        features = jax.nn.relu(linear(self.reward_planes, latent)).reshape(len(latent), -1)
        gates = linear(self.gates, jnp.concatenate([features, output], 1))
        remember, forget, candidate, show = jnp.split(gates, 4, 1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(remember) * jnp.tanh(candidate)
        output = jax.nn.sigmoid(show) * jnp.tanh(cell)
        reward = to_scalar(stack(self.prefix, jax.nn.relu(output)), 5)
        hidden = jax.nn.relu(latent + stack(self.prediction, latent))
        predictions = mctx.RecurrentFnOutput(
            reward=reward,
            discount=jnp.full_like(reward, DISCOUNT),
            prior_logits=stack(self.policy, hidden).astype(jnp.float32),
            value=to_scalar(stack(self.value, hidden), 300),
        )
        return predictions, (latent, output, cell)
