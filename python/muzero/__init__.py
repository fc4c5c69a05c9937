"""MuZero that learns in seconds, on your own Gymnasium or PettingZoo environment."""

from muzero import maze
from muzero._agent import Agent, Session, load
from muzero._engine import EnvironmentFault, Error, InputError
from muzero._engine import version as __version__
from muzero._evaluation import Evaluation, evaluate
from muzero._sampler import truncated_normal
from muzero._search import SearchResult, StepOutput, search
from muzero._training import train

__all__ = [
    "Agent",
    "EnvironmentFault",
    "Error",
    "Evaluation",
    "InputError",
    "SearchResult",
    "Session",
    "StepOutput",
    "__version__",
    "evaluate",
    "load",
    "maze",
    "search",
    "train",
    "truncated_normal",
]
