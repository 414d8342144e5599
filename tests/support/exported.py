"""Exports a lab, and runs the stages of the playbook site on the result, all in this process."""

from __future__ import annotations

from pathlib import Path

import yaml

from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import run_rollout
from ansible_collections.gpuops.vsphere.tests.support.spelling import problems

LISTS = {
    "gpu_vm_class_classes": "vm_class_pci",
    "gpu_namespace_namespaces": "supervisor_namespace",
    "gpu_report_profiles": "dpp",
}


class Unsafe(str):
    """Text that the role's variables hold and that is never taken for a template."""

    def __contains__(self, part):
        return part != "{{" and super().__contains__(part)


class SiteLoader(yaml.SafeLoader):
    pass


SiteLoader.add_constructor("!unsafe", lambda loader, node: Unsafe(node.value))


def load_site(path):
    site = yaml.load(Path(path).read_text(encoding="utf-8"), SiteLoader)
    assert problems(site) == []
    return site


def export(folder, **options):
    """The site file's variables, and the module's result."""
    result = succeeds("gpu_export", dest=folder, **options)
    return load_site(result["site_file"]), result


def run_site(site, check=True, **of_hosts):
    """All that the stages change, or still have to. Workload clusters are for tests/scenario/export."""
    hosts = {name.removeprefix("esxi_gpu_"): value for name, value in site.items() if name.startswith("esxi_gpu_")}
    changes = []
    if any(hosts.values()):
        result = run_rollout(check, **{"allow_reboot": False, "cluster": None, **hosts, **of_hosts})
        changes += [*result["changes"], *result["pending"]]
    for variable in filter(site.get, LISTS):
        result = succeeds(LISTS[variable], check=check, items=site[variable])
        changes += [*result["changes"], *result.get("unmet", ())]
    return changes


def vcenter_writes(vcenter):
    """A lab without Kubernetes gives its own address as the Supervisor's, and so gets that login."""
    return [request for request in vcenter.writes if request.call != "POST /wcp/login"]
