#!/usr/bin/env python3
"""check_system_compiler.py BUILD: parses the product with the compiler that pip would use.

The environment's compiler is newer than most systems' own, and its standard headers include more of
each other. So code that builds here can still fail to install. A system with no compiler is skipped.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def errors_in(compiler: str, unit: dict[str, str]) -> str:
    words = shlex.split(unit["command"])
    flags = words[1 : words.index("-o")]
    libraries = ["-isystem", f"{os.environ['CONDA_PREFIX']}/include"]
    command = [compiler, *flags, *libraries, "-fsyntax-only", "-w", unit["file"]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else f"{unit['file']}:\n{done.stderr}"


def main() -> None:
    compiler = shutil.which("c++", path=os.defpath)
    if compiler is None:
        print("The system has no compiler of its own to try.")
        return
    build = Path(sys.argv[1])
    units = json.loads((build / "compile_commands.json").read_bytes())
    product = [unit for unit in units if " -o tests/" not in unit["command"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = "".join(pool.map(lambda unit: errors_in(compiler, unit), product))
    if errors:
        raise SystemExit(f"{compiler} cannot compile muzero:\n{errors}")


if __name__ == "__main__":
    main()
