"""Checks the arguments of the public functions, and turns settings into the engine's form."""

import json
import numbers
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from muzero._engine import InputError

MAX_THREADS = 4096


def whole_number(name: str, value: Any, low: float, high: float) -> int:
    """Checks that the value is whole and in range. A float such as 1e5 is accepted."""
    is_whole = isinstance(value, numbers.Real) and value % 1 == 0
    if not (is_whole and low <= int(value) <= high):
        raise InputError(
            f"{name} must be a whole number from {int(low):,} to {int(high):,}, and is {value!r}"
        )
    return int(value)


def check_seconds(time: Any) -> None:
    if time is not None and not (isinstance(time, numbers.Real) and float(time) > 0):
        raise InputError(f"time must be a positive number of seconds, and is {time!r}")


def check_device(device: Any) -> None:
    if not re.fullmatch(r"cpu|cuda(:\d\d?)?", str(device)):
        raise InputError(f'device must be "cpu", "cuda" or "cuda:N", and is {device!r}')


def toml_value(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        pairs = (f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",\n".join(map(toml_value, value)) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | os.PathLike):
        return json.dumps(os.fspath(value), ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    raise InputError(
        f"a setting cannot be {value!r}: only numbers, text, True, False, lists and dicts with text"
        " keys can be stored. An environment can get anything else through functools.partial"
    )


def assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Each setting as `key=value`."""
    if not isinstance(settings, Mapping):
        raise InputError(
            'settings must be a dict such as {"search.simulations": 32}, and is a'
            f" {type(settings).__name__}"
        )
    for key, value in settings.items():
        name = f"{prefix}{key}"
        is_one_value = name.startswith("env.args.") or (name == "env.args" and not value)
        if isinstance(value, Mapping) and not is_one_value:
            yield from assignments(value, f"{name}.")
        else:
            yield f"{name}={toml_value(value)}"
