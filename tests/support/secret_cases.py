"""Every module, role and playbook, once passing and once failing, on the fleet that `fleet` gives.

A secret stands here as a template, as in a play that keeps it in a vault. tests/scenario/secrets has the variables.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..lab.kube.schema import read_yaml
from ..lab.lab import READY_FLEET
from .fault_cases import FEED, VGPU
from .kube_fault_cases import TRAINING
from .markers import core, marker
from .module_kinds import VCENTER_READERS
from .standalone import AWS, AZURE, VSPHERE

# Each is a password of the lab's administrator, and says where a task finds it.
PASSWORDS = ("environment", "task", "module_defaults", "variable", "supervisor", "item", "inventory")
CLOUD = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token", "azure_client_secret", "vsphere_password")
MARKED = (*PASSWORDS, *CLOUD, "wrong", "license_token", "registry_password", "subscription_password", "kubeflow")
# These must fit a header, a URL or an XML file.
PLAIN = ("wrong_key", "signature", "vpxd")
SIGNED_VIB = f"https://depot.example.com/driver.vib?signature={core('signature')}"


@dataclass(frozen=True)
class Case:
    """`breaks` is laid over `options`, and `cause` is in the message that results. Without it, the case only passes.

    Without `passes` it only fails, and one of PLAYBOOKS has to make it pass.
    """

    name: str
    options: dict = field(default_factory=dict)
    breaks: dict | None = None
    cause: str = ""
    keywords: dict = field(default_factory=dict)
    passes: bool = True


def secret(name):
    return "{{ secrets." + name + " }}"


def fleet():
    ready = read_yaml(READY_FLEET)
    desktop = {"name": "desktop", "vgpus": [VGPU], "power_state": "poweredOff"}
    vdi = {"name": "vdi01", "graphics": "sharedDirect", "devices": ["L4", "ConnectX-6 Dx"], "vms": [desktop]}
    return {
        **ready,
        "clusters": [*ready["clusters"], {"name": "VDI", "hosts": [{**vdi, "reboot_required": True}]}],
        "datastores": ["vsan"],
        "feeds": [{"url": FEED, "items": ["ubuntu"], "username": "feed", "password": marker("subscription_password")}],
    }


GPU, VDI, HOST = {"cluster": "GPU Cluster"}, {"cluster": "VDI"}, {"esxi_hostname": "vdi01"}
OWN, WRONG, REFUSED = {"password": secret("item")}, {"password": secret("wrong")}, "password"
SUPERVISOR = {"supervisor": {**GPU, "password": secret("supervisor")}}
API = {"host": "{{ lab.api }}", "api_key": secret("api_key"), "ca_cert": "{{ lab.ca }}"}
WRONG_KEY, UNAUTHORIZED = {"api_key": secret("wrong_key")}, "HTTP 401"
REGISTRY = {"registry": "example.com", "registry_username": "robot", "registry_password": secret("registry_password")}
CHART = {"chart_repository": "{{ lab.charts }}", "timeout": 240}
OPERATOR = {
    **API,
    **CHART,
    **REGISTRY,
    "mode": "vgpu",
    "license_token": secret("license_token"),
    "driver": {"repository": "example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.65.06"},
}
KUBEFLOW = {**API, "source": "{{ lab.kubeflow }}", "components": "dashboard", "wait": False, "timeout": 240}
USER = {"email": "ml@example.com", "password": secret("kubeflow")}
HASHED_USER = {"email": "ml@example.com", "password_hash": secret("password_hash")}
TLS = {"type": "node_port", "certificate": "{{ lab.certificate }}", "private_key": secret("private_key")}
LIBRARY = {
    **GPU,
    "name": "Releases",
    "datastore": "vsan",
    "subscription_url": FEED,
    "subscription_username": "feed",
    "subscription_password": secret("subscription_password"),
}
DRIVER = {"vib_urls": "{{ secrets.signed_vib }}", "version": "580.82.02"}
CLASS = {"cpu_count": 2, "memory_mb": 4096, "vgpus": VGPU}
MOB = {"enabled": True, "path": "{{ lab.vpxd }}", "restart_command": "true", "status_command": "echo up"}
CHECK = {"check_mode": True}
# As by default, Ansible writes the options into a file. The other tasks save that time.
THROUGH_FILES = {"vars": {"ansible_pipelining": False}}


def _standalone(options):
    return {**options, **{name: secret(name) for name in CLOUD if name in options}, "wait": False}


# The borrowed cluster keeps its own nodes, so their system is not declared.
ON_AWS = {name: value for name, value in _standalone(AWS).items() if not name.startswith("os_")}
ON_AWS["aws_session_token"] = secret("aws_session_token")


def _on_vcenter(module, keywords=None, /, **options):
    """It fails at the login, or with a session open if it names a cluster."""
    breaks, cause = ({"cluster": "Absent"}, "Absent") if "cluster" in options else (WRONG, REFUSED)
    return Case(module, options, breaks, cause, keywords or {})


def _failing(*cases):
    return [replace(case, passes=False) for case in cases]


# What is left out here happens in PLAYBOOKS.
MODULES = [
    *_failing(
        Case("gpu_validate", {**API, "timeout": 240}, WRONG_KEY, UNAUTHORIZED),
        Case("kubeflow", {**KUBEFLOW, "user": USER, "expose": TLS}, {"user": {**USER, **HASHED_USER}}, "password_hash"),
        Case("tkg_standalone_cluster", ON_AWS, {"name": "other", "version": "0.1"}, "0.1"),
        _on_vcenter("vgpu_migration", **VDI, enabled=True),
        _on_vcenter("host_rollout_info", **VDI),
        _on_vcenter("supervisor_namespace", name="ml"),
        Case("supervisor_library", LIBRARY, {"datastore": "absent", "name": "Other"}, "absent"),
        _on_vcenter("supervisor_kubeconfig", **GPU, namespace="ml", dest="kubeconfig"),
        Case("tkg_cluster", {**TRAINING, **SUPERVISOR}, {"version": "0.1"}, "0.1"),
        Case("gpu_operator", OPERATOR, {"chart_version": "0.0.1"}, "0.0.1", THROUGH_FILES),
    ),
    Case("tkg_standalone_cluster", {**_standalone(AZURE), "name": "a", "state": "absent"}, keywords=CHECK),
    Case("tkg_standalone_cluster", {**_standalone(VSPHERE), "name": "b", "state": "absent"}, keywords=CHECK),
    _on_vcenter("vcenter_info", THROUGH_FILES, password=secret("task")),
    _on_vcenter("gpu_info", {"vars": {"gpuops_vcenter_password": secret("variable")}}),
    _on_vcenter(
        "dpp_info", {"module_defaults": {"group/gpuops.vsphere.vcenter": {"password": secret("module_defaults")}}}
    ),
    _on_vcenter("dpp", {"async": 600, "poll": 1}, name="L4 4Q", vgpu_profile=VGPU, password=secret("task")),
    Case("gpu_driver", {**VDI, **DRIVER}, keywords=CHECK),
    _on_vcenter("gpu_graphics", **VDI, assignment_policy="consolidation"),
    _on_vcenter("gpu_passthrough", **VDI, devices="15b3:101d"),
    _on_vcenter("vm_gpu", name="desktop", vgpus="nvidia_l4-12c"),
    _on_vcenter("gpu_vm_pool", **VDI, vms="desktop", state="stopped"),
    _on_vcenter("vgpu_consolidate", **GPU, vgpu_profile=VGPU),
    _on_vcenter("host_evacuation_info", **HOST),
    _on_vcenter("host_maintenance", **HOST),
    _on_vcenter("host_reboot", **HOST),
    Case("host_maintenance", {**HOST, "state": "absent"}),
    _on_vcenter("vsan_services", **GPU, unmap=True),
    Case("network_operator", {**API, **CHART, **REGISTRY, "wait": False}, WRONG_KEY, "credentials"),
    Case("gpu_node_info", API, WRONG_KEY, UNAUTHORIZED),
    Case("volume_validate", {**API, "access_mode": "ReadWriteOnce", "timeout": 240}, WRONG_KEY, UNAUTHORIZED),
    Case("kubeflow", {**KUBEFLOW, "user": HASHED_USER}, keywords=CHECK),
    Case("gpu_audit", {"clusters": [API], "discover": False, "dest": "reports"}),
    Case("vcenter_mob_config", MOB, {"enabled": False, "allow_restart": True, "restart_command": "false"}, "false"),
    Case(
        "site_check",
        {"roles": "gpu_vm_class"},
        {"roles": "gpu_operator"},
        "registry_pasword",
        {"vars": {"gpu_operator_clusters": [{"registry_pasword": secret("registry_password")}]}},
    ),
]
# A module that only reads vCenter needs no case of its own, unless it needs options.
MODULES += [_on_vcenter(name) for name in VCENTER_READERS if name not in {case.name for case in MODULES}]


def _fails(role, variables, cause):
    return Case(role, breaks=variables, cause=cause, passes=False)


# What no playbook below does with a role.
ROLES = [
    _fails("gpu_namespace", {"gpu_namespace_namespaces": [{"name": "ml", **WRONG}]}, REFUSED),
    # The next two fail in Ansible's own check of a role's arguments, and in a filter.
    Case(
        "gpu_operator",
        {"gpu_operator_clusters": [{**OPERATOR, "validation": False}]},
        {"gpu_operator_clusters": OPERATOR},
        "Validation of arguments failed",
        CHECK,
    ),
    _fails("kubeflow", {"kubeflow_clusters": [{**KUBEFLOW, "user": HASHED_USER, "supervisor": [WRONG]}]}, "mapping"),
    Case(
        "vcenter_mob",
        {f"vcenter_mob_{name}": value for name, value in MOB.items()},
        {"vcenter_mob_path": "/absent/vpxd.cfg"},
        "/absent/vpxd.cfg",
    ),
]


def _breakable(name):
    """Nothing can be laid over a site file, so a variable beside it makes the password wrong."""
    return "{{ secrets.wrong if broken | default(false) else secrets." + name + " }}"


def _playbook(name, breaks=None, cause="refused the login", **site_file):
    variables = {"gpuops_vcenter_password": secret("variable"), "gpuops_plan_dest": "plan.md", **site_file}
    return Case(name, variables, breaks or {"broken": True}, cause)


def _without_api(options):
    return {name: value for name, value in options.items() if name not in API}


ITEM = {"password": _breakable("item")}
LOGIN = {"supervisor": {**GPU, "password": _breakable("supervisor")}}
WORKLOAD = {"namespace": "ml", "workload_cluster": "training"}
INSIDE = {"supervisor": {**SUPERVISOR["supervisor"], **WORKLOAD}}
POOLS = [*TRAINING["node_pools"], {"name": "system", "vm_class": "best-effort-medium", "replicas": 1}]
CLUSTER = {
    **TRAINING,
    **LOGIN,
    "node_pools": POOLS,
    "wait": True,
    "operator": _without_api(OPERATOR),
}
ON_WORKLOAD = {**_without_api(KUBEFLOW), **INSIDE, "user": USER, "expose": TLS}
NIGHT = {"node_pools": [{**WORKLOAD, **LOGIN, "name": "gpu", "replicas": 1, "wait": False}]}

# In this order, since they share the workload cluster. The options are the site file.
PLAYBOOKS = [
    _playbook(
        "prepare_hosts",
        {"esxi_gpu_driver": {**DRIVER, **WRONG}},
        esxi_gpu_cluster="VDI",
        esxi_gpu_vgpu_migration={"enabled": True, "pwd": secret("item")},
    ),
    _playbook(
        "site",
        gpu_vm_class_classes=[{"name": "of-role", **CLASS, **ITEM}],
        gpu_namespace_library=LIBRARY,
        gpu_namespace_namespaces=[{"name": "ml", "description": "ML", **OWN}],
        tkg_gpu_cluster_clusters=[ON_AWS],
    ),
    _playbook(
        "create_cluster",
        tkg_gpu_cluster_clusters=[{**CLUSTER, "kubeconfig_dest": "asked-for.kubeconfig"}],
        tkg_gpu_cluster_check_slots="skip",
    ),
    _playbook(
        "kubeflow",
        vsan_storage_policies=[{"name": "silver", **ITEM}],
        kubeflow_clusters=[ON_WORKLOAD],
    ),
    _playbook("shift", gpu_shift_name="night", gpu_shift_shifts={"night": NIGHT}),
    _playbook(
        "audit",
        {"gpu_audit_skip": ["often"]},
        "often",
        gpu_operator_clusters=[{**OPERATOR, **WRONG_KEY}],
        tkg_gpu_cluster_clusters=[CLUSTER],
        kubeflow_clusters=[ON_WORKLOAD],
        gpu_audit_fail_on="never",
        gpu_audit_dest="reports",
    ),
    _playbook(
        "capacity_report",
        gpuops_vcenter_password=_breakable("variable"),
        gpu_report_dest="reports",
        gpu_report_formats=["html", "json", "csv", "prometheus"],
    ),
    _playbook("export", gpuops_vcenter_password=_breakable("variable"), gpuops_export_dest="estate"),
    _playbook(
        "delete_cluster",
        tkg_gpu_cluster_clusters=[{**CLUSTER, "wait": False}],
        tkg_gpu_cluster_confirm_delete="training",
    ),
]
