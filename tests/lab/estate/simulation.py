"""The lab as the estate of a snapshot, with what keeps a playbook inside it. docs/simulate.md describes it."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from ..lab import Lab
from .document import Json
from .gateway import Gateway
from .stand_ins import StandIns
from .state import copy_of
from .summary import CANNOT_KNOW, listed, moment_of, summary
from .workloads import copy_clusters, generation_of

GUARD = Path(__file__).parent / "guard"
PROGRAMS = ("helm", "kubectl", "tanzu", "govc", "ssh", "scp", "sftp")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# Each costs an etcd and an API server.
USUAL_CLUSTERS = 8


class Simulation:
    def __init__(self, snapshot: Json, kubernetes: bool = True, most_clusters: int = USUAL_CLUSTERS) -> None:
        self.state, self._snapshot = copy_of(snapshot), snapshot
        self._generation = generation_of(snapshot)
        kubernetes = kubernetes and any(cluster.supervisor for cluster in self.state.clusters)
        self._most_clusters = most_clusters if kubernetes else 0
        self.lab = Lab(self.state, kubernetes=kubernetes, cluster_api=self._generation)

    def __enter__(self) -> Simulation:
        with ExitStack() as stack:
            lab = stack.enter_context(self.lab)
            self._copy_clusters()
            self._stand_ins = StandIns(self.state, lab.charts)
            stack.callback(self._stand_ins.restore_kubeconfigs)
            self._gateway = Gateway(lab, self._stand_ins.hear)
            stack.callback(self._gateway.stop)
            self._programs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuops-programs-")))
            self._write_programs()
            lab.vcenter.clear_log()
            self._before = moment_of(self.state)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @property
    def env(self) -> dict[str, str]:
        proxy, direct = f"http://127.0.0.1:{self._gateway.port}", "127.0.0.1"
        proxies = {**dict.fromkeys(PROXY_VARIABLES, proxy), "no_proxy": direct}
        return {
            **self.lab.env,
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            "GPUOPS_LAB_GATEWAY": str(self._gateway.port),
            "GPUOPS_LAB_CA_PATH": self.lab.vcenter.connection["ca_path"],
            "PYTHONPATH": os.pathsep.join(filter(None, [str(GUARD), os.environ.get("PYTHONPATH")])),
            "PATH": os.pathsep.join([str(self._programs), os.environ.get("PATH", os.defpath)]),
        }

    @property
    def variables(self) -> Json:
        """These go last on the command line, so the user needs neither the real password nor the real CA file."""
        return {f"gpuops_vcenter_{key}": value for key, value in self.lab.vcenter.connection.items()}

    def summary(self) -> str:
        gateway, vcenter = self._gateway, self.lab.vcenter
        guesses = [f"{what}: {listed(names)}." for what, names in self.state.guesses.items()]
        stood_in = [*(f"the vCenter {name}" for name in sorted(gateway.vcenters)), *self._stand_ins.made]
        notes = {
            "Simulated without checking that they exist": stood_in,
            "Blocked connections and programs": sorted(gateway.refused),
            "What the simulation cannot know": [*self._snapshot["unread"], *guesses, *CANNOT_KNOW],
        }
        return summary(self.state, self._before, len(vcenter.writes), notes)

    def _copy_clusters(self) -> None:
        with_gpu = {name for name, vm_class in self.state.vm_classes.items() if vm_class.pci_devices}
        clusters = sorted(
            self._snapshot["workload_clusters"],
            key=lambda cluster: not any(pool["vm_class"] in with_gpu for pool in cluster["pools"]),
        )
        copied = clusters[: self._most_clusters]
        if self.lab.supervisor:
            copy_clusters(self.lab.supervisor, self._generation, self.state, copied)
        for cluster in copied:
            self.state.guess(
                "These VKS clusters started without operators, pods or disruption budgets", cluster["name"]
            )
        for cluster in clusters[len(copied) :]:
            self.state.guess("These VKS clusters were not started, so their nodes are plain VMs", cluster["name"])

    def _write_programs(self) -> None:
        for name in PROGRAMS:
            command = shlex.join([sys.executable, str(GUARD / "programs.py"), name, shutil.which(name) or ""])
            (self._programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self._programs / name).chmod(0o700)
