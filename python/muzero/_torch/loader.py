"""Imports the PyTorch back end when the engine first asks for it."""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

from muzero._engine import InputError


def is_installed() -> bool:
    return importlib.util.find_spec("torch") is not None


def load(module: str) -> ModuleType:
    if not is_installed():
        raise InputError(
            "a CUDA device, bfloat16 and the torch back end need PyTorch: "
            f"{sys.executable} -m pip install torch"
        )
    # Idle OpenMP threads would spin for long, and take cores from the actors.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    return importlib.import_module(f"muzero._torch.{module}")
