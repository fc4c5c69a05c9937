"""An environment's state as JSON, because a run folder never holds a pickle."""

import base64
import json
from typing import Any

import numpy as np

from muzero._engine import EnvironmentFault


def dumps(state: Any) -> str:
    return json.dumps(_tagged(state))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_untagged)


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcSU":
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {kind: [value.dtype.str, value.shape, _tagged(value.tobytes())]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        return {"dict": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    if isinstance(value, tuple | set):
        return {"tuple" if isinstance(value, tuple) else "set": [_tagged(item) for item in value]}
    raise EnvironmentFault(
        f"get_state() returned a {type(value).__name__}: it may use numbers, text, bytes, NumPy"
        " arrays, lists, tuples, sets and dicts"
    )


def _untagged(tagged: dict[str, Any]) -> Any:
    [(kind, content)] = tagged.items()
    if kind in ("array", "scalar"):
        dtype, shape, data = content
        array = np.frombuffer(data, dtype).reshape(shape).copy()
        return array if kind == "array" else array[()]
    if kind == "bytes":
        return base64.b64decode(content)
    return {"dict": dict, "tuple": tuple, "set": set}[kind](content)
