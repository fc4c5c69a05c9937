#!/usr/bin/env python3
"""Prints docs/reference.md, from the package's own signatures and docstrings.

./run exec python scripts/python_reference.py > docs/reference.md
"""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import muzero

INTRODUCTION = """# Python reference

This page lists everything that the package offers, and is made from its docstrings by \
`scripts/python_reference.py`. [Python](python.md) shows how the parts are used together."""
EVERYDAY = ["train", "load", "evaluate", "Agent", "Session", "Evaluation", "SearchResult"]


def signature_block(name: str, function: Callable[..., Any]) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = textwrap.fill(f"{name}{inspect.Signature(parameters)}", 96, subsequent_indent="    ")
    return f"```\n{call}\n```"


def paragraphs(documented: object) -> Iterator[str]:
    """A docstring as Markdown. Its list of arguments or attributes becomes a table."""
    for paragraph in (inspect.getdoc(documented) or "").split("\n\n"):
        title, _, body = paragraph.partition(":\n")
        if title not in ("Args", "Attributes"):
            yield " ".join(paragraph.split())
            continue
        entries = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", body, re.MULTILINE)
        rows = [f"| `{name}` | {' '.join(text.split())} |" for name, text in entries]
        heading = "Argument" if title == "Args" else "Attribute"
        yield "\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])


def section(prefix: str, name: str, value: Any) -> Iterator[str]:
    yield f"## {prefix}.{name}"
    if not inspect.isclass(value):
        yield signature_block(name, value)
    yield from paragraphs(value)
    for member_name, member in vars(value).items() if inspect.isclass(value) else ():
        is_property = isinstance(member, property | functools.cached_property)
        if member_name.startswith("_") or not (is_property or inspect.isfunction(member)):
            continue
        yield f"### {name}.{member_name}"
        if not is_property:
            yield signature_block(member_name, member)
        yield from paragraphs(member)


def reference() -> str:
    others = [name for name in muzero.__all__ if name not in (*EVERYDAY, "maze", "__version__")]
    parts = [INTRODUCTION]
    for name in EVERYDAY + sorted(others, reverse=True):
        parts += section("muzero", name, getattr(muzero, name))
    for name, value in vars(muzero.maze).items():
        if not name.startswith("_") and getattr(value, "__module__", "") == "muzero.maze":
            parts += section("muzero.maze", name, value)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
