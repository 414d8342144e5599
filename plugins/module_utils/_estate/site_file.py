"""The site file that declares an estate as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._capacity import dpp_change
from .._capacity.dpp import Profile
from .._core.documents import Json
from .._core.text import folded, listing
from .estate import Estate
from .site_clusters import host_variables
from .site_options import Declared, filled, objection
from .site_supervisor import class_items, namespace_items
from .site_text import Omission, comments, without_comments
from .site_workloads import workload_item


def site_document(estate: Estate, about: Mapping[str, str]) -> Declared:
    header = comments(
        f"The GPU configuration of {about['address']} (vCenter {about['version']}), written by gpuops.vsphere.export. "
        "You can edit this file: a later export never overwrites an edited file. To compare it with vCenter, run:",
        "  ansible-playbook gpuops.vsphere.site -e @site.yml --check --diff",
        "The command shows no change until you edit this file or something changes in vCenter. It connects with "
        "VMWARE_HOST, VMWARE_USER and VMWARE_PASSWORD. This file does not permit any reboot, restart or downgrade.",
        *(f"Not seen: {sentence}" for sentence in estate.unread),
    )
    scope = filled({"gpu_report_datacenter": estate.scope.datacenter, "gpu_report_cluster": estate.scope.cluster})
    workloads = [workload_item(workload) for workload in estate.workloads.clusters]
    sections = {
        "Hosts": host_variables(estate),
        "VM classes, except vSphere's built-in classes (vm_class_pci)": _listed(
            "gpu_vm_class_classes", class_items(estate)
        ),
        "vSphere Namespaces (supervisor_namespace)": _namespace_variables(estate),
        "VKS clusters and their operators (tkg_cluster)": _listed("tkg_gpu_cluster_clusters", workloads),
        "Capacity (dpp)": {**scope, **_listed("gpu_report_profiles", _profile_items(estate.profiles))},
    }
    document = header
    for title, variables in sections.items():
        document.update({**comments("", f"--- {title}", ""), **variables} if variables else {})
    # YAML reads a file of comments alone as null, which Ansible refuses as variables.
    return document if without_comments(document) else {**document, **comments(""), "esxi_gpu_clusters": []}


def _listed(variable: str, items: Sequence[Declared | Omission]) -> Declared:
    return filled({variable: list(items)})


def _namespace_variables(estate: Estate) -> Declared:
    variables = _listed("gpu_namespace_namespaces", namespace_items(estate))
    if variables and (closed := estate.workloads.closed_namespaces):
        reason = f"The account that ran the export could not list the clusters in {listing(closed, 3)}"
        variables.update(comments(f"{reason}, so the check of namespace access is turned off."))
        variables["gpu_namespace_verify_access"] = False
    return variables


def _profile_items(profiles: Sequence[Profile]) -> list[Declared | Omission]:
    items: list[Declared | Omission] = []
    declared: set[str] = set()
    for profile in profiles:
        item = _profile_item(profile, profiles)
        if folded(profile.name) in declared:
            item = Omission(f"Left out: DirectPath Profile '{profile.name}'. Another profile has the same name.")
        declared.add(folded(profile.name))
        items.append(item)
    return items


def _profile_item(profile: Profile, profiles: Sequence[Profile]) -> Declared | Omission:
    def plan(options: Json) -> list[str]:
        unset = dict.fromkeys(("id", "description", *dpp_change.KINDS))
        request = dpp_change.parse_request({**unset, "state": "present", **options})
        return dpp_change.describe(*dpp_change.plan_profile(request, dpp_change.declared(request, ()), profiles))

    options = filled(dpp_change.settings(profile))
    if "directpath_device" in options:
        options["directpath_device"] = filled(options["directpath_device"])
    reason = objection(options, plan)
    return Omission(f"Left out: DirectPath Profile '{profile.name}'. {reason}") if reason else options
