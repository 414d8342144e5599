"""The module calls of the roles gpu_vm_class, gpu_namespace, tkg_gpu_cluster and gpu_operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._domain.errors import InvalidInput
from ...module_utils._domain.text import boolean, listing, near_names, one_name
from .common import Options, given, mapping, mappings, named_items, scope_of

KUBERNETES_CONNECTION = ("kubeconfig", "context", "host", "api_key", "ca_cert", "validate_certs", "supervisor")


def scoped_items(inputs: Mapping[str, Any], variable: str) -> list[Options]:
    """Each item as module options. An item's own datacenter or cluster beats the role's."""
    return [{**scope_of(inputs), **item} for item in named_items(inputs["items"], variable)]


def namespace_calls(inputs: Mapping[str, Any]) -> Options:
    """The options of supervisor_library, of supervisor_namespace, and of the logins that prove access."""
    library, namespaces = (
        mapping(inputs["library"], "gpu_namespace_library"),
        scoped_items(inputs, "gpu_namespace_namespaces"),
    )
    proves = boolean(inputs["verify_access"], "gpu_namespace_verify_access")
    return {
        "library": {**scope_of(inputs), **library} if library else None,
        "namespaces": namespaces,
        "logins": [
            {"namespace": item["name"], "supervisor": scope_of(item)}
            for item in namespaces
            if proves and item.get("state") != "absent"
        ],
    }


def tkg_clusters(inputs: Mapping[str, Any]) -> list[Options]:
    """For each declared cluster, the options of tkg_cluster, of supervisor_kubeconfig and of the role gpu_operator."""
    variable, clusters = "tkg_gpu_cluster_clusters", []
    for index, item in enumerate(named_items(inputs["items"], variable, within="namespace")):
        where = f"{variable}[{index}]"
        if item.pop("platform", "supervisor") != "supervisor":
            raise InvalidInput(f"{where}.platform must be supervisor.")
        if item.get("state", "present") != "present":
            raise InvalidInput(f"{where} cannot have state absent. The playbook delete_cluster deletes a cluster.")
        namespace = one_name(item.get("namespace"), f"{where}.namespace")
        supervisor = {**scope_of(inputs), **mapping(item.pop("supervisor", None), f"{where}.supervisor")}
        workload = {**supervisor, "namespace": namespace, "workload_cluster": item["name"]}
        dest = item.pop("kubeconfig_dest", None)
        stack = _stack({"supervisor": workload}, item.pop("operator", None), item.pop("validation", None), where)
        clusters.append(
            {
                "name": item["name"],
                "namespace": namespace,
                "cluster": {**item, "supervisor": supervisor},
                "kubeconfig": {**workload, "dest": dest} if dest else None,
                "stack": {**stack, "name": item["name"]},
            }
        )
    return clusters


def cluster_to_delete(inputs: Mapping[str, Any], confirmed: object) -> Options:
    """`confirmed` is the name, or namespace/name where the name is declared twice."""
    clusters = tkg_clusters(inputs)
    if confirmed in (None, ""):
        raise InvalidInput(
            "Say which cluster to delete, with -e tkg_gpu_cluster_confirm_delete=NAME. "
            f"Declared: {listing(item['name'] for item in clusters) or 'none'}."
        )
    wanted = one_name(confirmed, "tkg_gpu_cluster_confirm_delete")
    matches = [item for item in clusters if wanted in (item["name"], f"{item['namespace']}/{item['name']}")]
    if not matches:
        hint = near_names(wanted, (item["name"] for item in clusters))
        raise InvalidInput(f"tkg_gpu_cluster_clusters declares no cluster '{wanted}', so nothing is deleted.{hint}")
    if len(matches) > 1:
        paths = listing(f"{item['namespace']}/{item['name']}" for item in matches)
        raise InvalidInput(f"More than one cluster is named '{wanted}'. Confirm one of: {paths}.")
    options = matches[0]["cluster"]
    return {
        **given({key: options.get(key) for key in ("name", "namespace", "supervisor", "timeout")}),
        "state": "absent",
    }


def operator_clusters(inputs: Mapping[str, Any]) -> list[Options]:
    """An item is a Kubernetes connection with the options of gpu_operator, beside it or under `operator`."""
    stacks = []
    for index, item in enumerate(mappings(inputs["items"], "gpu_operator_clusters")):
        where = f"gpu_operator_clusters[{index}]"
        connection = {key: item.pop(key) for key in KUBERNETES_CONNECTION if key in item}
        if "supervisor" in connection:
            connection["supervisor"] = {**scope_of(inputs), **mapping(connection["supervisor"], f"{where}.supervisor")}
        name = connection.get("supervisor", {}).get("workload_cluster") or connection.get("context")
        name = item.pop("name", None) or name or connection.get("kubeconfig") or connection.get("host") or "the cluster"
        validation, nested = item.pop("validation", {}), mapping(item.pop("operator", None), f"{where}.operator")
        stacks.append({**_stack(connection, {**item, **nested} or None, validation, where), "name": name})
    return stacks


def _stack(connection: Options, operator: object, validation: object, where: str) -> Options:
    """Validation follows every operator that is installed, unless it is switched off."""
    installed = mapping(operator, f"{where}.operator")
    switched_off = str(validation).strip().lower() in ("false", "no")
    validates = not switched_off and (validation is not None or installed) and installed.get("state") != "absent"
    checks = mapping(None if switched_off or validation is True else validation, f"{where}.validation")
    return {
        "operator": {**installed, **connection} if installed else None,
        "validation": {**checks, **connection} if validates else None,
    }


def with_expected_nodes(stack: Mapping[str, Any], cluster: Mapping[str, Any]) -> Options:
    """The pools say how many GPU nodes to expect. With none there is nothing to validate."""
    nodes = sum(pool["replicas"] or 0 for pool in cluster["node_pools"] if pool["gpu"])
    validation = stack["validation"]
    if validation is not None and "expected_nodes" not in validation:
        validation = {**validation, "expected_nodes": nodes} if nodes else None
    return {**stack, "validation": validation}
