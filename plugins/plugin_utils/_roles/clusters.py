"""The module calls of the roles gpu_vm_class, gpu_namespace, tkg_gpu_cluster and gpu_operator."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ansible import constants

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import FALSE_WORDS, TRUE_WORDS, as_list, listing, near_names, one_name
from ...module_utils._tkg_standalone.cluster import PLATFORMS
from .common import Options, fingerprint, given, mapping, mappings, scope_of
from .gpu_stack import network_options
from .kube_target import KUBERNETES_CONNECTION, refuse_repeats, target_of

SUPERVISOR = "supervisor"
SLOT_CHECK_MODES = ("fail", "warn", "skip")
SCOPE_ALIASES = {"cluster_name": "cluster", "datacenter_name": "datacenter"}
STACK_MODULES = ("network_operator", "operator", "validation")
# The keys that identify a cluster, on a Supervisor or on standalone TKG.
IDENTIFYING = ("name", "namespace", "supervisor", "platform", "management_cluster", "config_file", "config")
DELETING = (*IDENTIFYING, "timeout")


def tkg_clusters(inputs: Mapping[str, Any], check_slots: object = "fail", host: str = "localhost") -> list[Options]:
    """For each declared cluster, the options of its modules and of the role gpu_operator."""
    variable, clusters = "tkg_gpu_cluster_clusters", {}
    mode = slot_check_mode(check_slots, "tkg_gpu_cluster_check_slots")
    for index, item in enumerate(mappings(inputs["items"], variable)):
        where = f"{variable}[{index}]"
        item["name"] = one_name(item.get("name"), f"{where}.name")
        platform = platform_of(item, where)
        is_absent = _is_absent(item, bool(inputs.get("may_be_absent")), where)
        item.pop("platform", None)
        network, operator, validation = (item.pop(key, None) for key in STACK_MODULES)
        if platform == SUPERVISOR:
            calls, connection = _supervisor_calls(item, scope_of(inputs), where)
        else:
            calls, connection = _standalone_calls(item, platform, _temporary_kubeconfig(host, index), where)
        key = (platform, calls["namespace"], item["name"])
        if key in clusters:
            raise InvalidInput(f"{variable} declares '{item['name']}' twice.")
        stack = {**_stack(connection, network, operator, validation, where), "name": item["name"]}
        clusters[key] = {
            **calls,
            "name": item["name"],
            "platform": platform,
            "path": "/".join(key),
            "check_slots": mode,
            "stack": stack,
            "is_absent": is_absent,
            "deletion": {**given({name: calls["cluster"].get(name) for name in DELETING}), "state": "absent"},
        }
    listed = list(clusters.values())
    confirmed = _confirmed(listed, inputs.get("confirmed")) if any(item["is_absent"] for item in listed) else []
    return [{**item, "is_confirmed": item["path"] in confirmed} for item in listed]


def _is_absent(item: Options, may_be_absent: bool, where: str) -> bool:
    if item.get("state") not in (None, "present", "absent"):
        raise InvalidInput(f"{where}.state must be present or absent, not {item['state']!r}.")
    if item.get("state") == "absent" and not may_be_absent:
        raise InvalidInput(
            f"{where} has state absent, which only the playbooks site and delete_cluster act on. "
            "Run one of them, or remove the item."
        )
    return item.get("state") == "absent"


def _confirmed(clusters: Sequence[Options], confirmed: object) -> list[str]:
    """`confirmed` is a list, or names with commas between them."""
    names = [name for item in as_list(confirmed or []) for name in str(item).split(",") if name.strip()]
    return [_confirmed_cluster(clusters, name)["path"] for name in names]


def platform_of(item: Mapping[str, Any], where: str) -> str:
    platform = SUPERVISOR if item.get("platform") is None else one_name(item["platform"], f"{where}.platform").lower()
    if platform not in (SUPERVISOR, *PLATFORMS):
        raise InvalidInput(f"{where}.platform must be one of {listing((SUPERVISOR, *PLATFORMS))}, not '{platform}'.")
    return platform


def _supervisor_calls(item: Options, scope: Options, where: str) -> tuple[Options, Options]:
    """The options of tkg_cluster and supervisor_kubeconfig, and the connection to the workload cluster."""
    namespace = one_name(item.get("namespace"), f"{where}.namespace")
    supervisor = {**scope, **given(mapping(item.pop("supervisor", None), f"{where}.supervisor"))}
    # A deletion would drop these, and reach a cluster of the same name on the role's own Supervisor.
    if direct := [key for key in KUBERNETES_CONNECTION if item.get(key) is not None]:
        raise InvalidInput(
            f"{where}: this role logs in through the Supervisor, and cannot use {listing(direct)}. "
            "Put the connection options under the key supervisor."
        )
    workload = {**supervisor, "namespace": namespace, "workload_cluster": item["name"]}
    dest = item.pop("kubeconfig_dest", None)
    calls = {
        **slot_check_target(supervisor, namespace),
        "task_file": "supervisor_cluster.yml",
        "cluster": {**item, "supervisor": supervisor},
        "kubeconfig": {**workload, "dest": dest} if dest else None,
    }
    return calls, {"supervisor": workload}


def _standalone_calls(item: Options, platform: str, kubeconfig: str, where: str) -> tuple[Options, Options]:
    if "node_pools" in item:
        raise InvalidInput(f"{where}: on {platform} the GPU nodes are declared as workers, not as node_pools.")
    namespace = item.get("namespace") or mapping(item.get("config"), f"{where}.config").get("NAMESPACE") or "default"
    calls = {
        "namespace": one_name(namespace, f"{where}.namespace"),
        "task_file": "standalone_cluster.yml",
        "cluster": {**item, "platform": platform},
        "temporary_kubeconfig": kubeconfig,
    }
    return calls, {"kubeconfig": kubeconfig}


def _temporary_kubeconfig(host: str, index: int) -> str:
    """In Ansible's own folder for this run, which is private to the user and is removed even after Ctrl-C."""
    return os.path.join(constants.DEFAULT_LOCAL_TMP, f"gpuops-{fingerprint([host, index])[:12]}.kubeconfig")


