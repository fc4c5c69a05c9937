"""Creates a conda environment with py-rattler, for machines that have no conda of their own."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


def list_under(heading: str, text: str) -> list[str]:
    """The items of one top-level list in environment.yml, without the nested list for pip."""
    block = re.split(r"^\w", text.split(f"{heading}:\n", 1)[1], flags=re.MULTILINE)[0]
    return re.findall(r"^  - (\S+)(?<!:)$", block, flags=re.MULTILINE)


async def create(spec: Path, prefix: Path) -> None:
    text = spec.read_text(encoding="utf-8")
    records = await solve(
        list_under("channels", text),
        list_under("dependencies", text),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=prefix, show_progress=False)
    if for_pip := re.findall(r"^      - (\S+)", text, flags=re.MULTILINE):
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *for_pip], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
