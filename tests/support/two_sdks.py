"""A pytest plugin for when the oldest pyvmomi is first on PYTHONPATH: only the collection keeps it.

The lab gets the new one, since it serves types that the old one does not know. Child processes see only the old one.
"""

from __future__ import annotations

import importlib
import os
import sys
from types import SimpleNamespace

from ansible_collections.gpuops.vsphere.plugins.module_utils._vsphere import sdk


def pytest_load_initial_conftests():
    oldest = importlib.import_module("pyVmomi")
    sdk.importlib = SimpleNamespace(import_module=lambda name: importlib.import_module(name) and oldest)
    sys.path.remove(os.environ["GPUOPS_OLDEST_SDK"])
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyVmomi"]:
        del sys.modules[name]
