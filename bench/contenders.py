"""The programs that compare.py times. Each can be asked for its rate again and again."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "bench" / "peers"
PEERS_VENV = ROOT / ".cache" / "peers"
PEERS_PYTHON = PEERS_VENV / "bin" / "python"


def install_peers() -> None:
    wanted = (PEERS / "requirements.txt").read_text()
    installed = PEERS_VENV / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted:
        return
    subprocess.run([sys.executable, "-m", "venv", PEERS_VENV], check=True)
    pip = [str(PEERS_PYTHON), "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "-r", PEERS / "requirements.txt"], check=True)
    # Only its compiled tree is used, which needs none of its many dependencies.
    subprocess.run([*pip, "--no-deps", "LightZero==0.2.0"], check=True)
    installed.write_text(wanted)


def peers_environment() -> dict[str, str]:
    """Preloads the compiler's C++ library, as the system's is too old for torch.compile."""
    compiler = os.environ.get("CXX", "g++")
    library = subprocess.check_output([compiler, "-print-file-name=libstdc++.so.6"], text=True)
    return {**os.environ, "LD_PRELOAD": library.strip()}


@dataclass
class Ours:
    """A `muzero bench` command."""

    command: Sequence[object]
    batch: int

    def measure(self) -> float:
        words = [str(word) for word in (*self.command, "--batch", self.batch, "--json")]
        return float(json.loads(subprocess.check_output(words))["rate"])


class Peer:
    """A script in peers/. It waits between measurements, so that it compiles only once."""

    def __init__(self, name: str, arguments: Sequence[object], batch: int, patience: float) -> None:
        """Starts the script. `first_rate` is 0 if it gives no rate within `patience` seconds."""
        self.name, self.arguments, self.batch = name, arguments, batch
        script = PEERS / f"with_{name.lower()}.py"
        self._process = subprocess.Popen(
            [str(word) for word in (PEERS_PYTHON, script, *arguments, "--repeat")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=peers_environment(),
        )
        assert self._process.stdout
        answered, _, _ = select.select([self._process.stdout], [], [], patience)
        self.first_rate = self._read_rate() if answered else 0.0

    @property
    def label(self) -> str:
        return self.name + (", compiled" if "--compile" in self.arguments else "")

    def _read_rate(self) -> float:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            sys.exit(f"{self.name} failed on {self.arguments}")
        return float(json.loads(line)["rate"])

    def measure(self) -> float:
        print(file=self._process.stdin, flush=True)
        return self._read_rate()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
