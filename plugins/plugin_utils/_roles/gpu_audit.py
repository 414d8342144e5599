"""What a site file means for the audit. Only the keys that it needs are read, and no secret of an installation."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._audit.request import POLICY_SETTINGS, parse_fail_on
from ...module_utils._audit.rule import why_it_fails
from ...module_utils._core.text import as_list, boolean, folded
from ...module_utils._report.audit_lines import verdict
from .clusters import SUPERVISOR, platform_of
from .common import Options, given, mapping, mappings, named_items, scope_of
from .kube_target import DIRECT_LOCATING, KUBERNETES_CONNECTION, target_of


def call(inputs: Mapping[str, Any], site: Mapping[str, Any]) -> Options:
    """The options of gpu_audit. The role fails by itself, once it has shown the findings."""
    _thresholds(inputs)
    clusters = list(_declared_clusters(site, mappings(inputs["clusters"], "gpu_audit_clusters")))
    policies = _present(site, "vsan_storage_policies")
    options = {
        **{key: inputs[key] for key in ("skip", "dest", "formats", "name")},
        "discover": None if inputs["discover"] is None else boolean(inputs["discover"], "gpu_audit_discover"),
        "check_license": boolean(inputs["check_license"], "gpu_audit_check_license"),
        "directpath_profiles": [item["name"] for item in _present(site, "gpu_report_profiles")],
        "vm_classes": [item["name"] for item in _present(site, "gpu_vm_class_classes")],
        "namespaces": _namespaces(_present(site, "gpu_namespace_namespaces"), policies),
        "storage_policies": [_picked(item, ("name", *POLICY_SETTINGS)) for item in policies],
        "vsan_services": _services(mapping(site.get("vsan_storage_services"), "vsan_storage_services")),
        "clusters": clusters,
    }
    return {**scope_of(inputs), **given(options)}


def result(inputs: Mapping[str, Any], examined: Options) -> Options:
    keys = ("findings", "first_broken_link", "not_examined", "rules", "counts", "files", "changes")
    failure = why_it_fails(examined, *_thresholds(inputs))
    return {**{key: examined[key] for key in keys}, "verdict": verdict(examined), "failure": failure}


def _thresholds(inputs: Mapping[str, Any]) -> tuple[str | None, bool]:
    return (
        parse_fail_on(inputs["fail_on"], "gpu_audit_fail_on"),
        boolean(inputs["fail_on_unexamined"], "gpu_audit_fail_on_unexamined"),
    )


def _picked(item: Mapping[str, Any], keys: tuple[str, ...]) -> Options:
    return given({key: item.get(key) for key in keys})


def _is_present(item: Mapping[str, Any]) -> bool:
    return bool(item.get("state") != "absent")


def _present(site: Mapping[str, Any], variable: str) -> list[Options]:
    return list(filter(_is_present, named_items(site.get(variable), variable)))


def _namespaces(declared: list[Options], policies: list[Options]) -> list[Options]:
    """A policy can also name the namespaces that it is bound to."""
    namespaces = {}
    for item in declared:
        entries = as_list(item.get("storage_policies") or [])
        names = [entry.get("name") if isinstance(entry, Mapping) else entry for entry in entries]
        namespaces[item["name"]] = {**_picked(item, ("name", "vm_classes")), "storage_policies": names}
    for policy in policies:
        for name in as_list(policy.get("namespaces") or []):
            namespaces.setdefault(name, {"name": name, "storage_policies": []})["storage_policies"].append(
                policy["name"]
            )
    return list(namespaces.values())


def _services(declared: Options) -> Options:
    """ReadWriteMany needs both the file service and file volumes, so it is not wanted if either is declared off."""
    parts = _picked(declared, ("file_service", "file_volumes"))
    files = [boolean(value, f"vsan_storage_services.{key}") for key, value in parts.items()]
    return given({**scope_of(declared), "unmap": declared.get("unmap"), "file_service": all(files) if files else None})


def _declared_clusters(site: Mapping[str, Any], further: list[Options]) -> Iterator[Options]:
    """The module joins the items that reach one cluster. A kubeconfig_dest stands for the cluster that wrote it."""
    by_file: dict[object, Options] = {}
    without_file: dict[str, Options] = {}
    variable = "tkg_gpu_cluster_clusters"
    for index, item in enumerate(mappings(site.get(variable), variable)):
        if item.get("state") == "absent":
            continue
        place = _created_place(item, f"{variable}[{index}]")
        if item.get("kubeconfig_dest"):
            by_file[_absolute(item["kubeconfig_dest"])] = place
        elif "standalone" in place:
            without_file[folded(str(item.get("name")))] = place
        needs_gpus = "supervisor" not in place and item.get("operator")
        yield {**place, **({"expected_nodes": 1} if needs_gpus else {}), **_validation(item)}

    def place_of(item: Options, where: str) -> Options:
        locates = _picked(item, (*DIRECT_LOCATING, "supervisor"))
        if not locates and (unreachable := without_file.get(folded(str(item.get("name"))))):
            return unreachable
        reached = given(target_of(item, {}, site, where).connection)
        path = None if reached.get("context") else reached.get("kubeconfig")
        return (path and by_file.get(_absolute(path))) or {**_picked(item, ("name",)), **reached}

    for index, declared in enumerate(mappings(site.get("gpu_operator_clusters"), "gpu_operator_clusters")):
        item = {**declared, **_picked(declared.get("operator") or {}, ("state", *KUBERNETES_CONNECTION))}
        if _is_present(item):
            place = place_of(item, f"gpu_operator_clusters[{index}]")
            yield {**place, **({} if "supervisor" in place else {"expected_nodes": 1}), **_validation(item)}
    for index, item in enumerate(mappings(site.get("kubeflow_clusters"), "kubeflow_clusters")):
        if _is_present(item):
            place = place_of(item, f"kubeflow_clusters[{index}]")
            yield {**place, "kubeflow": _picked(item, ("components", "registry"))}
    for index, item in enumerate(further):
        yield item if item.get("standalone") else {**item, **place_of(item, f"gpu_audit_clusters[{index}]")}


def _created_place(item: Options, where: str) -> Options:
    if platform_of(item, where) != SUPERVISOR:
        return given({"name": item.get("name"), "standalone": True, "kubeconfig": item.get("kubeconfig_dest")})
    supervisor = given(mapping(item.get("supervisor"), f"{where}.supervisor"))
    return {"supervisor": {**supervisor, "namespace": item.get("namespace"), "workload_cluster": item.get("name")}}


def _absolute(path: object) -> str:
    return os.path.abspath(os.path.expanduser(str(path).strip()))


def _validation(item: Options) -> Options:
    validation = item.get("validation")
    return _picked(validation, ("expected_nodes", "cuda_version")) if isinstance(validation, Mapping) else {}
