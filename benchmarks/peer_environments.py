"""One virtual environment for each peer library, cached in .bench/."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

CACHE_DIRECTORY = Path(__file__).resolve().parents[1] / ".bench"
UV_PATH = Path(sys.executable).with_name("uv")


class Peer(NamedTuple):
    version: str
    python_request: str = sys.executable
    extra_packages: tuple[str, ...] = ()


PEERS = {
    # Aequitas needs pandas 2, which has no build for 3.15. uv finds or downloads the interpreter.
    "aequitas": Peer("1.1.0", python_request=">=3.13,<3.15"),
    "aedt-audit": Peer("0.3.0"),
    "fairlearn": Peer("0.16.0"),
    "pyfixest": Peer("0.60.0", python_request=">=3.13,<3.15", extra_packages=("pyarrow",)),
    "oxonfair": Peer("0.3", extra_packages=("lightgbm", "pandas", "pyarrow", "scikit-learn")),
}


@cache
def install_peer(name):
    """Install the peer `name` if necessary, and return its environment's bin directory."""
    peer = PEERS[name]
    environment = CACHE_DIRECTORY / name
    create_options = [
        "--quiet",
        "--allow-existing",
        "--no-project",
        "--python",
        peer.python_request,
    ]
    subprocess.run([UV_PATH, "venv", *create_options, environment], check=True)
    install_options = ["--quiet", "--compile-bytecode", "--python", environment]
    requirements = [f"{name}=={peer.version}", *peer.extra_packages]
    subprocess.run([UV_PATH, "pip", "install", *install_options, *requirements], check=True)
    return environment / "bin"
