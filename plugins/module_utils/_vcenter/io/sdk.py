"""pyVmomi, imported on first use: modules that speak only REST neither need it nor wait for it."""

from __future__ import annotations

import importlib
from typing import Any

from ..._core.io.libraries import missing_library


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        try:
            package = importlib.import_module("pyVmomi")
        except ImportError:
            raise missing_library("pyvmomi") from None
        return getattr(getattr(package, self._name), attribute)


vim: Any = _Lazy("vim")
vmodl: Any = _Lazy("vmodl")
pbm: Any = _Lazy("pbm")
soap_adapter: Any = _Lazy("SoapAdapter")
support: Any = _Lazy("VmomiSupport")


def moid(reference: Any) -> str:
    return str(reference._moId)


def optional_text(value: Any) -> str | None:
    return str(value) if value else None
