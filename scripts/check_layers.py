#!/usr/bin/env python3
"""Fails if a folder includes one that comes later in the order of the CMake files."""

import re
import sys
from pathlib import Path


def listed_folders(root: Path, parent: str) -> list[Path]:
    cmake = (root / parent / "CMakeLists.txt").read_text()
    return [
        root / parent / name for name in re.findall(r"^muzero_(?:folder|tool)\((\w+)", cmake, re.M)
    ]


def faults(root: Path) -> list[str]:
    order = [
        root / "include/muzero",
        *listed_folders(root, "src"),
        *listed_folders(root, "tools"),
        root / "cli",
    ]
    found = []
    for place, folder in enumerate(order):
        allowed = [earlier.name for earlier in order[: place + 1]]
        for path in sorted([*folder.rglob("*.h"), *folder.rglob("*.cc")]):
            for included in re.findall(r'^\s*#\s*include "([^"/]+)/', path.read_text(), re.M):
                if included not in allowed:
                    found.append(f"{path.relative_to(root)} may not include {included}/")
    for folder in sorted([*root.glob("src/*/"), *root.glob("tools/*/")]):
        if folder not in order:
            found.append(
                f"{folder.relative_to(root)} is not in {folder.parent.name}/CMakeLists.txt"
            )
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or None)
