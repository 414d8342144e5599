"""vCenter's vSAN endpoint, which also serves Cloud Native Storage."""

from __future__ import annotations

from typing import Any

from ..._core.errors import Unsupported
from .sdk import support
from .soap import Soap

PATH = "/vsanHealth"
# With an older version, pyVmomi silently leaves the file service out of what it sends and reads.
OLDEST_VERSION = "vsan.version.version12"


def vsan_stub(soap: Soap) -> Any:
    version = soap.service_version("vsan")
    if version is None or not support.IsChildVersion(version, OLDEST_VERSION):
        raise Unsupported("vCenter offers no vSAN API of version 7.0 or later. Check its service vmware-vsan-health.")
    return soap.service_stub(PATH, version)
