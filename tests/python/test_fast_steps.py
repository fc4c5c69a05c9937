"""Tests of what makes Python environments cheap to step: the C++ encoder, and inferred workers."""

import functools
import itertools
import os
import threading
import time

import muzero
import numpy as np
import pytest
from conftest import settings_of
from gymnasium import spaces
from muzero._spaces import Codec
from muzero._views import make_view
from safetensors.numpy import load_file
from toys import SHORT_RUN, Guess, MaskedGuess

FLOATS = spaces.Box(-1, 1, (2, 3))
GRID = np.arange(6).reshape(2, 3) / 7
NESTED = spaces.Dict(
    a=spaces.Tuple([spaces.Discrete(4, start=-1), FLOATS]), b=spaces.MultiBinary(2)
)


def encode_in_python(codec, observation):
    return b"".join(leaf.encode(observation) for leaf in codec.leaves)


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (FLOATS, GRID),
        (FLOATS, GRID.astype(np.float32)),
        (spaces.Box(0, 255, (3,), np.uint8), np.array([0, 9, 255], np.uint8)),
        (spaces.Discrete(5, start=2), 6),
        (spaces.Discrete(5, start=2), np.int64(2)),
        (NESTED, {"a": (-1, GRID), "b": np.array([True, False])}),
    ],
)
def test_the_usual_observations_are_encoded_in_cpp_as_in_python(space, observation):
    codec = Codec.for_spaces(space, spaces.Discrete(2))
    assert codec.fast.frame(observation) == encode_in_python(codec, observation)


@pytest.mark.parametrize(
    "observation",
    [GRID.tolist(), np.asfortranarray(GRID), GRID[::-1], GRID.astype(">f4"), GRID > 0],
)
def test_observations_of_other_types_and_layouts_are_encoded_correctly(observation):
    codec = Codec.for_spaces(FLOATS, spaces.Discrete(2))
    assert codec.encode(observation) == np.array(observation, np.float32).tobytes()


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (FLOATS, GRID.T.copy(), r"must be numbers of shape \(2, 3\)"),
        (FLOATS, None, "is a NoneType"),
        (spaces.Discrete(5, start=2), 7, "outside its 5 values"),
        (spaces.Discrete(5, start=2), 1, "outside its 5 values"),
        (spaces.Discrete(5), 2**70, "outside its 5 values"),
        (NESTED, {"a": (0,), "b": np.zeros(2, bool)}, "the observation has no 'a.1'"),
    ],
)
def test_an_invalid_observation_is_refused_with_its_cause(space, observation, message):
    with pytest.raises(muzero.InputError, match=message):
        Codec.for_spaces(space, spaces.Discrete(2)).encode(observation)


def test_a_step_is_read_in_cpp_as_in_python():
    codec = Codec.for_spaces(FLOATS, spaces.Discrete(3))
    masks = None, np.array([1, 0, 1], np.int8), np.array([False, True, True])
    for mask, reward, ended in itertools.product(masks, (2, np.float32(0.5)), (False, np.True_)):
        view = make_view(
            codec, 1, GRID, mask, rewards=(reward,), truncated=ended, needs_mask=not ended
        )
        assert codec.fast.step((GRID, reward, False, ended, {"action_mask": mask})) == view
    for mask in np.array([1, -1, 1], np.int8), np.ones(4, bool), [1, 0, 1]:
        assert codec.fast.step((GRID, 0, False, False, {"action_mask": mask})) is None


def test_one_continuous_action_is_scaled_as_a_batch_is():
    low, high = np.float32([[-2, 0.1], [5, 7]]), np.float32([[3, 0.3], [5, 1e4]])
    codec = Codec.for_spaces(FLOATS, spaces.Box(low, high))
    for action in np.random.default_rng(0).uniform(-1.1, 1.1, (50, 4)):
        scaled = codec.decode_action(action.tolist())
        assert scaled.dtype == np.float32
        assert np.array_equal(scaled, codec.scale_to_bounds(action.reshape(2, 2)))


class ChangesItsForms(MaskedGuess):
    """It reuses one observation array. Every other step gives lists in place of arrays."""

    def __init__(self, place):
        super().__init__(place)
        self.reused = np.zeros(3, np.float32)
        self.observation_space, self.show = spaces.Box(0, 1, (3,)), self.one_hot

    def one_hot(self, number):
        self.reused[:] = np.arange(3) == number
        return self.reused

    def step(self, action):
        observation, *outcome, info = super().step(action)
        if self.steps % 2:
            return observation.tolist(), *outcome, {key: list(mask) for key, mask in info.items()}
        return observation, *outcome, info


def test_games_stepped_by_the_engine_train_the_same_weights_as_a_python_batch():
    # A mask in a method keeps the games in their batch.
    for place in ("info", "method"):
        train(functools.partial(ChangesItsForms, place), out=place)
    direct, batched = (load_file(f"{run}/latest.safetensors") for run in ("info", "method"))
    assert all(np.array_equal(direct[name], batched[name]) for name in batched)


class Slow(Guess):
    def step(self, action):
        time.sleep(0.0011)
        return super().step(action)


def train(env, settings=None, out="run", **options):
    """Trains briefly, and returns the run's number of environment workers."""
    settings = {**SHORT_RUN, "train.env_steps": 200, "eval.episodes": 0, **(settings or {})}
    muzero.train(env=env, settings=settings, out=out, threads=2, verbose=0, **options)
    return settings_of(out)["env"]["workers"]


def test_a_slow_environment_gets_workers_and_learns_the_same():
    def make():
        env = Guess()
        step = env.step
        env.step = lambda action: (time.sleep(0.0011), step(action))[1]
        return env

    assert train(make) >= 2
    assert train(make, {"env.workers": 0}, out="local") == 0
    moved, local = (muzero.load(run).plan(1).policy for run in ("run", "local"))
    assert np.array_equal(moved, local)
    assert train(Guess, out="fast") == 0


def test_an_environment_that_the_users_program_may_watch_stays_in_this_process():
    made = []
    assert train(lambda: made.append(1) or Slow(), out="written") == 0
    assert train(Slow, callback=lambda _: None, out="steered") == 0


def test_an_environment_that_cannot_run_in_a_worker_stays_in_this_process():
    lock, process = threading.Lock(), os.getpid()
    assert train(lambda: lock and Slow(), out="unpicklable") == 0
    assert train(lambda: Slow() if os.getpid() == process else None, out="failing") == 0
