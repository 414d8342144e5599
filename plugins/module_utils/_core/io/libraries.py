"""The error for a Python library that is not installed."""

from __future__ import annotations

import sys

from ..errors import MissingLibrary


def missing_library(package: str) -> MissingLibrary:
    return MissingLibrary(
        f"The Python library {package} is not installed for {sys.executable}. "
        f"Install the collection's requirements.txt there, or run: {sys.executable} -m pip install {package}"
    )
