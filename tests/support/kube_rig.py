"""The fault sweep's rigs for modules that talk to Kubernetes. Helm's requests are failed like the module's own."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

from ..lab.kube.kubeflow_tree import write_tree
from ..lab.kube.machine import Node
from ..lab.kube.objects import path_of
from . import faults, vcenter_rig
from .fault_cases import FOLDER
from .modules import run_module, succeeds

PROBE_RUN = re.compile(r"(?<=-)[0-9a-f]{8}(?=-[0-9]|$)")
POD_SUFFIX = re.compile(r"(?<=daemonset)-[a-z0-9]{5}(?=/|$)")
DISCOVERY = re.compile(r"/(version|openapi/.*|api(/v1)?|apis(/[^/]+){0,2})")
LOGIN = "POST /wcp/login"
REFUSALS = {
    faults.RESET: (503, ""),
    faults.BUSY: (503, "the server is currently unable to handle the request"),
    faults.OUTAGE: (503, "the server is currently unable to handle the request"),
    faults.EXPIRED: (401, "Unauthorized"),
    faults.DENIED: (403, 'that is forbidden: User "someone" cannot do so'),
}
# A kubeconfig's certificate cannot be renewed.
FIXED_LOGIN = {**faults.OVERCOME, faults.EXPIRED: "authentication"}
# Helm does not say how far it got, so the next run may have to finish.
OF_HELM = {**FIXED_LOGIN, **dict.fromkeys((faults.RESET, faults.BUSY, faults.LOST), "connection")}


def _call(request):
    return f"{request.method} {POD_SUFFIX.sub('-*', PROBE_RUN.sub('*', request.path))}"


def _inject(server, point, fault):
    """Gives a list that has an item once the fault has fired."""
    method, path = point.call.split()
    where = {
        "method": method,
        "pattern": "^" + re.escape(path).replace(r"\*", "[a-z0-9]+") + "$",
        "skip": point.nth - 1,
    }
    fired = []

    def fire():
        fired.append(point)
        if fault == faults.OUTAGE:
            server.fail_requests("*", "", 503, faults.OUTAGE_REQUESTS, REFUSALS[fault][1])

    server.before_request(**where, action=fire)
    if fault in REFUSALS:
        server.fail_requests(**where, status=REFUSALS[fault][0], message=REFUSALS[fault][1])
    if fault in (faults.RESET, faults.LOST):
        server.drop_replies(**where)
    return fired


def _recover(server, point, fired):
    server.clear_faults()
    # How often a poll repeats is a matter of time.
    return ["the fault never fired"] if point and point.nth == 1 and not fired else []


class PlainClusterRig:
    def __init__(self, case, cluster, charts, folder):
        self.case, self.cluster, self.charts, self.folder = case, cluster, charts, folder
        self.start = None

    def reset(self):
        self.point = self.fault = self.fired = None
        if self.start is None or self.state() != self.start:
            self.cluster.reset([Node("gpu-1", gpu="passthrough", nics=("15b3:101d",))])
            for module, options in self.case.first:
                succeeds(module, **self._options(module, options))
            self.start = self.state()
        self.cluster.log.clear()

    def run(self):
        self.result = run_module(self.case.module, **self._options(self.case.module, self.case.options))
        return self.result

    def sent(self):
        def faults_of(request):
            if not request.agent.lower().startswith("helm"):
                return FIXED_LOGIN
            return {} if DISCOVERY.fullmatch(request.path) else OF_HELM

        requests = self.cluster.log.requests
        return faults.numbered((_call(item), item.is_write, str(item.query), faults_of(item)) for item in requests)

    def inject(self, point, fault):
        self.point, self.fault, self.fired = point, fault, _inject(self.cluster, point, fault)

    def recover(self):
        problems = _recover(self.cluster, self.point, self.fired)
        # Only a refusal excuses a probe's pod or claim that stays, and the task has to say so.
        is_excused = self.fault in (faults.DENIED, faults.EXPIRED) and "may be left" in str(self.result["warnings"])
        for kind in ("pods", "persistentvolumeclaims"):
            for item in filter(_stays, self.cluster.api.items(f"/api/v1/{kind}", "gpuops.vsphere/probe")):
                problems += [] if is_excused else [f"{path_of(item)} is left"]
                self.cluster.api.delete(path_of(item))
        return problems

    def state(self):
        def listed(path, labels=None):
            return {item["metadata"]["name"]: item for item in self.cluster.api.items(path, labels) if _stays(item)}

        records = [item["metadata"]["labels"] for item in listed("/api/v1/secrets", "owner=helm").values()]
        policies = {
            **listed("/apis/nvidia.com/v1/clusterpolicies"),
            **listed("/apis/mellanox.com/v1alpha1/nicclusterpolicies"),
        }
        return {
            "namespaces": {name: item["metadata"]["labels"] for name, item in listed("/api/v1/namespaces").items()},
            "secrets": sorted(listed("/api/v1/secrets", "owner!=helm")),
            "releases": {item["name"]: item["status"] for item in sorted(records, key=lambda it: int(it["version"]))},
            "kubeflow": sorted(name for name in listed("/api/v1/configmaps") if "kubeflow" in name),
            "deployments": sorted(listed("/apis/apps/v1/deployments")),
            "policies": {name: item["spec"] for name, item in policies.items()},
        }

    def _options(self, module, options):
        charts = {"chart_repository": self.charts.url} if module.endswith("_operator") else {}
        given = {key: str(self._tree) if value is FOLDER else value for key, value in options.items()}
        return {"kubeconfig": self.cluster.kubeconfig, **charts, **given}

    @cached_property
    def _tree(self):
        return write_tree(self.folder)


def _stays(item):
    return "deletionTimestamp" not in item["metadata"]


class SupervisorRig:
    """The requests to vCenter, which knows the Supervisor's address, are failed too."""

    def __init__(self, case, lab, path):
        self.case, self.supervisor, self.vcenter, self.path = case, lab.supervisor, lab.vcenter, path

    def reset(self):
        self.point = self.fired = self.rule = None
        self.supervisor.reset()
        # No machine is made, which would take seconds for each trial.
        self.supervisor.faults.paused = True
        self.path.unlink(missing_ok=True)
        for module, options in self.case.first:
            succeeds(module, **options)
        self.supervisor.clear_logs()
        self.vcenter.clear_log()

    def run(self):
        options = {key: self.path if value is FOLDER else value for key, value in self.case.options.items()}
        return run_module(self.case.module, **options)

    def sent(self):
        # A login is refused with 401, which is a wrong password and never tried again.
        of_login = {fault: code for fault, code in faults.OVERCOME.items() if fault != faults.EXPIRED}
        logins = [(LOGIN, False, None, of_login) for login in self.supervisor.logins]
        own = [(_call(item), item.is_write, str(item.query), faults.OVERCOME) for item in self.supervisor.log.requests]
        of_vcenter = [replace(point, kind="vcenter") for point in vcenter_rig.points(self.vcenter)]
        return [*of_vcenter, *faults.numbered([*logins, *own])]

    def inject(self, point, fault):
        if point.kind == "vcenter":
            self.rule = vcenter_rig.inject(self.vcenter, point, fault)
        else:
            self.point, self.fired = point, _inject(self.supervisor, point, fault)

    def recover(self):
        return [*_recover(self.supervisor, self.point, self.fired), *vcenter_rig.recover(self.vcenter, self.rule)]

    def state(self):
        cluster = self.supervisor.api.get(self.supervisor.cluster_path("ml", "training"))
        return {"cluster": cluster["spec"] if cluster and _stays(cluster) else None, "file": self.path.exists()}
