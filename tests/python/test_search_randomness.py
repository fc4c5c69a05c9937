"""A search over copies of a game must not foresee the real episode's random outcomes."""

import random
import shutil
from functools import partial

import gymnasium
import muzero
import numpy as np
import pytest
from conftest import ROOT, report, run, sets
from gymnasium import spaces
from gymnasium.envs.toy_text import BlackjackEnv
from toys import SHORT_RUN, TwoPlayerGame

REAL_RULES = {**SHORT_RUN, "train.env_steps": 96, "network.real_rules": True, "eval.episodes": 0}


def train(env, **options):
    return muzero.train(env=env, settings=REAL_RULES, verbose=0, threads=1, **options)


class Coins(gymnasium.Env):
    """Pays for guessing each of ten fair coins. `source` says where the randomness comes from."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, source):
        self.source = source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.guesses = 0
        self.generators = {"legacy": np.random.RandomState(seed), "standard": random.Random(seed)}
        self.deck = self.np_random.integers(2, size=10).tolist()
        return 0, {}

    def toss(self):
        if self.source == "deck":
            return self.deck[self.guesses]
        generator = {
            "np_random": self.np_random,
            "global": random,
            "system": random.SystemRandom(),
            **self.generators,
        }[self.source]
        return int(generator.random() < 0.5)

    def step(self, action):
        coin = self.toss()
        self.guesses += 1
        return coin, float(action == coin), self.guesses == 10, False, {}

    def get_state(self):
        """The state includes the legacy generator if that is in use, as a careful author's would."""
        generator = self.generators["legacy"].get_state() if self.source == "legacy" else ()
        return self.guesses, self.deck, generator

    def set_state(self, state):
        self.guesses, self.deck, generator = state
        if generator:
            self.generators["legacy"].set_state(generator)


class ReseedableCoins(Coins):
    """Has a reseed() that redraws the coins that were tossed in advance."""

    def reseed(self, seed):
        self.deck = np.random.default_rng(seed).integers(2, size=10).tolist()


@pytest.mark.parametrize(
    "env",
    [
        *(partial(Coins, name) for name in ("np_random", "legacy", "standard")),
        partial(ReseedableCoins, "deck"),
    ],
    ids=["np_random", "legacy", "standard", "reseed"],
)
def test_the_search_cannot_predict_fair_coins(env):
    # Guessing scores 5 with a standard error of 0.4. Foreseeing the coins would score 10.
    assert 3.5 < muzero.evaluate(train(env), env, episodes=16).mean_return < 6.5


def test_a_run_that_searches_a_stochastic_game_resumes_exactly(tmp_path):
    env = partial(Coins, "np_random")
    settings = {**REAL_RULES, "train.warmup_steps": 0, "train.env_steps": 192}
    for out, stops in {"whole": [192], "split": [96, 192]}.items():
        for steps in stops:
            muzero.train(
                env=env, settings=settings, out=out, resume=True, env_steps=steps, threads=2
            )
    whole, split = (tmp_path / name / "latest.safetensors" for name in ("whole", "split"))
    assert whole.read_bytes() == split.read_bytes()


def test_outcomes_drawn_in_advance_are_refused_without_reseed(tmp_path):
    with pytest.raises(muzero.InputError, match=r"know its luck.*reseed\(seed\)"):
        train(partial(Coins, "deck"))
    assert not list(tmp_path.iterdir())
    agent = train(partial(ReseedableCoins, "deck"))
    with pytest.warns(UserWarning, match="know its luck"):
        muzero.evaluate(agent, partial(Coins, "deck"), episodes=1)


class Blackjack(BlackjackEnv):
    def get_state(self):
        return self.player, self.dealer

    def set_state(self, state):
        self.player, self.dealer = state


def test_a_hidden_card_is_refused_even_though_later_draws_are_random():
    with pytest.raises(muzero.InputError, match="hidden state"):
        train(Blackjack)


def test_a_game_that_cannot_be_checked_gets_a_warning():
    class UniqueStarts(Coins):
        observation_space = spaces.Box(0, 1, (1,))

        def reset(self, **options):
            super().reset(**options)
            return self.np_random.random(1, np.float32), {}

        def step(self, action):
            return np.zeros(1, np.float32), *super().step(action)[1:]

    with pytest.warns(UserWarning, match="too few of this game's episodes look alike"):
        train(partial(UniqueStarts, "deck"))


class SavesGlobals(Coins):
    """Draws from NumPy's global generator, and saves that in its state."""

    def toss(self):
        return np.random.randint(2)

    def get_state(self):
        return self.guesses, np.random.get_state()

    def set_state(self, state):
        self.guesses = state[0]
        np.random.set_state(state[1])


@pytest.mark.filterwarnings("ignore:the environment")
def test_a_global_generator_in_the_state_is_reseeded():
    env = partial(SavesGlobals, "global")
    agent = train(env)
    scores = [muzero.evaluate(agent, env, episodes=1, seed=seed).mean_return for seed in range(4)]
    assert np.mean(scores) < 9


class Lottery(Coins):
    """Action 0 pays 0.5. Action 1 pays 1, but one time in four it costs 3."""

    def step(self, action):
        loses = action == 1 and self.toss() and self.toss()
        return 0, -3.0 if loses else 0.5 + action / 2, True, False, {}


@pytest.mark.parametrize("source", ["np_random", "global", "system"])
@pytest.mark.filterwarnings("ignore:.*distinct", "ignore:.*will not repeat")
def test_an_action_is_worth_the_mean_of_its_outcomes(source):
    env = partial(Lottery, source)
    settings = {**REAL_RULES, "train.env_steps": 1, "search.simulations": 800, "actor.games": 1}
    agent = muzero.train(env=env, settings=settings, verbose=0, threads=1)
    assert muzero.evaluate(agent, env, episodes=6).returns == [0.5] * 6


class Duel(TwoPlayerGame):
    """The first player passes, and the second wins by guessing a coin."""

    def play(self, player, action):
        if player == 1:
            self.pay(1, 1 if action == self.generator.integers(2) else -1)
            self.finish(0, 1)


@pytest.mark.filterwarnings("ignore:.*distinct")
def test_scripted_opponents_cannot_foresee_random_outcomes():
    agent = muzero.train(env=Duel, settings={**SHORT_RUN, "train.env_steps": 1}, verbose=0)
    first_seat = muzero.evaluate(agent, Duel, episodes=200, opponent="mcts:8").returns[::2]
    assert 30 < first_seat.count(1) < 70
    with pytest.raises(muzero.InputError, match="only games with no luck"):
        muzero.evaluate(agent, Duel, opponent="perfect")


def test_real_rules_are_refused_for_a_released_stochastic_game_library():
    shutil.copy(ROOT / "tests/data/games/1/libcoins.so", ".")
    arguments = ["--env", "libcoins.so", *sets("network.real_rules=true")]
    assert "reseed(seed)" in run("train", *arguments, status=2).stderr
    assert any("know its luck" in finding for finding in report("check", *arguments)["environment"])
