"""The whole lab: a vCenter, and beside it a Supervisor or a plain Kubernetes cluster."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .kube.charts import ChartRepository
from .kube.cluster import KubeCluster
from .kube.generations import Generation
from .kube.kubeflow_tree import write_tree
from .kube.programs import ProgramError, missing_programs
from .kube.supervisor import Supervisor
from .vcenter import DEMO_FLEET, State, VCenter

DEFAULT_VSPHERE = "9.0"
READY_FLEET = Path(__file__).parent / "kube" / "ready_fleet.yml"


class Lab:
    def __init__(
        self,
        fleet: str | Path | dict[str, Any] | State = DEMO_FLEET,
        vsphere: str = DEFAULT_VSPHERE,
        kubernetes: bool = True,
        cluster_api: str | Generation = "v1beta2",
        variables: str = "new",
        upstream: str | Path | None = None,
        plain_cluster: bool = False,
    ) -> None:
        self.vcenter = VCenter(fleet, version=vsphere)
        self.charts = ChartRepository(upstream) if kubernetes else None
        self.plain = KubeCluster() if kubernetes and plain_cluster else None
        self.supervisor = None
        self.kubeflow: Path | None = None
        if kubernetes and not plain_cluster:
            self.supervisor = Supervisor(self.vcenter.state, cluster_api, variables, upstream)

    def __enter__(self) -> Lab:
        if self.charts and missing_programs():
            raise ProgramError(f"Not on PATH: {', '.join(missing_programs())}")
        with ExitStack() as stack:
            for part in filter(None, (self.vcenter, self.charts, self.plain, self.supervisor)):
                stack.enter_context(part)
            if self.charts:
                self.kubeflow = write_tree(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuops-lab-"))))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @property
    def ports(self) -> set[int]:
        """Those on which a playbook finds its parts."""
        places = [self.vcenter.url, *(part.url for part in (self.charts, self.plain) if part)]
        places += self.supervisor.addresses if self.supervisor else []
        return {int(place.rpartition(":")[2]) for place in places}

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a playbook at this lab."""
        env = {**self.vcenter.env, "GPUOPS_LAB_URL": self.vcenter.url}
        env["GPUOPS_LAB_KUBERNETES"] = "true" if self.charts else "false"
        if self.charts:
            env["GPUOPS_LAB_CHART_REPOSITORY"] = self.charts.url
        if self.kubeflow:
            env["GPUOPS_LAB_KUBEFLOW"] = str(self.kubeflow)
        if self.supervisor:
            env["GPUOPS_LAB_SUPERVISOR_URL"] = self.supervisor.url
        if self.plain:
            env["GPUOPS_LAB_KUBECONFIG"] = self.plain.kubeconfig
        return env