def slot_check_mode(value: object, variable: str) -> str:
    word = str(value).strip().lower()
    if word not in SLOT_CHECK_MODES:
        raise InvalidInput(f"{variable} must be one of {listing(SLOT_CHECK_MODES)}, not {value!r}.")
    return word


def slot_check_target(supervisor: Mapping[str, Any], namespace: str) -> Options:
    """The vCenter options within `supervisor`, and a `place` that is equal for clusters sure to share their hosts."""
    options = {SCOPE_ALIASES.get(key, key): value for key, value in supervisor.items()}
    vcenter = given({**options, "address": None, "namespace": None, "workload_cluster": None})
    place = fingerprint([vcenter.get("hostname"), vcenter.get("datacenter"), vcenter.get("cluster", namespace)])
    return {"namespace": namespace, "vcenter": vcenter, "place": place}


def cluster_to_delete(inputs: Mapping[str, Any], confirmed: object) -> Options:
    """`confirmed` is the name. Where that is declared twice, it is namespace/name or platform/namespace/name."""
    clusters = tkg_clusters({**inputs, "may_be_absent": True, "confirmed": None})
    if confirmed in (None, ""):
        raise InvalidInput(
            "Say which cluster to delete, with -e tkg_gpu_cluster_confirm_delete=NAME. "
            f"Declared clusters: {listing(item['name'] for item in clusters) or 'none'}."
        )
    return dict(_confirmed_cluster(clusters, confirmed)["deletion"])


def _confirmed_cluster(clusters: Sequence[Options], confirmed: object) -> Options:
    wanted = one_name(confirmed, "tkg_gpu_cluster_confirm_delete")
    matches = [item for item in clusters if f"/{item['path']}".endswith(f"/{wanted}")]
    if not matches:
        hint = near_names(wanted, (item["name"] for item in clusters))
        raise InvalidInput(f"tkg_gpu_cluster_clusters declares no cluster '{wanted}', so nothing is deleted.{hint}")
    if len(matches) > 1:
        paths = listing(item["path"] for item in matches)
        raise InvalidInput(
            f"More than one cluster is named '{wanted}'. Set tkg_gpu_cluster_confirm_delete to one of: {paths}."
        )
    return matches[0]


def operator_clusters(inputs: Mapping[str, Any]) -> list[Options]:
    """An item is a Kubernetes connection with the options of gpu_operator, beside it or under `operator`."""
    stacks, targets = [], []
    for index, item in enumerate(mappings(inputs["items"], "gpu_operator_clusters")):
        where = f"gpu_operator_clusters[{index}]"
        # First, or a connection under `operator` would leave the other modules with the default kubeconfig.
        item.update(given(mapping(item.pop("operator", None), f"{where}.operator")))
        target = target_of(item, inputs, inputs.get("site") or {}, where)
        validation, network = item.pop("validation", {}), item.pop("network_operator", None)
        operator = {key: value for key, value in item.items() if key not in ("name", *KUBERNETES_CONNECTION)}
        stacks.append({**_stack(target.connection, network, operator or None, validation, where), "name": target.name})
        targets.append(target)
    refuse_repeats(targets, "gpu_operator_clusters")
    return stacks


def _stack(connection: Options, network: object, operator: object, validation: object, where: str) -> Options:
    """Validation follows every operator that is installed, unless it is switched off."""
    installed = mapping(operator, f"{where}.operator")
    word = str(validation).strip().lower()
    switched_off = word in FALSE_WORDS
    validates = not switched_off and (validation is not None or installed) and installed.get("state") != "absent"
    checks = given(mapping(None if switched_off or word in TRUE_WORDS else validation, f"{where}.validation"))
    rdma = network_options(network, installed, f"{where}.network_operator")
    return {
        "network_operator": {**rdma, **connection} if rdma else None,
        "operator": {**installed, **connection} if installed else None,
        "validation": {**checks, **connection} if validates else None,
    }


def with_expected_nodes(stack: Mapping[str, Any], cluster: Mapping[str, Any]) -> Options:
    """The pools say how many GPU nodes and GPUs to expect. With none there is nothing to validate."""
    pools = [pool for pool in cluster["node_pools"] if pool["gpu"]]
    nodes = sum(pool["replicas"] or 0 for pool in pools)
    gpus = sum((pool["replicas"] or 0) * (pool.get("gpus_per_node") or 1) for pool in pools)
    validation = stack["validation"]
    if validation is not None and "expected_nodes" not in validation:
        validation = {"expected_gpus": gpus, **validation, "expected_nodes": nodes} if nodes else None
    network = stack["network_operator"]
    if network is not None and not nodes:
        network = {"expected_nodes": 0, **network}
    return {**stack, "network_operator": network, "validation": validation}
