"""Every function that a role or a playbook may call through the filter `role_logic`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import (
    clusters,
    esxi_gpu,
    esxi_gpu_result,
    gpu_audit,
    gpu_stack,
    kube_target,
    kubeflow,
    shifts,
    site,
    tables,
    vsan_storage,
)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "clusters.cluster_to_delete": clusters.cluster_to_delete,
    "clusters.operator_clusters": clusters.operator_clusters,
    "clusters.tkg_clusters": clusters.tkg_clusters,
    "clusters.with_expected_nodes": clusters.with_expected_nodes,
    "esxi_gpu.declaration": esxi_gpu.declaration,
    "esxi_gpu.groups": esxi_gpu.groups,
    "esxi_gpu.jobs": esxi_gpu.jobs,
    "esxi_gpu_result.batches": esxi_gpu_result.batches,
    "esxi_gpu_result.failure": esxi_gpu_result.failure,
    "esxi_gpu_result.hosts_left": esxi_gpu_result.hosts_left,
    "esxi_gpu_result.outcome": esxi_gpu_result.outcome,
    "gpu_audit.call": gpu_audit.call,
    "gpu_audit.result": gpu_audit.result,
    "gpu_stack.validation_options": gpu_stack.validation_options,
    "kube_target.variables_to_read": kube_target.variables_to_read,
    "kubeflow.calls": kubeflow.calls,
    "kubeflow.result": kubeflow.result,
    "kubeflow.summary": kubeflow.summary,
    "shifts.chosen": shifts.chosen,
    "shifts.scalings": shifts.scalings,
    "shifts.summary": shifts.summary,
    "site.summary": site.summary,
    "site.unexplained": site.unexplained,
    "tables.node_table": tables.node_table,
    "vsan_storage.calls": vsan_storage.calls,
    "vsan_storage.obstacles": vsan_storage.obstacles,
}
