"""`muzero sweep`, which searches for good settings. The command's flags are read in C++."""

import importlib.util
import json

from muzero._engine import InputError


def run(request: str) -> str:
    """Takes and returns JSON."""
    if importlib.util.find_spec("optuna") is None:
        raise InputError('sweep needs Optuna: pip install "muzero[sweep]"')
    from muzero._sweep.scheduler import Sweep
    from muzero._sweep.state import Request

    return json.dumps(Sweep(Request(**json.loads(request))).run())
