"""Learns a scheduling problem with Dict observations and 200 masked actions.

The trained agent is compared with a greedy rule.

./run exec python examples/scheduling.py
"""

from typing import Any

import gymnasium
import muzero
import numpy as np
from gymnasium import spaces

JOBS = 20
MACHINES = 10
JOBS_PER_DAY = 14
MACHINES_PER_JOB = 3
Observation = dict[str, Any]


def workshop_hours() -> Any:
    """How long each job takes on each machine, and 0 where the machine cannot do it."""
    random = np.random.default_rng(0)
    hours = np.zeros((JOBS, MACHINES), np.float32)
    for row in hours:
        durations = random.integers(2, 10, MACHINES_PER_JOB)
        machines = random.choice(MACHINES, MACHINES_PER_JOB, replace=False)
        row[machines] = durations
    return hours


HOURS = workshop_hours()


class Workshop(gymnasium.Env[Observation, Any]):
    """The day's jobs are known, but arrive in random order. Each is assigned a machine on arrival.

    The action `job * MACHINES + machine` assigns a job. The return is minus the makespan, which
    is the hour at which the last machine finishes.
    """

    observation_space = spaces.Dict(
        {
            "arrived": spaces.Discrete(JOBS),
            "to_come": spaces.MultiBinary(JOBS),
            "busy_until": spaces.Box(0, np.inf, (MACHINES,)),
        }
    )
    action_space = spaces.Discrete(JOBS * MACHINES)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.queue = self.np_random.permutation(JOBS)[:JOBS_PER_DAY].tolist()
        self.busy_until = np.zeros(MACHINES, np.float32)
        return self._observe()

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        job, machine = divmod(action, MACHINES)
        makespan_before = self.busy_until.max()
        self.busy_until[machine] += HOURS[job, machine]
        self.queue.pop(0)
        observation, info = self._observe()
        return (
            observation,
            float(makespan_before - self.busy_until.max()),
            not self.queue,
            False,
            info,
        )

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        job = self.queue[0] if self.queue else 0
        to_come = np.zeros(JOBS, np.bool_)
        to_come[self.queue[1:]] = True
        allowed = np.zeros((JOBS, MACHINES), np.bool_)
        allowed[job] = HOURS[job] > 0
        observation = {"arrived": job, "to_come": to_come, "busy_until": self.busy_until.copy()}
        return observation, {"action_mask": allowed.ravel()}


def greedy(observation: Observation, action_mask: Any) -> int:
    """Puts the job wherever it would be finished first."""
    finish_times = (observation["busy_until"] + HOURS).ravel()
    return int(np.where(action_mask, finish_times, np.inf).argmin())


def mean_makespan(policy: Any, days: int = 1000) -> float:
    env = Workshop()
    total = 0.0
    for day in range(days):
        observation, info = env.reset(seed=day)
        while env.queue:
            observation, _, _, _, info = env.step(
                policy(observation, action_mask=info["action_mask"])
            )
        total += float(env.busy_until.max())
    return total / days


def main(env_steps: int = 200_000) -> tuple[float, float]:
    agent = muzero.train(env=Workshop, env_steps=env_steps)
    agent_hours, greedy_hours = mean_makespan(agent.act), mean_makespan(greedy)
    print(
        f"The day ends after {agent_hours:.2f} hours with the agent, and {greedy_hours:.2f} with the greedy rule"
    )
    return agent_hours, greedy_hours


if __name__ == "__main__":
    main()
