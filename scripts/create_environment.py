"""Creates or updates a conda environment with py-rattler, for machines that have no conda."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from rattler import PrefixRecord, VirtualPackage, install, solve

ENTRY = re.compile(r"^  - (\S+)(?<!:)$", flags=re.MULTILINE)


def list_under(heading: str, text: str) -> list[str]:
    """The items of one top-level list in environment.yml, without the nested list for pip."""
    block = re.split(r"^\w", text.split(f"{heading}:\n", 1)[1], flags=re.MULTILINE)[0]
    return re.findall(ENTRY, block)


def name_of(spec: str) -> str:
    return re.split(r"[^\w.-]", spec.split("::")[-1])[0]


def users_packages(installed: list[PrefixRecord], ours: set[str]) -> list[str]:
    """What was asked for by name or is needed by nothing else, and was never in our file."""
    needed = {name_of(spec) for record in installed for spec in record.depends}
    return [
        name
        for record in installed
        if (name := record.name.normalized) not in ours
        and (record.requested_spec or record.requested_specs or name not in needed)
    ]


async def create(spec: Path, prefix: Path) -> None:
    text = spec.read_text(encoding="utf-8")
    earlier = [path.read_text(encoding="utf-8") for path in prefix.glob("muzero*.yml")]
    ours = {name_of(entry) for each in earlier for entry in re.findall(ENTRY, each)}
    installed = [PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    # `install` removes whatever the solution lacks, so the user's packages must be part of it.
    records = await solve(
        list_under("channels", text),
        list_under("dependencies", text) + users_packages(installed, ours),
        locked_packages=installed,
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=prefix, show_progress=False)
    if for_pip := re.findall(r"^      - (\S+)", text, flags=re.MULTILINE):
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *for_pip], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
