"""What a vSphere Namespace offers to its clusters, and what a cluster needs of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, label, name_of
from .._core.errors import NotFound
from .._core.plan import Unmet
from .._core.text import natural_key, near_names
from .._vcenter.device import NVIDIA
from .cluster import WantedCluster, version_numbers
from .release import Release

TKC_GROUP = "run.tanzu.vmware.com"
TKC_VERSIONS = ("v1alpha3", "v1alpha2")
PUBLIC_NAMESPACE = "vmware-system-vks-public"
LEGACY_CLASS = "tanzukubernetescluster"
BUILTIN_CLASS = re.compile(r"builtin-generic-(v[0-9]+\.[0-9]+\.[0-9]+)")
FIRST_CLASS_WITH_NEW_VARIABLES = (3, 2, 0)
STORAGE_QUOTA_SUFFIX = ".storageclass.storage.k8s.io/requests.storage"


@dataclass(frozen=True)
class ClusterClass:
    """`namespace` is set only for a class outside the cluster's own namespace."""

    name: str
    namespace: str | None = None
    variables: frozenset[str] = frozenset()
    # The oldest and the newest Kubernetes that it supports, where it says.
    oldest: tuple[int, ...] = ()
    newest: tuple[int, ...] = ()

    def supports(self, version: str) -> bool:
        minor = version_numbers(version)[:2]
        return self.oldest <= minor <= (self.newest or minor)

    @property
    def has_old_variables(self) -> bool:
        if self.variables & {"nodePoolVolumes", "volumes"}:
            return "volumes" not in self.variables
        builtin = BUILTIN_CLASS.fullmatch(self.name)
        return version_numbers(builtin[1]) < FIRST_CLASS_WITH_NEW_VARIABLES if builtin else self.name == LEGACY_CLASS


@dataclass(frozen=True)
class Catalog:
    """None stands for what this user may not read or this Supervisor does not report. It is not checked.

    `api_version` is that of the task's cluster, and also determines its kind.
    """

    api_version: str
    cluster_classes: Sequence[ClusterClass] = ()
    vm_class_gpus: Mapping[str, int | None] | None = None
    storage_classes: frozenset[str] | None = None
    releases: Sequence[Release] | None = None
    zones: frozenset[str] | None = None

    @property
    def is_tkc(self) -> bool:
        return self.api_version in TKC_VERSIONS

    @property
    def release_fixes_os(self) -> bool:
        return self.api_version == "v1alpha2"

    def gpus(self, vm_class: str | None) -> int | None:
        return (self.vm_class_gpus or {}).get(vm_class or "")

    def has_gpu(self, vm_class: str | None) -> bool | None:
        count = self.gpus(vm_class)
        return None if count is None else count > 0


def cluster_class_of(document: Json, own_namespace: str) -> ClusterClass:
    namespace = document["metadata"]["namespace"]
    variables = dig(document, "status", "variables") or dig(document, "spec", "variables") or ()
    names = frozenset(variable["name"] for variable in variables)
    oldest, newest = (
        version_numbers(label(document, f"kubernetes.vmware.com/{end}-version-supported") or "")[:2]
        for end in ("min", "max")
    )
    return ClusterClass(name_of(document), None if namespace == own_namespace else namespace, names, oldest, newest)


def gpu_count(vm_class: Json) -> int | None:
    """None for a class whose devices do not say what they are, such as a device group."""
    devices = dig(vm_class, "spec", "hardware", "devices") or {}
    config = dig(vm_class, "spec", "configSpec") or {}
    backings = [dig(change, "device", "backing") for change in config.get("deviceChange") or ()]
    listed = len(devices.get("vgpuDevices") or ()) + sum(
        device.get("vendorID") == NVIDIA for device in devices.get("dynamicDirectPathIODevices") or ()
    )
    # A class may show the same devices in both places.
    if count := max(listed, sum(map(_is_gpu, backings))):
        return count
    has_groups = dig(config, "deviceGroups", "deviceGroup")
    is_opaque = config.get("xml") or has_groups or any(dig(item, "deviceClass") for item in backings)
    return None if is_opaque else 0


