"""fetch_libraries.py PROCESSOR PREFIX PACKAGE…: fetches C++ libraries from conda-forge for a build.

Each shared library gets a name of its own, such as libmuzero_crypto.so.3, and is installed beside
the engine. Under its usual name, it would take the place of the system's copy for every package
that Python imports later.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from rattler import MatchSpec, PrefixRecord, VirtualPackage, install, solve

# These are not fetched, since the build must use the runtime libraries of the system's compiler.
RUNTIMES = {"libgcc", "libgcc-ng", "libstdcxx", "libstdcxx-ng", "libgomp", "_openmp_mutex"}
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


async def fetch(platform: str, prefix: Path, packages: list[str]) -> None:
    system = VirtualPackage.detect()
    records = await solve(
        ["conda-forge"], packages, platforms=[platform, "noarch"], virtual_packages=system
    )
    # On Arm, Highway calls a function that libgcc has only from GCC 13 on.
    left_out = RUNTIMES - {"libgcc"} if platform == "linux-aarch64" else RUNTIMES
    wanted = [record for record in records if record.name.normalized not in left_out]
    await install(wanted, target_prefix=prefix, show_progress=False)


def installed_records(prefix: Path) -> list[PrefixRecord]:
    return [PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]


def gather_licenses(prefix: Path) -> None:
    for record in installed_records(prefix):
        licenses = Path(record.extracted_package_dir) / "info/licenses"
        if licenses.exists():
            shutil.copytree(licenses, prefix / "licenses" / record.name.normalized)


def strip_dependencies(prefix: Path, packages: list[str]) -> None:
    """Removes all of the packages' dependencies except for their renamed libraries.

    Their other files would hide the copies that are installed on the system.
    """
    for record in installed_records(prefix):
        if not any(MatchSpec(package).matches(record) for package in packages):
            for file in record.files:
                (prefix / file).unlink()


def patchelf(*arguments: str | Path) -> str:
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    program = shutil.which("patchelf", path=folders) or "patchelf"
    return subprocess.check_output([program, *arguments], text=True).strip()


def rename_libraries(folder: Path) -> None:
    libraries = {
        path: patchelf("--print-soname", path)
        for path in folder.glob("lib*.so.*")
        if not path.is_symlink()
    }
    new_names = {name: "libmuzero_" + name.removeprefix("lib") for name in libraries.values()}
    replacements = [word for pair in new_names.items() for word in ("--replace-needed", *pair)]
    for path, name in libraries.items():
        # A copy, since the file is a hard link into the package cache.
        renamed = Path(shutil.copy(path, folder / new_names[name]))
        patchelf("--set-soname", renamed.name, renamed)
        patchelf(*replacements, renamed)
        path.unlink()
        path.symlink_to(renamed.name)


def main(processor: str, prefix: Path, packages: list[str]) -> None:
    if sys.platform != "linux" or processor not in PLATFORMS:
        sys.exit(f"Libraries are fetched only for Linux on {' and '.join(PLATFORMS)}.")
    done = prefix / "fetched.txt"
    if done.exists() and done.read_text().split() == packages:
        return
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(fetch(PLATFORMS[processor], prefix, packages))
    except Exception as error:  # py-rattler's errors have no base of their own
        sys.exit(f"Could not fetch the libraries from conda-forge: {error}")
    gather_licenses(prefix)
    rename_libraries(prefix / "lib")
    strip_dependencies(prefix, packages)
    done.write_text("\n".join(packages))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
