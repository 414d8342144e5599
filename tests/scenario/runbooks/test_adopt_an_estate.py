"""The runbook that exports an estate, audits it and tries a change on its copy."""

from __future__ import annotations

import os
import sys

from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT
from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

# The real target first sets up the environment in which the other tests are running.
MAKE_SIMULATE = f"""#!{sys.executable}
import os, shlex, sys
from ansible_collections.gpuops.vsphere.tools import lab

assert sys.argv[1:4] == ["-C", os.environ["CHECKOUT"], "simulate"], sys.argv
os.environ.update((word.split("=", 1) for word in sys.argv[4:]), GPUOPS_CALLED_IN=os.getcwd())
sys.exit(lab.simulate(shlex.split(os.environ["ARGS"])))
"""


def test_the_page_as_typed(make_lab, tmp_path, tmp_path_factory):
    make = tmp_path_factory.mktemp("bin") / "make"
    make.write_text(MAKE_SIMULATE)
    make.chmod(0o755)
    lab = make_lab()
    env = {**lab.env, "CHECKOUT": str(ROOT), "PATH": f"{make.parent}{os.pathsep}{os.environ['PATH']}"}
    reader = Reader(RUNBOOKS / "adopt-an-estate.md", tmp_path, env)

    reader.follow(until="5. Try a change on a copy")
    assert (lab.vcenter.writes, lab.supervisor.writes, lab.vcenter.open_sessions) == ([], [], 0)
    assert lab.vcenter.logins > 0
    assert [path.name for path in tmp_path.iterdir() if lab.env["VMWARE_PASSWORD"] in path.read_text()] == []

    # The shell still has the variables of the vCenter, which the simulation must ignore.
    lab.vcenter.clear_log()
    reader.follow()
    assert (lab.vcenter.requests, lab.vcenter.reboots) == ([], {})