def _is_gpu(backing: Json | None) -> bool:
    vendors = [device.get("vendorId") for device in dig(backing, "allowedDevice") or ()]
    return bool(dig(backing, "vgpu")) or NVIDIA in vendors


def storage_classes_in(quotas: Sequence[Json] | None, policy_quotas: Sequence[Json] | None) -> frozenset[str] | None:
    """An assigned policy shows in a ResourceQuota or, on newer Supervisors, only as a StoragePolicyQuota.

    A list is None if this user may not read it, and so is the answer if what was read does not settle it.
    """
    keys = (key for quota in quotas or () for key in dig(quota, "spec", "hard") or ())
    limited = frozenset(key.removesuffix(STORAGE_QUOTA_SUFFIX) for key in keys if key.endswith(STORAGE_QUOTA_SUFFIX))
    totals = [dig(quota, "status", "total") for quota in policy_quotas or ()]
    found = limited | {entry["storageClassName"] for total in totals for entry in total or ()}
    is_whole = policy_quotas is not None and all(totals) and (quotas is not None or totals)
    return found if limited or is_whole else None


def choose_cluster_class(wanted: WantedCluster, catalog: Catalog) -> ClusterClass:
    """The class that was asked for, or else the newest built-in one for the version. An own copy comes first."""
    classes = sorted(catalog.cluster_classes, key=lambda item: item.namespace is not None)
    if wanted.cluster_class:
        matches = [item for item in classes if item.name == wanted.cluster_class]
    else:
        builtin = [item for item in classes if BUILTIN_CLASS.fullmatch(item.name)]
        fitting = [item for item in builtin if wanted.version is None or item.supports(wanted.version)]
        matches = fitting or [item for item in classes if item.name == LEGACY_CLASS]
    if not matches:
        built_in = f"built-in ClusterClass for Kubernetes {wanted.version}"
        which = f"ClusterClass '{wanted.cluster_class}'" if wanted.cluster_class else built_in
        raise NotFound(
            f"Namespace {wanted.namespace} offers no {which}. Set cluster_class to a class that it offers."
            + near_names(wanted.cluster_class or "", (item.name for item in classes))
        )
    return max(matches, key=lambda item: natural_key(item.name))


def missing_namespace(namespace: str) -> Unmet:
    return Unmet(
        "namespace", namespace, f"The vSphere Namespace '{namespace}' does not exist. supervisor_namespace creates it."
    )


def missing_gpu(pool: str, vm_class: str) -> Unmet:
    return Unmet(
        "gpu",
        vm_class,
        f"Pool {pool} has gpu: true, but its VM class {vm_class} has no NVIDIA GPU. "
        "Choose another class, or give this one a GPU with vm_class_pci.",
        "precondition",
    )


def missing_classes(
    namespace: str, vm_classes: Iterable[str], storage_classes: Iterable[str], catalog: Catalog
) -> list[Unmet]:
    def missing(kind: str, noun: str, option: str, needed: Iterable[str], offered: Iterable[str] | None) -> list[Unmet]:
        if offered is None:
            return []
        return [
            Unmet(
                kind,
                name,
                f"Namespace {namespace} has no {noun} '{name}'. Add it to the option {option} of supervisor_namespace."
                + (near_names(name, offered) if offered else ""),
            )
            for name in sorted(set(needed) - set(offered))
        ]

    return [
        *missing("vm_class", "VM class", "vm_classes", vm_classes, catalog.vm_class_gpus),
        *missing("storage_class", "storage class", "storage_policies", storage_classes, catalog.storage_classes),
    ]


def require_zone(namespace: str, pool: str, zone: str, catalog: Catalog) -> None:
    if catalog.zones is not None and zone not in catalog.zones:
        raise NotFound(f"Namespace {namespace} has no zone '{zone}' for pool {pool}.{near_names(zone, catalog.zones)}")


def is_class_of_policy(storage_class: str, policy: str) -> bool:
    """A storage class is named after its policy, in lower case and with hyphens for what a name cannot hold."""
    return _letters(storage_class).removesuffix("latebinding") == _letters(policy)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
