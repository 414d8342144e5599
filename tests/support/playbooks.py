"""Runs a real ansible-playbook."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ("-e", f"@{ROOT / 'examples/site.yml'}", "-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}")


def playbook_command(playbook, folder, flags=(), variables=None, inventory=None):
    """`playbook` is the short name of one of ours, or a list of plays."""
    if not isinstance(playbook, str):
        (folder / "play.yml").write_text(yaml.safe_dump(playbook, sort_keys=False))
    command = ["ansible-playbook", f"gpuops.vsphere.{playbook}" if isinstance(playbook, str) else "play.yml", *flags]
    if inventory:
        (folder / "inventory.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
        command += ["-i", "inventory.yml"]
    return [*command, "-e", json.dumps(variables or {})]


def playbook_environment(env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("VMWARE_", "K8S_AUTH_"))}
    return {**inherited, "ANSIBLE_NOCOLOR": "1", **env}


def run_to_end(command, env, folder=None):
    """`stdout` holds standard error too."""
    return subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
        check=False,
    )


def run_playbook(playbook, folder, env, *flags, variables=None, inventory=None, succeeds=True, status=None):
    """The output, with every run of white space as one space, since Ansible wraps its lines."""
    command = playbook_command(playbook, folder, flags, variables, inventory)
    done = run_to_end(command, playbook_environment(env), folder)
    as_expected = (done.returncode == 0) == succeeds if status is None else done.returncode == status
    assert as_expected, done.stdout[-6000:]
    return " ".join(done.stdout.split())


def changed_tasks(output):
    return sum(map(int, re.findall(r" changed=(\d+) ", output.rpartition("PLAY RECAP")[2])))


def published(output):
    """What a playbook gave to set_stats, from a run with ANSIBLE_SHOW_CUSTOM_STATS."""
    return json.JSONDecoder().raw_decode(output.rpartition("CUSTOM STATS")[2].partition("RUN: ")[2])[0]["gpuops"]


def lasting_writes(lab):
    """The probe pods of gpu_validate come and go."""
    return lab.vcenter.writes + [request for request in lab.supervisor.writes if "/pods" not in request.path]
