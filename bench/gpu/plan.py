"""What check_gpu.py tries."""

from typing import NamedTuple

ON_TORCH = ("actor.backend=torch", "train.backend=torch")
GRAPHS = ("actor.cuda_graph=true", "train.cuda_graph=true")
BFLOAT16 = ("train.precision=bfloat16",)

# Between them these have every head, transition and kind of input.
VARIANTS = {
    "MuZero": ("cartpole",),
    "two players": ("connect4",),
    "AlphaZero": ("connect4-alphazero",),
    "continuous actions": ("pendulum",),
    "labelled chance": ("2048-stochastic",),
    "learned chance": ("2048-stochastic", "network.chance=learned"),
    "mazes": ("maze",),
    "value iteration": ("maze-10",),
    "inferred settings": ("gym:CartPole-v1",),
    "frames with batch norm": ("breakout-notebook",),
    "EfficientZero": ("atari-100k",),
}


class Benchmark(NamedTuple):
    work: str
    net: str
    batch: int
    batch_on_cpu: int


BENCHMARKS = (
    Benchmark("search", "mlp", 1024, 256),
    Benchmark("search", "notebook", 1024, 8),
    Benchmark("learner", "mlp", 128, 128),
    Benchmark("learner", "notebook", 256, 16),
)
# The ways to run a benchmark. A CPU skips the last, since its bfloat16 may be very slow.
MODES = {"eager": (), "graph": GRAPHS, "graph, bfloat16": (*GRAPHS, *BFLOAT16)}


class Training(NamedTuple):
    """A short run. It passes if its last loss is finite and it reaches `least_return`, if set."""

    preset: str
    settings: tuple[str, ...]
    env_steps: int
    least_return: float | None = None


FEW_FRAMES = (
    "actor.games=4",
    "search.simulations=4",
    "train.warmup_steps=100",
    "train.batch_size=8",
    "train.updates_per_step=0.1",
    "reanalyse.share=0.2",
    "eval.episodes=0",
)
TRAININGS = {
    "CartPole": Training("cartpole", GRAPHS, 30_000, least_return=100),
    "inferred settings": Training("gym:CartPole-v1", (*GRAPHS, "train.env_steps=1e5"), 4000),
    "bfloat16": Training("cartpole", (*GRAPHS, *BFLOAT16, "eval.episodes=0"), 2000),
    "EfficientZero": Training("atari-100k", (*GRAPHS, *FEW_FRAMES), 300),
}
