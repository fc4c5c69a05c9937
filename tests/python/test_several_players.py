"""Games that are not zero-sum games of two, and how self-play is judged."""

from pathlib import Path

import muzero
import pytest
from conftest import metrics_of, report, run, sets, settings_of
from gymnasium import spaces
from pettingzoo import AECEnv


class Round(AECEnv):
    """Each player moves once and sees all the earlier moves. `payoffs` takes the list of moves."""

    metadata = {}

    def __init__(self, players, payoffs):
        self.possible_agents, self.payoffs = list(range(players)), payoffs
        self.observations, self.actions = spaces.MultiDiscrete([3] * players), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def observe(self, agent):
        return self.moves + [2] * (len(self.possible_agents) - len(self.moves))

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = self.possible_agents[:], 0, []
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        self.moves.append(int(action))
        self.agent_selection = len(self.moves) % len(self.agents)
        if self.agent_selection == 0:
            self.rewards = dict(enumerate(self.payoffs(self.moves)))
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()


def trust(moves):
    """The first player takes a safe 0.3, or trusts the last, whose own best move pays it 1."""
    if moves[0] == 0:
        return [0.3, 0.1 * moves[1], 0]
    return [1, 0.1 * moves[1], 0.5] if moves[2] else [0, 0.1 * moves[1], 0.2]


def three_who_trust():
    return Round(3, trust)


@pytest.mark.parametrize("real_rules", [True, False])
def test_each_player_learns_to_seek_its_own_return(real_rules):
    settings = {"network.real_rules": real_rules, "train.batch_size": 64, "train.warmup_steps": 300}
    agent = muzero.train(
        env=three_who_trust, env_steps=3000 if real_rules else 9000, settings=settings
    )
    result = muzero.evaluate(agent, three_who_trust, episodes=6, opponent="self")
    assert [seat.mean_return for seat in result.seats] == pytest.approx([1, 0.1, 0.5])
    assert [seat.wins for seat in result.seats] == [2, 0, 0]


def test_two_players_learn_to_cooperate():
    def make_env():
        return Round(2, lambda moves: [1, 1] if moves == [1, 1] else [0.4 * (moves[0] == 0)] * 2)

    agent = muzero.train(env=make_env, env_steps=2000, out="run")
    assert settings_of("run")["network"]["value_per_player"]
    assert muzero.evaluate(agent, make_env, episodes=2).returns == [1, 1]


def test_eight_players_take_each_seat_and_nine_are_refused():
    def make_env(players=8):
        return Round(players, lambda moves: list(range(players)))

    agent = muzero.train(env=make_env, env_steps=200, settings={"search.simulations": 2})
    assert muzero.evaluate(agent, make_env, episodes=8).returns == list(range(8))
    with pytest.raises(muzero.InputError, match="9 players"):
        muzero.train(env=lambda: make_env(9), env_steps=200)


def test_a_game_of_three_resumes_exactly():
    words = "train", "spiel:pig(players=3,winscore=10)", *sets("train.env_steps=4000")
    whole = report(*words, "--out", "whole")
    run(*words, "--out", "parts", "--env-steps", 2000)
    assert report("train", "--resume", "parts")["weights_sha256"] == whole["weights_sha256"]
    seats = report("eval", "whole", "--episodes", 7)["seats"]
    assert [seat["episodes"] for seat in seats] == [3, 2, 2]


def test_kept_weights_can_be_played_and_judge_later_ones():
    options = sets("checkpoint.keep_steps=6000", "eval.every_steps=6000", "eval.episodes=10")
    run("train", "tictactoe", "--out", "run", "--env-steps", 20_000, *options)
    run("train", "tictactoe", "--out", "short", "--env-steps", 6000, *options)
    kept = sorted(int(file.stem) for file in Path("run/weights").iterdir())
    assert kept == [6000, 12_000, 18_000]
    played = report("eval", "run", "--weights", 6000, "--opponent", "random")
    assert played == report("eval", "short", "--opponent", "random")
    assert played != report("eval", "run", "--opponent", "random")
    assert "it has 6000, 12000, 18000" in run("eval", "run", "--weights", 5, status=2).stderr

    lines = metrics_of(Path("run"))
    assert any(0 <= line.get("past_points", -1) <= 1 for line in lines)
    assert next(line["ladder_rollouts"] for line in lines if "ladder_points" in line) == 10
