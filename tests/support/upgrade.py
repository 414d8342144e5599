"""The busy estate on the drivers of branch 570, and what has to hold during and after its upgrade to 580."""

from __future__ import annotations

import yaml

from ..lab.kube.objects import has_condition, labels_of, name_of
from ..lab.kube.waiting import eventually
from . import draining
from .gpu_stack import cordoned, driver_images, offered
from .modules import succeeds
from .playbooks import ROOT
from .role_tasks import Scope

SITE = ROOT / "tests/scenario/upgrade/site.yml"
HOSTS = [f"{name}.example.com" for name in ["ai01", "ai02", "ai03", "ai04", "h01", "h02", "vdi01", "vdi02", "vdi03"]]


def busy_fleet():
    """Without its disconnected host: the limit of two that it needs would leave the desktops too little room."""
    fleet = yaml.safe_load((ROOT / "tests/lab/fleets/busy-estate.yml").read_text())
    ai = fleet["datacenters"][0]["clusters"][0]
    ai["hosts"] = [host for host in ai["hosts"] if "connection_state" not in host]
    fleet["vm_classes"].append({"name": "l40s-12c", "cpu_count": 8, "memory_mb": 32768, "vgpus": ["nvidia_l40s-12c"]})
    fleet["namespaces"][0]["vm_classes"].append("l40s-12c")
    return fleet


class Estate:
    """Both clusters run, and `inference` serves from both its GPU nodes, of which one cannot vMotion."""

    def __init__(self, lab, monkeypatch):
        self.lab, self.state = lab, lab.vcenter.state
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        old = self.site(guest_driver="570.148.08")["tkg_gpu_cluster_clusters"]
        for item in old:
            succeeds("tkg_cluster", **cluster_options(item), wait=False)
        for item in old:
            lab.supervisor.wait_for_cluster("ml", item["name"])
            succeeds("gpu_operator", **connection(item), **item["operator"])
        self.clusters = {item["name"]: lab.supervisor.workload("ml", item["name"]) for item in old}
        self.inference = self.clusters["inference"]
        (self.pinned,) = [name for name in self.inference.nodes if "-whole-" in name]
        draining.serve(self.inference, replicas=2, min_available=1)
        self.availability = draining.Availability(self.inference)
        self.gpus = [offered(cluster) for cluster in self.clusters.values()]
        self.running = {vm.name for vm in self.state.vms if vm.running}
        assert self.host_drivers_seen() == {"570.148.06"}
        lab.vcenter.clear_log()
        lab.supervisor.clear_logs()
        self.out_of_service = {}
        lab.vcenter.on_call("EnterMaintenanceMode_Task", self._note_nodes, times=None)

    def site(self, **edits):
        given = {"chart_mirror": self.lab.charts.url, "vault_license_token": "lab-licence-token-5f0c2e", **edits}
        return dict(Scope(given, yaml.safe_load(SITE.read_text())))

    def nodes(self):
        return [node for cluster in self.clusters.values() for node in cluster.api.items("/api/v1/nodes")]

    def host_drivers_seen(self):
        return {labels_of(node).get("nvidia.com/vgpu.host-driver-version") for node in self.nodes()} - {None}

    def happened(self, kind):
        return [event.name for event in self.lab.vcenter.events if event.kind == kind]

    def _note_nodes(self, request):
        out = [it for it in self.nodes() if it["spec"].get("unschedulable") or not has_condition(it, "Ready")]
        found = {name_of(node): draining.serving_on(self.inference, name_of(node)) for node in out}
        self.out_of_service.setdefault(request.target, {}).update(found)

    def assert_upgraded(self):
        vcenter, supervisor = self.lab.vcenter, self.lab.supervisor
        assert vcenter.reboots == dict.fromkeys(HOSTS, 1)
        assert {self.state.host(name).driver.partition("-")[0] for name in HOSTS} == {"580.65.05"}
        assert [vcenter.peak_hosts_out(name) for name in ("AI", "VDI", "Research")] == [1, 1, 0]
        assert [host.name for host in self.state.hosts if not host.available] == []
        assert sorted(self.happened("vm_stopped")) == [self.pinned, "llm-gpu-x7k2p", "simulation"]
        assert {vm.name for vm in self.state.vms if vm.running} == self.running
        assert [vm.name for vm in self.state.vms if vm.hard_stops] == []
        owners = (*self.state.hosts, *self.state.vms)
        assert [item.name for item in owners if self.state.custom_value(item, "gpuops.journal")] == []

        # Whenever a host began to go down, the only node out of service was its own, and that was empty.
        assert self.out_of_service == {**{name: {} for name in HOSTS}, "h02.example.com": {self.pinned: []}}
        assert (len(draining.evictions(self.inference)), self.availability.fewest) == (1, 1)
        draining.await_serving(self.inference, 2)
        eventually(lambda: self.host_drivers_seen() == {"580.65.05"}, what="the nodes to see their hosts' driver")
        for cluster, gpus in zip(self.clusters.values(), self.gpus):
            assert (cordoned(cluster), draining.marked(cluster.api), offered(cluster)) == ([], [], gpus)
            assert ["580.65.06" in image for image in driver_images(cluster, "nvidia-driver-daemonset")] == [True] * 2
        machines = supervisor.api.items("/apis/vmoperator.vmware.com/v1alpha3/namespaces/ml/virtualmachines")
        assert {(it["spec"]["powerState"], it["spec"]["powerOffMode"]) for it in machines} == {("PoweredOn", "Hard")}
        for item in (*machines, *(supervisor.api.get(supervisor.cluster_path("ml", name)) for name in self.clusters)):
            assert "paused" not in item["spec"]
            assert "drain." not in str(item["metadata"].get("annotations"))


def assert_validated(nodes):
    """Validation takes no GPU from a user's pod, and those of `inference` may be back on theirs by then."""
    statuses = [node["status"] for node in nodes]
    assert (statuses[:2], [it in ("passed", "not_tested") for it in statuses[2:]]) == (["passed"] * 2, [True] * 2)


def connection(item):
    return {"supervisor": {"namespace": item["namespace"], "workload_cluster": item["name"]}}


def cluster_options(item):
    return {**{key: value for key, value in item.items() if key != "operator"}, "supervisor": {}}
