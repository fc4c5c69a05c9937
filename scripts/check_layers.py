#!/usr/bin/env python3
"""Fails if a folder of src/ includes one that src/CMakeLists.txt lists after it."""

import re
import sys
from pathlib import Path


def faults(root: Path) -> list[str]:
    listed = re.findall(r"^muzero_folder\((\w+)", (root / "src/CMakeLists.txt").read_text(), re.M)
    order = ["muzero", *listed, "cli"]
    found = []
    for folder in [root / "include/muzero", *sorted((root / "src").glob("*/"))]:
        if folder.name not in order:
            found.append(f"src/{folder.name} is not in src/CMakeLists.txt")
            continue
        allowed = order[: order.index(folder.name) + 1]
        for path in sorted([*folder.rglob("*.h"), *folder.rglob("*.cc")]):
            for included in re.findall(r'^\s*#\s*include "([^"/]+)/', path.read_text(), re.M):
                if included not in allowed:
                    found.append(f"{path.relative_to(root)} may not include {included}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or None)
