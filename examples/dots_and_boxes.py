"""A custom two-player board game: Dots and Boxes on a grid of two by two boxes.

./run exec python examples/dots_and_boxes.py
./run train --env py:examples/dots_and_boxes.py:DotsAndBoxes
./run play runs/DotsAndBoxes --env py:examples/dots_and_boxes.py:DotsAndBoxes
"""

from typing import Any

import muzero
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

# Lines 0 to 5 are horizontal, row by row, and lines 6 to 11 are vertical.
LINES = 12
# The four lines around each box.
BOXES = np.array([[0, 2, 6, 7], [1, 3, 7, 8], [2, 4, 9, 10], [3, 5, 10, 11]])


class DotsAndBoxes(AECEnv):
    """Players draw lines in turn. Whoever closes a box wins it, and moves again."""

    def __init__(self) -> None:
        super().__init__()
        self.possible_agents = ["first", "second"]
        self.metadata = {"render_modes": ["ansi"]}

    def observation_space(self, agent: str) -> spaces.MultiBinary:
        return spaces.MultiBinary(LINES)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return spaces.Discrete(LINES)

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self.agents = list(self.possible_agents)
        self.agent_selection = "first"
        self.drawn = np.zeros(LINES, np.bool_)
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> Any:
        return self.drawn.copy()

    def action_masks(self) -> Any:
        return ~self.drawn

    def step(self, action: int) -> None:
        closed_before = self.drawn[BOXES].all(1).sum()
        self.drawn[action] = True
        closed = int(self.drawn[BOXES].all(1).sum() - closed_before)
        mover = self.agent_selection
        other = "second" if mover == "first" else "first"
        self.rewards = {mover: closed, other: -closed}
        self.terminations = dict.fromkeys(self.agents, bool(self.drawn.all()))
        self.agent_selection = mover if closed else other

    def render(self) -> str:
        """Draws the board for `muzero play`. A line that is still free shows its number."""
        labels = [self._label(line) for line in range(LINES)]
        across = [" +" + "+".join(labels[first : first + 2]) + "+" for first in (0, 2, 4)]
        down = ["   ".join(labels[first : first + 3]) for first in (6, 9)]
        return "\n".join([across[0], down[0], across[1], down[1], across[2]])

    def _label(self, line: int) -> str:
        is_horizontal = line < 6
        if self.drawn[line]:
            return "----" if is_horizontal else " |"
        return f"{line:^4}" if is_horizontal else f"{line:2}"

    # With these, a search copies the game quickly, and a resumed run continues exactly.
    def get_state(self) -> Any:
        return self.drawn, self.agent_selection

    def set_state(self, state: Any) -> None:
        self.drawn, self.agent_selection = state


def main(env_steps: int = 30_000) -> muzero.Evaluation:
    agent = muzero.train(env=DotsAndBoxes, settings={"train.env_steps": env_steps})
    result = muzero.evaluate(agent, DotsAndBoxes, episodes=200, opponent="random")
    print(f"Against random play: {result.wins} wins, {result.draws} draws, {result.losses} losses")
    return result


if __name__ == "__main__":
    main()
