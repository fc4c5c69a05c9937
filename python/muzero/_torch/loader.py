"""Imports the PyTorch back end when it is first asked for."""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

# Idle OpenMP threads would spin for long, and take cores from the actors.
SHORT_SPINS = {"KMP_BLOCKTIME": "1", "GOMP_SPINCOUNT": "20000"}


def is_installed() -> bool:
    return importlib.util.find_spec("torch") is not None


def import_torch() -> None:
    """Sets the variables only while OpenMP starts, so that child processes do not inherit them."""
    added = {name: value for name, value in SHORT_SPINS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        importlib.import_module("torch").get_num_threads()
    finally:
        for name in added:
            os.environ.pop(name, None)


def load(module: str) -> ModuleType:
    if "torch" not in sys.modules:
        import_torch()
    return importlib.import_module(f"muzero._torch.{module}")
