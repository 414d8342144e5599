"""Takes a snapshot of a lab, and starts another lab from one."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path

from ansible_collections.gpuops.vsphere.tests.lab.estate.document import read_snapshot
from ansible_collections.gpuops.vsphere.tests.lab.estate.state import copy_of
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

VERSION_1 = Path(__file__).with_name("snapshot_version_1.json")


def write_snapshot(connection, path, anonymize=False):
    """`connection` has the options of a module."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(succeeds("gpu_export", dest=folder, anonymize=anonymize, **connection)["snapshot"], path)
    return path


def state_from(path):
    return copy_of(read_snapshot(path))


def version_1():
    return json.loads(VERSION_1.read_text(encoding="utf-8"))


def answers(vcenter):
    """What the modules that judge hosts say of a lab."""
    asked = {
        "gpu_info": {"driver_packages": True},
        "dpp_capacity": {"per_host": True, "gpus": True},
        "host_evacuation_info": {},
    }
    found = {module: succeeds(module, **vcenter.connection, **options) for module, options in asked.items()}
    return {module: {key: result[key] for key in result if key != "invocation"} for module, result in found.items()}
