"""The items with state: absent, which the playbook site deletes after its other stages."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._core.text import as_list

CLUSTERS = "tkg_gpu_cluster_clusters"
REMOVABLE = ("gpu_vm_class_classes", "gpu_namespace_namespaces", CLUSTERS)


def absent_items(value: object, variable: str) -> tuple[list[str], list[str]]:
    """Their names, and an error for each that is declared present too: every run would create and delete it.

    Clusters may share a name, so their role checks them itself.
    """
    states = [
        (str(item.get("name")).strip(), item.get("state") == "absent")
        for item in as_list(value)
        if isinstance(item, Mapping)
    ]
    absent = [name for name, is_absent in states if is_absent]
    twice = [name for name in absent if variable != CLUSTERS and (name, False) in states]
    return absent, [f"{variable} declares '{name}' twice, as present and as absent." for name in twice]
