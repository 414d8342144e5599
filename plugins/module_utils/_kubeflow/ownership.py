"""What belongs to others and must be left alone, and what a removal keeps."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from .._core.documents import Json, dig, is_terminating, name_of
from .._core.errors import PreconditionFailed
from .._core.text import listing
from .exposure import leads_outside
from .objects import CLAIM, CRD, WEBHOOK_KINDS, group_of, is_ours, key_of
from .release import NAMESPACES
from .secrets import opens_data

CONTROLLERS = {"cert_manager": re.compile(r"(.+-)?cert-manager"), "istio": re.compile(r"istiod(-.+)?")}
PROFILE = "Profile"
# A CRD takes its objects along, a Profile its namespace, and a namespace its volumes.
HOLDS_DATA = (CRD, "Namespace", CLAIM, "PersistentVolume", PROFILE)


def foreign_controllers(deployments: Sequence[Json]) -> dict[str, str]:
    """The components that someone else installed, each with its Deployment."""
    found = {}
    for component, pattern in CONTROLLERS.items():
        running = [item for item in deployments if pattern.fullmatch(name_of(item))]
        if running and not any(map(is_ours, running)):
            found[component] = str(key_of(running[0]))
    return found


def refuse_foreign_istio(foreign: dict[str, str]) -> None:
    if "istio" in foreign:
        raise PreconditionFailed(
            f"The cluster has an Istio that this module did not install ({foreign['istio']}). Kubeflow's login needs "
            "its own Istio settings, which would overwrite the existing settings. Use a cluster that has neither "
            "Istio nor another Kubeflow."
        )


def is_part_of(item: Json, component: str) -> bool:
    """Of cert-manager or Istio themselves, and not what Kubeflow asks of them."""
    namespace, name = key_of(item)[1:]
    if component == "istio":
        return "istio-system" in (namespace, name) or (item["kind"] == CRD and name.endswith(".istio.io"))
    if item["kind"] == CRD:
        return name.endswith(".cert-manager.io")
    return namespace == "cert-manager" or (namespace in ("", "kube-system") and name.startswith("cert-manager"))


def refuse_foreign_objects(existing: Iterable[Json]) -> None:
    """A namespace may have been prepared for Kubeflow. It is used, and never becomes ours."""
    existing = list(existing)
    foreign = [str(key_of(item)) for item in existing if not is_ours(item) and item["kind"] != "Namespace"]
    if foreign:
        raise PreconditionFailed(
            "These objects already exist, and this module does not take over objects that it did not install: "
            f"{listing(foreign, 5)}. Delete them, or omit the component that contains them."
        )
    leaving = [str(key_of(item)) for item in existing if is_terminating(item)]
    if leaving:
        raise PreconditionFailed(
            f"These objects are still being deleted: {listing(leaving, 5)}. Run the task again when they are gone."
        )


def holds_data(item: Json) -> bool:
    """The passwords of the databases stay with their volumes."""
    return item["kind"] in HOLDS_DATA or opens_data(item)


def used_by_others(instances: Iterable[Json], profiles: Collection[str]) -> list[Json]:
    """Custom objects outside Kubeflow's namespaces and its users' workspaces."""
    inside = {*NAMESPACES, *profiles}
    return [
        item
        for item in instances
        if not is_ours(item) and item["kind"] != PROFILE and dig(item, "metadata", "namespace") not in inside
    ]


def spare_shared(
    to_delete: Sequence[Json], users: Sequence[Json], foreign: Collection[str]
) -> tuple[list[Json], list[str]]:
    """What may go, and warnings. `users` are others' objects of our CRDs, and `foreign` others' components."""
    certificates = [item for item in users if group_of(item) == "cert-manager.io"]
    spared, warnings = set(foreign), []
    if certificates and "cert_manager" not in spared and any(is_part_of(item, "cert_manager") for item in to_delete):
        spared.add("cert_manager")
        warnings.append(
            f"cert-manager is not removed, because these objects outside Kubeflow use it: {_names(certificates)}."
        )
    going = []
    for item in (item for item in to_delete if not any(is_part_of(item, component) for component in spared)):
        defined = (dig(item, "spec", "group"), dig(item, "spec", "names", "kind")) if item["kind"] == CRD else None
        if own_users := [user for user in users if (group_of(user), user["kind"]) == defined]:
            warnings.append(
                f"{key_of(item)} is not removed, because these objects outside Kubeflow use it: {_names(own_users)}."
            )
        else:
            going.append(item)
    return going, warnings


def _names(objects: Iterable[Json]) -> str:
    return listing((str(key_of(item)) for item in objects), 3)


def removal_stages(to_delete: Sequence[Json]) -> list[list[Json]]:
    """Each is gone before the next begins, so that controllers still run while their finalizers are needed."""

    def stage(item: Json) -> int:
        if leads_outside(item):
            return -1
        if item["kind"] == PROFILE:
            return 0
        if item["kind"] in WEBHOOK_KINDS:
            return 1
        if "." in key_of(item).kind:
            return 2
        return {CRD: 4, "Namespace": 5}.get(item["kind"], 3)

    ordered = sorted(to_delete, key=key_of)
    return [[item for item in ordered if stage(item) == number] for number in sorted(set(map(stage, to_delete)))]
