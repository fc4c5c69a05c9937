"""Converts an environment's state to JSON data and back. A run folder never holds a pickle."""

import base64
from collections import deque
from typing import Any

import numpy as np


class UnstorableType(Exception):
    """A value has a type that cannot be stored. The message is the type's name."""


def to_json(value: Any) -> Any:
    """A type that JSON lacks, and any dict, becomes an object of the form {kind: content}."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcSU":
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {kind: [value.dtype.str, list(value.shape), to_json(value.tobytes())]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, tuple | set):
        return {"tuple" if isinstance(value, tuple) else "set": [to_json(item) for item in value]}
    if isinstance(value, deque):
        return {"deque": [[to_json(item) for item in value], value.maxlen]}
    raise UnstorableType(type(value).__name__)


def from_json(data: Any) -> Any:
    if isinstance(data, list):
        return [from_json(item) for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    if kind == "bytes":
        return base64.b64decode(content)
    content = from_json(content)
    if kind in ("array", "scalar"):
        dtype, shape, buffer = content
        array = np.frombuffer(buffer, dtype).reshape(shape).copy()
        return array if kind == "array" else array[()]
    if kind == "deque":
        return deque(*content)
    return {"dict": dict, "tuple": tuple, "set": set}[kind](content)
