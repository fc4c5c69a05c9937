"""OpenSpiel's games, as spiel:GAME."""

from pathlib import Path

import muzero
import numpy as np
import pyspiel
import pytest
from conftest import run, sets, settings_of
from muzero import _engine
from muzero._spiel import SpielGame, SpielStart

BRIEF = sets("actor.games=4", "search.simulations=2", "eval.episodes=0")


def observed(state):
    game = SpielGame(state.get_game())
    frame, mask = _engine.observe_spiel(SpielStart(game, state))
    return np.frombuffer(frame, np.float32).reshape(game.tensors[0].shape), list(mask)


def test_a_board_has_its_channels_last_and_then_the_player_to_move():
    state = pyspiel.load_game("hex(num_rows=3,num_cols=4)").new_initial_state()
    state.apply_action(6)
    observation, mask = observed(state)
    own = np.reshape(state.observation_tensor(), state.get_game().observation_tensor_shape())
    assert (observation[..., :-2] == own.transpose(1, 2, 0)).all()
    assert (observation[..., -2:] == [0, 1]).all()
    assert mask == state.legal_actions_mask()


@pytest.mark.parametrize(
    "name",
    [
        "backgammon",  # Chance comes first, and there are many actions.
        "catch",  # One player.
        "chinese_checkers(players=3)",
        "dots_and_boxes",  # A player may move twice.
        "python_tic_tac_toe",
    ],
)
def test_games_of_every_kind_train(name):
    done = run("train", f"spiel:{name}", "--out", "run", "--env-steps", 100, *BRIEF)
    assert "warning" not in done.stderr
    assert Path("run/latest.safetensors").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("kuhn_poker", "spiel:kuhn_poker cannot be played: it has imperfect information"),
        ("matrix_rps", "spiel:matrix_rps cannot be played: its players do not take turns"),
        ("pig(players=9)", "it has 9 players"),
        ("otello", "did you mean 'othello'"),
        ("hex(size=3)", "cannot load spiel:hex(size=3)"),
    ],
)
def test_other_games_are_refused_by_name(name, words):
    assert words in run("train", f"spiel:{name}", "--out", "run", status=2).stderr
    assert not Path("run").exists()


def test_a_board_game_gets_a_residual_network_and_is_played_in_its_own_notation():
    run("train", "spiel:hex(board_size=4)", "--out", "run", "--env-steps", 100, *BRIEF)
    network = settings_of("run")["network"]
    assert network["real_rules"]
    assert network["policy_per_cell"]
    assert {"residual", "global_pool"} <= {layer["type"] for layer in network["representation"]}

    state = pyspiel.load_game("hex(board_size=4)").new_initial_state()
    for action in 0, 3, 4, 7, 8, 11:
        state.apply_action(action)
    agent = muzero.load("run")
    assert agent.act(state, simulations=200) == 12  # It wins at once.
    assert len(state.history()) == 6
    with pytest.raises(muzero.InputError, match="not trained on spiel:othello"):
        agent.act(pyspiel.load_game("othello").new_initial_state())

    shown = run("play", "run", "--seat", "first", input="b2\n")
    assert ". x . ." in shown.stdout + shown.stderr
