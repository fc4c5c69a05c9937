"""The C++ tests replay recordings of Gymnasium's games. Run this file to record them anew."""

import json
from pathlib import Path

import gymnasium
import numpy as np

RECORDING = Path(__file__).resolve().parents[1] / "data/cartpole_gymnasium.json"
PENDULUM = RECORDING.with_name("pendulum_gymnasium.json")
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


def record_pendulum():
    environment = gymnasium.make("Pendulum-v1")
    environment.reset(seed=0)
    recording = {"states": [environment.unwrapped.state.tolist()], "torques": [], "rewards": []}
    for step in range(200):
        # It pumps the swing up to the speed limit, and past the torque's.
        torque = np.float32([np.sign(recording["states"][-1][1]) * (1.5 + step % 7 / 6)])
        recording["rewards"].append(environment.step(torque)[1].item())
        recording["torques"].append(torque.item())
        recording["states"].append(environment.unwrapped.state.tolist())
    return recording


def test_the_pendulums_recording_is_gymnasiums():
    stored = json.loads(PENDULUM.read_text())
    assert np.abs(stored["states"])[:, 1].max() == 8
    for key, fresh in record_pendulum().items():
        np.testing.assert_allclose(stored[key][:60], fresh[:60], atol=1e-9)


if __name__ == "__main__":
    RECORDING.write_text(json.dumps(list(record()), separators=(",", ":")) + "\n")
    PENDULUM.write_text(json.dumps(record_pendulum(), separators=(",", ":")) + "\n")
