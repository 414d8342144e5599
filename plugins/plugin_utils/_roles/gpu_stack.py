"""What the modules of one cluster's GPU stack take over from each other."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._core.documents import dig
from ...module_utils._core.text import FALSE_WORDS, TRUE_WORDS
from .common import Options, given, mapping


def network_options(declared: object, operator: Mapping[str, Any], where: str) -> Options:
    """Both charts come from one place, and so do their images. allow_driver_restart is never shared."""
    word = str(declared).strip().lower()
    if word in FALSE_WORDS:
        return {}
    own = {"rdma": True} if word in TRUE_WORDS else mapping(declared, where)
    shared = ["proxy", *([] if own.get("chart") else ["chart_repository"])]
    # Without a registry, the login is that of the guest driver's image alone.
    if operator.get("registry") and "registry" not in own:
        shared += ["registry", "registry_username", "registry_password"]
    return {**given({key: operator.get(key) or None for key in shared}), **own} if own else {}


def validation_options(validation: Mapping[str, Any], installed: Mapping[str, Any]) -> Options:
    """Nothing should be running on a new installation, so there a node that cannot be tested is a failure."""
    strictness = {"busy_nodes": "fail"} if installed.get("first_install") else {}
    return {**strictness, **given({"registry": dig(installed, "operator", "registry")}), **validation}
