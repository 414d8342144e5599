"""Does the job of get-pip.py for ansible-test: installs the pip that it asks for into an empty venv."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    wanted = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
    # HOME is .build/home here.
    pip = [str(Path.home().parent / "venv/bin/python"), "-m", "pip", "--python", sys.executable]
    sys.exit(subprocess.call([*pip, "install", *wanted]))
