"""`make demo` and `make lab`."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Sequence

from . import environment, process
from .checkout import PACKAGE, ROOT
from .install import has_kubernetes
from .results import duration

SITE = ("ansible-playbook", "gpuops.vsphere.site", "-e", "@examples/site.yml", "-e", "@tests/lab/demo-vars.yml")
REPORTS = ("-e", "gpu_report_dest=reports")
VSPHERE_HALF: dict[str, list[str]] = {"gpu_namespace_namespaces": [], "tkg_gpu_cluster_clusters": []}
READABLE_OUTPUT = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false"}


def lab_command(*args: str) -> list[str]:
    return [environment.python(), "-m", f"{PACKAGE}.tests.lab", *args]


def _platform_flags() -> list[str]:
    return [] if has_kubernetes() else ["--no-kubernetes"]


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
    print("# Paste these lines and the lab's into another shell. Ctrl-C here stops the lab.")
    print(f'export PATH={shlex.quote(environment.program_path())}:"$PATH"')
    print(f"export ANSIBLE_COLLECTIONS_PATH={shlex.quote(env['ANSIBLE_COLLECTIONS_PATH'])}")
    return process.run(lab_command("serve", *_platform_flags(), *args), ROOT, env)
