#!/usr/bin/env python3
"""Fails if a folder includes one that comes later in the order of the CMake files, or if a
Linux-only call is made outside SYSTEM_FILE."""

import re
import sys
from pathlib import Path

SYSTEM_FILE = "src/core/system.cc"
LINUX_ONLY = re.compile(
    r'"/proc/|"/sys/|<linux/|__linux__|\bsched_[gs]etaffinity|\bprctl|\bgettid|\bepoll_|\bmemfd_'
)


def listed_folders(root: Path, parent: str) -> list[Path]:
    cmake = (root / parent / "CMakeLists.txt").read_text()
    return [
        root / parent / name for name in re.findall(r"^muzero_(?:folder|tool)\((\w+)", cmake, re.M)
    ]


def linux_only_calls(root: Path) -> list[str]:
    """Such calls belong in one file, so that a port to another system has one place to look."""
    sources = [
        path
        for folder in ("src", "tools", "cli", "modules", "python")
        for pattern in ("*.cc", "*.h", "*.py")
        for path in sorted((root / folder).rglob(pattern))
    ]
    return [
        f"{path.relative_to(root)} has '{call}', which only {SYSTEM_FILE} may have"
        for path in sources
        if path != root / SYSTEM_FILE
        for call in LINUX_ONLY.findall(path.read_text())
    ]


def faults(root: Path) -> list[str]:
    order = [
        root / "include/muzero",
        *listed_folders(root, "src"),
        *listed_folders(root, "tools"),
        root / "cli",
    ]
    found = linux_only_calls(root)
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
