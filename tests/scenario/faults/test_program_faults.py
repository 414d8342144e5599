"""Each call of the programs that a module runs fails in turn. tests/support/faults.py has the rules."""

from __future__ import annotations

import copy
import os
import shlex
from contextlib import ExitStack, closing

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.tanzu import ManagementCluster
from ansible_collections.gpuops.vsphere.tests.support import faults
from ansible_collections.gpuops.vsphere.tests.support.in_process import clock
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.program_rig import Unreliable
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS, with_workers

__all__ = ["clock"]

TANZU_SAYS = {
    **dict.fromkeys((faults.RESET, faults.LOST), "read tcp 192.0.2.1:6443: connection reset by peer"),
    **dict.fromkeys((faults.BUSY, faults.OUTAGE), "the server is currently unable to handle the request"),
    faults.EXPIRED: "the server has asked for the client to provide credentials",
    faults.DENIED: 'clusters.cluster.x-k8s.io is forbidden: User "someone" cannot do so',
}
TANZU_RUNS = {
    "create": ([], AWS),
    "scale": ([AWS], with_workers(AWS, replicas=2)),
    "delete": ([AWS], {"name": "gpu", "platform": "aws", "management_cluster": "aws-management", "state": "absent"}),
}


class TanzuRig:
    def __init__(self, first, options, cluster, program):
        self.first, self.options, self.cluster, self.program = first, options, cluster, program
        self.stack = ExitStack()
        self.close = self.stack.close

    def reset(self):
        self.close()
        self.tanzu = self.stack.enter_context(ManagementCluster("aws", lent=[self.cluster]))
        self.program.wrap(f"{self.tanzu.bin}/tanzu")
        for options in self.first:
            succeeds("tkg_standalone_cluster", **options)
        self.program.wrap(f"{self.tanzu.bin}/tanzu")
        self.tanzu.clear_log()

    def run(self):
        return run_module("tkg_standalone_cluster", **self.options)

    def sent(self):
        # Only the user can log the CLI in again.
        codes = {**faults.OVERCOME, faults.EXPIRED: "authentication"}
        return faults.numbered(("tanzu", call.command.is_write, call.command.verb, codes) for call in self.tanzu.calls)

    def inject(self, point, fault):
        times = 1 + faults.OUTAGE_REQUESTS * (fault == faults.OUTAGE)
        self.program.fail(point.nth, TANZU_SAYS[fault], times, lands=fault == faults.LOST)

    def recover(self):
        return self.program.recover() + self.tanzu.errors

    def state(self):
        staying = [workload for workload in self.tanzu.workloads.values() if not workload.deleting]
        return {workload.name: copy.deepcopy(workload.topology) for workload in staying}


@pytest.mark.parametrize("run", TANZU_RUNS)
def test_a_fault_at_any_call_of_tanzu(run, plain_cluster, tmp_path, monkeypatch, clock):
    program = Unreliable(tmp_path / "bin", "tanzu")
    monkeypatch.setenv("PATH", str(program.folder), prepend=os.pathsep)
    with closing(TanzuRig(*TANZU_RUNS[run], plain_cluster, program)) as rig:
        faults.sweep(rig, 4)


def test_a_new_cluster_is_a_change_even_if_the_look_after_it_fails(plain_cluster, tmp_path, monkeypatch, clock):
    program = Unreliable(tmp_path / "bin", "tanzu")
    monkeypatch.setenv("PATH", str(program.folder), prepend=os.pathsep)
    with closing(TanzuRig(*TANZU_RUNS["create"], plain_cluster, program)) as rig:
        rig.reset()
        changes = rig.run()["changes"]
        points = list(rig.sent())
        after_it = next(later for point, later in zip(points, points[1:]) if point.write)
        rig.reset()
        rig.inject(after_it, faults.DENIED)
        result = rig.run()
        assert (result["changed"], result["changes"], list(rig.state())) == (True, changes, ["gpu"])


class ApplianceRig:
    """`loaded` is the file as vpxd last read it."""

    def __init__(self, folder):
        self.path, self.loaded = folder / "vpxd.cfg", folder / "loaded"
        self.program = Unreliable(folder / "bin", "service")

    def reset(self):
        self.path.write_text("<config><vpxd><enableDebugBrowse>false</enableDebugBrowse></vpxd></config>")
        self.loaded.unlink(missing_ok=True)
        self.program.wrap("env")

    def run(self):
        restart = shlex.join(map(str, [self.program.path, "cp", self.path, self.loaded]))
        commands = {"restart_command": restart, "status_command": shlex.join([str(self.program.path), "true"])}
        return run_module("vcenter_mob_config", enabled=True, allow_restart=True, path=self.path, **commands)

    def sent(self):
        steps = [(False, "precondition"), (True, "task_failed"), (False, None)]
        assert len(self.program.calls) == len(steps)
        failing = (faults.RESET, faults.LOST)
        return faults.numbered(("service", write, None, dict.fromkeys(failing, code)) for write, code in steps)

    def inject(self, point, fault):
        self.program.fail(point.nth, "it failed", lands=fault == faults.LOST)

    def recover(self):
        return self.program.recover()

    def state(self):
        return {"file": self.path.read_text(), "loaded": self.loaded.exists() and self.loaded.read_text()}


def test_a_fault_at_any_command_on_the_appliance(tmp_path, clock):
    faults.sweep(ApplianceRig(tmp_path), 6)
