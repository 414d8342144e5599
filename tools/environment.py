"""The environment of the demo and the checks: cut off from the user's home, vCenter and clusters."""

from __future__ import annotations

import os
from pathlib import Path

from .checkout import COLLECTION, build_dir

# An Ansible setting can name an inventory, and so a real vCenter, just as VMWARE_HOST does.
FOREIGN_PREFIXES = (
    "ANSIBLE_",
    "ETCD_",
    "GPUOPS_LAB_",
    "HELM_",
    "K8S_AUTH_",
    "KUBE",
    "MOLECULE_",
    "PYTEST_",
    "PYTHONHOME",
    "VMWARE_",
    "XDG_",
)


def home() -> Path:
    return build_dir() / "home"


def packed_modules() -> Path:
    """What the playbooks of one run of the checks share. It is emptied before each, as the sources may have changed."""
    return build_dir() / "cache/packed-modules"


def rest_contracts() -> Path:
    return build_dir() / "rest-contracts"


def python() -> str:
    return str(build_dir() / "venv/bin/python")


def program_path() -> str:
    return os.pathsep.join(str(build_dir() / prefix / "bin") for prefix in ("venv", "programs"))


def isolated(copy: Path | None = None) -> dict[str, str]:
    """Return the variables for a command that uses the checkout, or else the given staged copy of it."""
    collections = str(copy.parents[len(COLLECTION.parts) - 1] if copy else build_dir() / "collections")
    env = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_PREFIXES)}
    unproxied = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1,localhost"]))
    return env | {
        "HOME": str(home()),
        "PATH": os.pathsep.join([program_path(), env.get("PATH", os.defpath)]),
        "VIRTUAL_ENV": str(build_dir() / "venv"),
        "PYTHONPATH": collections,
        "MYPYPATH": collections,
        # ansible-core sets off this warning of cryptography's at every start.
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
        "PIP_CACHE_DIR": str(build_dir() / "cache/pip"),
        "RUFF_CACHE_DIR": str(build_dir() / "cache/ruff"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(build_dir() / "cache/hypothesis"),
        "ANSIBLE_COLLECTIONS_PATH": collections,
        "ANSIBLE_CONFIG": str(home() / ".ansible.cfg"),
        "ANSIBLE_HOME": str(home() / ".ansible"),
        # Ansible finds these two through the password database, whatever HOME says.
        "ANSIBLE_REMOTE_TMP": str(home() / ".ansible/tmp"),
        "ANSIBLE_ASYNC_DIR": str(home() / ".ansible/async"),
        "ANSIBLE_INVENTORY": os.devnull,
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "GPUOPS_BROWSER": str(build_dir() / "browser"),
        "GPUOPS_HELM3": str(build_dir() / "helm3/bin/helm"),
        "GPUOPS_OLDEST_SDK": str(build_dir() / "oldest-sdk"),
        "GPUOPS_PEERS": str(build_dir() / "peers"),
        "no_proxy": unproxied,
        "NO_PROXY": unproxied,
    }


def for_checks(copy: Path | None = None) -> dict[str, str]:
    """Return those variables with what speeds up the thousands of short processes that the checks start."""
    env = isolated(copy)
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    startup = build_dir() / "collections" / COLLECTION / "tools/startup"
    return env | {
        "PYTHONPATH": os.pathsep.join([env["PYTHONPATH"], str(startup)]),
        "ANSIBLE_CONFIG": str(startup / "ansible.cfg"),
        "GPUOPS_PAYLOAD_CACHE": str(build_dir() / "cache/payloads"),
        "GPUOPS_PACKED_MODULES": str(packed_modules()),
        "GPUOPS_REST_CONTRACTS": str(rest_contracts()),
        # Helm and kustomize are short-lived, and the other cores are busy with other suites.
        "GOGC": "400",
        "GOMAXPROCS": "1",
        "NO_COLOR": "1",
    }
