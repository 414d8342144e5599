"""`make demo`, `make lab` and `make simulate`."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import environment, process
from .checkout import PACKAGE, ROOT, ToolError
from .install import has_kubernetes
from .results import duration

SITE = ("ansible-playbook", "gpuops.vsphere.site", "-e", "@examples/site.yml", "-e", "@tests/lab/demo-vars.yml")
REPORTS = ("-e", "gpu_report_dest=reports")
VSPHERE_HALF: dict[str, list[str]] = {"gpu_namespace_namespaces": [], "tkg_gpu_cluster_clusters": []}
READABLE_OUTPUT = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false"}
SNAPSHOT_READER = ROOT / "tests/lab/estate/document.py"
USAGE = 'as in: make simulate SNAPSHOT=estate/snapshot.json ARGS="gpuops.vsphere.site -e @estate/site.yml"'
# They say how Ansible prints and where the user's own content is, and name no server.
USERS_SETTINGS = (
    *("ANSIBLE_VAULT_PASSWORD_FILE", "ANSIBLE_VAULT_IDENTITY_LIST", "ANSIBLE_ROLES_PATH"),
    *("ANSIBLE_STDOUT_CALLBACK", "ANSIBLE_FORCE_COLOR", "ANSIBLE_NOCOLOR", *READABLE_OUTPUT),
)


def lab_command(*args: str) -> list[str]:
    return [environment.python(), "-m", f"{PACKAGE}.tests.lab", *args]


def _platform_flags() -> list[str]:
    return [] if has_kubernetes() else ["--no-kubernetes"]


def users_folder(args: Sequence[str] = ()) -> Path:
    """Where make was called. With `make -C`, that is not the checkout, unless only the checkout has the files."""
    named = [
        os.environ.get("SNAPSHOT", ""),
        *(word.partition("@")[2] for word in args if word.startswith(("@", "-e@"))),
    ]
    called_in = Path(os.environ.get("GPUOPS_CALLED_IN") or ROOT)
    complete = (folder for folder in (called_in, ROOT) if all((folder / name).exists() for name in named))
    return next(complete, called_in)


def _snapshot(args: Sequence[str]) -> Path | None:
    given = os.environ.get("SNAPSHOT", "").strip()
    return users_folder(args) / os.path.expanduser(given) if given else None


def _snapshot_flags(args: Sequence[str]) -> list[str]:
    snapshot, clusters = _snapshot(args), os.environ.get("CLUSTERS", "").strip()
    return [f"--snapshot={snapshot}", *([f"--clusters={clusters}"] if clusters else [])] if snapshot else []


def check_snapshot(target: str, args: Sequence[str]) -> None:
    """Before the set-up, which can take minutes."""
    snapshot = _snapshot(args)
    if target == "simulate" and not (snapshot and args):
        raise ToolError(f"Name the snapshot, and the arguments of ansible-playbook, {USAGE}")
    if snapshot:
        command = [sys.executable, "-I", str(SNAPSHOT_READER), str(snapshot)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            raise ToolError(done.stderr.strip())


def simulate(args: Sequence[str]) -> int:
    env = environment.isolated() | READABLE_OUTPUT
    # HOME is not the user's from here on.
    env |= {name: os.path.expanduser(os.environ[name]) for name in USERS_SETTINGS if name in os.environ}
    theirs = os.environ.get("ANSIBLE_COLLECTIONS_PATH") or os.path.expanduser("~/.ansible/collections")
    env["ANSIBLE_COLLECTIONS_PATH"] += os.pathsep + theirs
    command = lab_command("simulate", *_platform_flags(), *_snapshot_flags(args), "--", *args)
    return process.run(command, users_folder(args), env)


def demo(args: Sequence[str]) -> int:
    scope = [] if has_kubernetes() else ["-e", json.dumps(VSPHERE_HALF)]
    started = time.monotonic()
    command = lab_command("run", *_platform_flags(), "--", *SITE, *REPORTS, *scope, *args)
    status = process.run(command, ROOT, environment.isolated() | READABLE_OUTPUT)
    if scope:
        print("This platform has no kube-apiserver, so the demo was limited to its vSphere half.")
    print(f"The demo {'failed after' if status else 'took'} {duration(time.monotonic() - started)}.")
    return status


def serve(args: Sequence[str]) -> int:
    env = environment.isolated()
    print("# When the lab is running, paste all the export lines below into another shell.")
    print(f'export PATH={shlex.quote(environment.program_path())}:"$PATH"')
    print(f"export ANSIBLE_COLLECTIONS_PATH={shlex.quote(env['ANSIBLE_COLLECTIONS_PATH'])}")
    for name, value in {**READABLE_OUTPUT, "PYTHONWARNINGS": env["PYTHONWARNINGS"]}.items():
        print(f"export {name}={shlex.quote(value)}")
    return process.run(lab_command("serve", *_platform_flags(), *_snapshot_flags(()), *args), ROOT, env)
