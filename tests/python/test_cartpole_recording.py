"""The C++ tests replay a recording of Gymnasium's CartPole. Run this file to record it anew."""

import json
from pathlib import Path

import gymnasium
import numpy as np

RECORDING = Path(__file__).resolve().parents[1] / "data/cartpole_gymnasium.json"
# One falls over, one rolls off the track, and one balances until the time limit.
POLICIES = [
    lambda state: 1,
    lambda state: int(state[2] + 0.3 * state[3] > 0.05),
    lambda state: int(np.dot(state, [0.1, 0.2, 2, 0.5]) > 0),
]


def record():
    environment = gymnasium.make("CartPole-v1")
    for seed, policy in enumerate(POLICIES):
        environment.reset(seed=seed)
        states = [environment.unwrapped.state.tolist()]
        actions = ""
        terminated = truncated = False
        while not (terminated or truncated):
            actions += str(policy(states[-1]))
            _, _, terminated, truncated, _ = environment.step(int(actions[-1]))
            states.append(environment.unwrapped.state.tolist())
        yield {
            "start": states[0],
            "actions": actions,
            "terminated": terminated,
            "truncated": truncated,
            "states": states[1:],
        }


def test_the_recording_is_gymnasiums():
    stored = json.loads(RECORDING.read_text())
    assert abs(stored[1]["states"][-1][0]) > 2.4
    assert stored[2]["truncated"]
    for kept, fresh in zip(stored, record(), strict=True):
        # Further on, another processor's last bit of a sine may have grown.
        np.testing.assert_allclose(kept["states"][:100], fresh["states"][:100], atol=1e-9)
        assert kept["actions"][:100] == fresh["actions"][:100]


if __name__ == "__main__":
    RECORDING.write_text(json.dumps(list(record()), separators=(",", ":")) + "\n")
