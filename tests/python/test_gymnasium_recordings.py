"""The C++ tests replay recordings of Gymnasium's games. Run this file to regenerate them."""

import json
from pathlib import Path

import gymnasium
import numpy as np

CARTPOLE_RECORDING = Path(__file__).resolve().parents[1] / "data/cartpole_gymnasium.json"
PENDULUM_RECORDING = CARTPOLE_RECORDING.with_name("pendulum_gymnasium.json")
# The first lets the pole fall, the second leaves the track, and the third reaches the time limit.
POLICIES = [
    lambda state: 1,
    lambda state: int(state[2] + 0.3 * state[3] > 0.05),
    lambda state: int(np.dot(state, [0.1, 0.2, 2, 0.5]) > 0),
]


def record_cartpole():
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


def test_the_cartpole_recording_matches_gymnasium():
    stored = json.loads(CARTPOLE_RECORDING.read_text())
    assert abs(stored[1]["states"][-1][0]) > 2.4
    assert stored[2]["truncated"]
    for stored_episode, fresh in zip(stored, record_cartpole(), strict=True):
        # Only the start is compared, since rounding differences between processors grow over time.
        np.testing.assert_allclose(stored_episode["states"][:100], fresh["states"][:100], atol=1e-9)
        assert stored_episode["actions"][:100] == fresh["actions"][:100]


def record_pendulum():
    environment = gymnasium.make("Pendulum-v1")
    environment.reset(seed=0)
    recording = {"states": [environment.unwrapped.state.tolist()], "torques": [], "rewards": []}
    for step in range(200):
        # These torques drive the swing to the speed limit, and some exceed the torque limit.
        torque = np.float32([np.sign(recording["states"][-1][1]) * (1.5 + step % 7 / 6)])
        _, reward, *_ = environment.step(torque)
        recording["rewards"].append(reward.item())
        recording["torques"].append(torque.item())
        recording["states"].append(environment.unwrapped.state.tolist())
    return recording


def test_the_pendulum_recording_matches_gymnasium():
    stored = json.loads(PENDULUM_RECORDING.read_text())
    assert np.abs(stored["states"])[:, 1].max() == 8
    for key, fresh in record_pendulum().items():
        np.testing.assert_allclose(stored[key][:60], fresh[:60], atol=1e-9)


if __name__ == "__main__":
    CARTPOLE_RECORDING.write_text(json.dumps(list(record_cartpole()), separators=(",", ":")) + "\n")
    PENDULUM_RECORDING.write_text(json.dumps(record_pendulum(), separators=(",", ":")) + "\n")
