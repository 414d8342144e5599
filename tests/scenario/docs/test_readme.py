"""The README's playbook, run with the README's commands."""

from __future__ import annotations

import re
import shlex
import subprocess

from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT, blocks, yaml_blocks
from ansible_collections.gpuops.vsphere.tests.support.playbooks import playbook_environment

README = ROOT / "README.md"


def commands_with(word):
    lines = [line for block in blocks(README, "sh") for line in block.splitlines() if word in line]
    return [shlex.split(line, comments=True) for line in lines]


def test_the_first_playbook_and_the_way_onto_a_vcenter(make_lab, tmp_path):
    (playbook,) = yaml_blocks(README)
    (tmp_path / "gpus.yml").write_text(playbook)
    lab = make_lab(kubernetes=False)

    def run(command):
        env = playbook_environment(lab.env)
        done = subprocess.run(
            command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (export,), (plan,), (check, real) = map(commands_with, ("vsphere.export", "vsphere.site", "gpus.yml"))
    run(export)
    assert "VDI Cluster" in (tmp_path / "site.yml").read_text()
    assert " changed=0 " in run(plan)
    assert "changed:" in run(check)
    assert lab.vcenter.writes == []

    free = re.search(r"(\d+) free", run(real))

    hosts = [host for host in lab.vcenter.state.hosts if host.cluster.name == "GPU Cluster"]
    assert {host.default_graphics_type for host in hosts} == {"sharedDirect"}
    # An idle L4 holds two of that profile.
    assert int(free[1]) == 2 * sum(len(host.gpus) for host in hosts) > 0
