"""Creates or updates a conda environment with py-rattler, for machines that have no conda."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from rattler import PrefixRecord, VirtualPackage, install, solve

TOP_LEVEL_ITEM = re.compile(r"^  - (\S+)(?<!:)$", flags=re.MULTILINE)


def list_under(heading: str, text: str) -> list[str]:
    """The items of one top-level list in environment.yml, without the nested list for pip."""
    block = re.split(r"^\w", text.split(f"{heading}:\n", 1)[1], flags=re.MULTILINE)[0]
    return re.findall(TOP_LEVEL_ITEM, block)


def package_name(spec: str) -> str:
    """The package's name in a spec such as `channel::name>=1.2`."""
    return re.split(r"[^\w.-]", spec.split("::")[-1])[0]


def user_packages(installed: list[PrefixRecord], listed_by_us: set[str]) -> list[str]:
    """The packages that the user installed.

    They were never in our environment file, and were requested by name or have no dependents.
    """
    depended_on = {package_name(spec) for record in installed for spec in record.depends}
    return [
        name
        for record in installed
        if (name := record.name.normalized) not in listed_by_us
        and (record.requested_spec or record.requested_specs or name not in depended_on)
    ]


async def create(spec: Path, prefix: Path) -> None:
    text = spec.read_text(encoding="utf-8")
    earlier_files = [path.read_text(encoding="utf-8") for path in prefix.glob("muzero*.yml")]
    listed_by_us = {
        package_name(entry)
        for old_text in earlier_files
        for entry in re.findall(TOP_LEVEL_ITEM, old_text)
    }
    installed = [PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    # `install` removes whatever the solution lacks, so the user's packages must be part of it.
    records = await solve(
        list_under("channels", text),
        list_under("dependencies", text) + user_packages(installed, listed_by_us),
        locked_packages=installed,
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=prefix, show_progress=False)
    if pip_packages := re.findall(r"^      - (\S+)", text, flags=re.MULTILINE):
        subprocess.run(
            [prefix / "bin/python", "-m", "pip", "install", "-q", *pip_packages], check=True
        )


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
