"""Turns the results of a playbook's stages into its missing prerequisites and its summary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._core.text import counted, listing, near_names, tidy
from ...module_utils._tkg.catalog import is_class_of_policy
from ...module_utils._tkg.slots import has_gpu
from ...module_utils._vcenter.device import VIRTUAL_FUNCTIONS, is_virtual_function_of
from .common import Options
from .esxi_gpu_result import hosts_left, named_vms


def unexplained(stages: Mapping[str, Any]) -> list[str]:
    """The messages of the prerequisites that are missing and that no earlier stage would create."""
    hosts, classes, namespaces, clusters = (
        stages.get(key) or {} for key in ("hosts", "classes", "namespaces", "clusters")
    )
    coming = {("vm_class", item["name"]) for item in classes.get("vm_classes", ())}
    coming |= {("library", tidy(item["name"])) for item in namespaces.get("libraries", ())}
    coming |= {("namespace", item["name"]) for item in namespaces.get("namespaces", ())}
    hosts_will_change = bool(hosts.get("changes") or hosts.get("pending"))
    for item in hosts.get("passthrough_devices", ()) if hosts_will_change else ():
        coming |= {("device", item["device"]), ("device", f"{item['device']} ({item['label']})")}
    for nic in hosts.get("sriov_devices", ()) if hosts_will_change else ():
        coming |= {("device", function) for function in VIRTUAL_FUNCTIONS if is_virtual_function_of(function, nic)}
    messages = [
        item["message"]
        for item in (*classes.get("unmet", ()), *namespaces.get("unmet", ()))
        if not {(item["kind"], item["name"]), (item["kind"], tidy(item["name"]))} & coming
        and not (item["kind"] == "vgpu" and hosts.get("prepares_vgpu"))
    ]
    gpus = {("gpu", item["name"]) for item in classes.get("vm_classes", ()) if has_gpu(item)}
    still_unmet = [item for item in clusters.get("unmet", ()) if (item["kind"], item["name"]) not in gpus]
    clusters = {**clusters, "unmet": still_unmet}
    return list(dict.fromkeys(messages + _unexplained_for_clusters(clusters, namespaces.get("namespaces", ()))))


def _unexplained_for_clusters(clusters: Mapping[str, Any], namespaces: Sequence[Mapping[str, Any]]) -> list[str]:
    by_name = {item["name"]: item for item in namespaces}
    messages, coming = [], {("namespace", name) for name in by_name} | {("operator", "gpu-operator")}
    for cluster in clusters.get("clusters", ()):
        coming.add(("cluster", cluster["name"]))
        # The namespace of a standalone cluster, which has a platform, is not a vSphere Namespace.
        if "platform" not in cluster and (namespace := by_name.get(cluster["namespace"])):
            bound = namespace["vm_classes"]
            used = [part["vm_class"] for part in (cluster["control_plane"], *cluster["node_pools"])]
            coming |= {("vm_class", name) for name in used}
            if not cluster["ready"]:
                messages += [
                    f"The cluster '{cluster['name']}' uses the VM class '{name}', which is not bound to the namespace "
                    f"'{namespace['name']}'. Add the class to the namespace's vm_classes.{near_names(name, bound)}"
                    for name in used
                    if name not in bound
                ]
            policies = [policy["name"] for policy in namespace["storage_policies"]]
            coming |= {
                ("storage_class", item["name"])
                for item in clusters["unmet"]
                if any(is_class_of_policy(item["name"], policy) for policy in policies)
            }
    return messages + [
        item["message"] for item in clusters.get("unmet", ()) if (item["kind"], item["name"]) not in coming
    ]


def summary(stages: Mapping[str, Any], check_mode: bool) -> Options:
    """`lines` for people and the rest for programs."""
    ran = {name: result for name, result in stages.items() if result}
    changes = [line for result in ran.values() for line in result.get("changes", ())]
    hosts, clusters = ran.get("hosts", {}), ran.get("clusters", {})
    count = counted(len(changes), "change")
    lines = [f"{count} {'would be made' if check_mode else 'made'}." if changes else "Nothing needed changing."]
    lines += changes
    if hosts.get("rebooted"):
        lines.append(f"{'Would reboot' if check_mode else 'Rebooted'}: {listing(hosts['rebooted'])}.")
    if hosts.get("outages"):
        what = "Would be shut down for a reboot" if check_mode else "Shut down for a reboot"
        lines.append(f"{what}: {named_vms(hosts['outages'])}.")
    if hosts.get("vms_resumed"):
        what = "Would be started" if check_mode else "Started"
        lines.append(f"{what} after an interrupted run: {named_vms(hosts['vms_resumed'])}.")
    lines += hosts_left(hosts)
    if unseen := hosts.get("unseen_guests"):
        lines.append(
            "The guest driver of these vGPU VMs is not known. Check that it is compatible with the new host driver: "
            f"{named_vms(unseen)}."
        )
    lines += [
        f"Cluster {item['namespace']}/{item['name']} runs {item['version']} and is ready at {item['endpoint']}."
        for item in clusters.get("clusters", ())
        if item["ready"]
    ]
    nodes = clusters.get("nodes", [])
    if nodes and not check_mode:
        passed = sum(node["status"] == "passed" for node in nodes)
        excluded = [node["name"] for node in nodes if node["status"] == "excluded"]
        lines.append(f"{passed} of {counted(len(nodes) - len(excluded), 'GPU node')} passed CUDA VectorAdd.")
        lines += [f"Excluded from the GPU Operator, and not tested: {listing(excluded)}."] if excluded else []
    lines += [f"Report: {path}" for path in ran.get("report", {}).get("files", ())]
    return {
        "lines": lines,
        "changed": bool(changes),
        "changes": changes,
        "hosts_rebooted": hosts.get("rebooted", []),
        "hosts_pending": hosts.get("pending", []),
        "outages": hosts.get("outages", []),
        "clusters": clusters.get("clusters", []),
        "nodes": nodes,
        "capacity": ran.get("report", {}).get("capacity", []),
    }
