"""A standalone TKG cluster as the task and its file declare it. None always means "leave it as it is"."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.documents import Json, dig, named
from .._core.errors import InvalidInput, PreconditionFailed
from .._core.text import boolean, dns_label, listing, optional_name, optional_number, quoted_text, whole_number
from .._tkg.cluster import CONTROL_PLANE_SIZES, parse_version, version_matches
from .._tkg.topology import OS_ANNOTATION, mappings_in
from .._vcenter.device import NVIDIA
from .config import (
    CONTROL_PLANE_TYPES,
    WORKER_TYPES,
    ZONE_COUNTS,
    Variables,
    config_variables,
    creation_variables,
    declared_variables,
    nvidia_cards,
    option_variables,
)
from .instance_types import EXAMPLES, gpu_count, instance_type

PLATFORMS = ("aws", "azure", "vsphere")
PLAN_POOLS = {"dev": ("md-0",), "prod": ("md-0", "md-1", "md-2")}


@dataclass(frozen=True)
class ConfigFile:
    """A flat file has `variables`. A class-based one has `cluster`, and its `text` is used as it is."""

    variables: Variables = field(default_factory=dict, repr=False)
    cluster: Json | None = field(default=None, repr=False)
    text: str = field(default="", repr=False)


@dataclass(frozen=True)
class Machines:
    """The control plane or one pool. `gpus` is for each node."""

    name: str
    replicas: int | None = None
    ready: int | None = None
    instance_type: str | None = None
    gpus: int | None = None
    os_name: str | None = None
    os_version: str | None = None
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Identity:
    name: str
    namespace: str
    platform: str
    # As the task names it. Without it, the CLI's current context stands in, but not for removing anything.
    management_cluster: str | None = None

    @property
    def title(self) -> str:
        return f"cluster {self.namespace}/{self.name}"


@dataclass(frozen=True)
class Standalone:
    """`workers` is a total over the plan's pools, where `pools` do not have sizes of their own."""

    identity: Identity
    control_plane: Machines
    pools: tuple[Machines, ...]
    workers: int | None = None
    file: ConfigFile = field(default_factory=ConfigFile)
    version: str | None = None
    enforces_workers: bool = True
    allow_scale_in: bool = False

    @property
    def variables(self) -> Variables:
        """The flat file to create it from."""
        identity = self.identity
        return creation_variables(self.file.variables, identity.platform, identity.name, identity.namespace)

    @property
    def release_prefix(self) -> str | None:
        """It ends in a separator, so that v1.26.1 does not select v1.26.14."""
        if self.version is None or "+" in self.version:
            return self.version and self.version.replace("+", "---")
        return self.version + ("." if self.version.count(".") == 1 else "---")


def identity_of(params: Mapping[str, Any], file: ConfigFile) -> Identity:
    name = dns_label(params["name"], "name")
    given = [params.get("namespace"), config_variables(params.get("config")).get("NAMESPACE")]
    if file.cluster:
        given.append(dig(file.cluster, "metadata", "namespace") or "default")
        if (own := dig(file.cluster, "metadata", "name")) != name:
            held = f"the Cluster {own}" if own else "a Cluster with no name"
            raise InvalidInput(f"name is {name}, but config_file holds {held}.")
    names = sorted({dns_label(item, "namespace") for item in given if item is not None})
    if len(names) > 1:
        raise InvalidInput(f"The options and the configuration name different namespaces: {listing(names)}.")
    namespace = names[0] if names else dns_label(file.variables.get("NAMESPACE", "default"), "NAMESPACE")
    return Identity(
        name, namespace, params["platform"], optional_name(params.get("management_cluster"), "management_cluster")
    )


def wanted_standalone(params: Mapping[str, Any], file: ConfigFile) -> Standalone:
    identity = identity_of(params, file)
    wanted = _from_manifest(identity, params, file) if file.cluster else _from_variables(identity, params, file)
    stated = optional_number(dig(params, "workers", "gpus_per_node"), "workers.gpus_per_node", 1)
    pools = tuple(replace(pool, gpus=stated) if pool.gpus is None else pool for pool in wanted.pools)
    if wanted.control_plane.replicas not in (None, *CONTROL_PLANE_SIZES):
        raise InvalidInput(f"The control plane needs 1, 3 or 5 nodes, not {wanted.control_plane.replicas}.")
    if all(pool.gpus == 0 for pool in pools):
        raise InvalidInput(_no_gpu(identity.platform, pools))
    for pool in (pool for pool in pools if pool.gpus != 0):
        if stated not in (None, pool.gpus):
            raise InvalidInput(
                f"workers.gpus_per_node is {stated}, but these workers have {pool.gpus}. Remove the option."
            )
        if pool.os_name not in (None, "ubuntu"):
            raise InvalidInput(
                f"NVIDIA's driver needs Ubuntu on the GPU workers, not {pool.os_name}. Set the OS to ubuntu."
            )
        if pool.os_version and not re.fullmatch(r"[0-9]{2}\.[0-9]{2}", pool.os_version):
            raise InvalidInput(f"The OS version '{pool.os_version}' is not an Ubuntu version such as \"20.04\".")
    return replace(
        wanted,
        pools=pools,
        version=None if params.get("version") is None else parse_version(params["version"]),
        allow_scale_in=bool(params.get("allow_scale_in")),
    )


def new_pools(wanted: Standalone) -> tuple[Machines, tuple[Machines, ...]]:
    """The control plane and the pools that TKG makes of this declaration."""
    if wanted.file.cluster:
        if any(pool.os_name is None for pool in wanted.pools if pool.gpus != 0):
            raise InvalidInput(f"config_file: each GPU pool needs os-name=ubuntu in its annotation {OS_ANNOTATION}.")
        return wanted.control_plane, wanted.pools
    platform, plan = wanted.identity.platform, wanted.variables["CLUSTER_PLAN"]
    pools = wanted.pools[: len(PLAN_POOLS[plan])]
    if platform == "vsphere" and nvidia_cards(wanted.variables) is None:
        raise InvalidInput(f"A new {wanted.identity.title} needs workers.pci_devices, such as 10de:1eb8 for a T4.")
    if platform != "vsphere" and pools[0].instance_type is None:
        raise InvalidInput(f"A new {wanted.identity.title} needs workers.instance_type, such as {EXAMPLES[platform]}.")
    if all(pool.gpus == 0 for pool in pools):
        raise InvalidInput(_no_gpu(platform, pools))
    if pools[0].replicas is None:
        total = len(pools) if wanted.workers is None else wanted.workers
        if total < len(pools):
            raise InvalidInput(f"The plan {plan} needs at least {len(pools)} workers, not {total}.")
        sizes = [total // len(pools) + (index < total % len(pools)) for index in range(len(pools))]
        pools = tuple(replace(pool, replicas=size) for pool, size in zip(pools, sizes))
    return replace(wanted.control_plane, replicas=wanted.control_plane.replicas or len(pools)), pools


def is_class_based(cluster: Json) -> bool:
    return bool(dig(cluster, "spec", "topology", "class"))


def require_platform(cluster: Json, identity: Identity) -> None:
    """`cluster` is the Cluster that the CLI would create."""
    built_on = str(dig(cluster, "spec", "topology", "class") or dig(cluster, "spec", "infrastructureRef", "kind"))
    found = re.match(rf"(?:tkg-)?({'|'.join(PLATFORMS)})(?:-default|cluster)", built_on.lower())
    if found and found[1] != identity.platform:
        raise PreconditionFailed(
            f"platform is {identity.platform}, but the tanzu CLI would create {identity.title} on {found[1]}. "
            "Make the right management cluster its current context."
        )


def _no_gpu(platform: str, pools: Sequence[Machines]) -> str:
    if platform == "vsphere":
        return "The workers' PCI devices include no NVIDIA GPU. Add one, such as 10de:1eb8 for a T4."
    types = listing(dict.fromkeys(str(pool.instance_type) for pool in pools))
    return f"The workers' instance type {types} has no NVIDIA GPU. Choose one that has, such as {EXAMPLES[platform]}."


def _from_variables(identity: Identity, params: Mapping[str, Any], file: ConfigFile) -> Standalone:
    platform, variables = identity.platform, declared_variables(params, file.variables)

    def word(name: str) -> str | None:
        return quoted_text(variables[name], name).lower() if name in variables else None

    plan = word("CLUSTER_PLAN") or "dev"
    if plan not in PLAN_POOLS:
        raise InvalidInput(f"CLUSTER_PLAN must be dev or prod, not {plan}.")
    if word("OS_ARCH") not in (None, "amd64"):
        raise InvalidInput(f"The OS architecture must be amd64, not {word('OS_ARCH')}.")
    counts = {name: optional_number(variables.get(name), name, 1) for name in (*ZONE_COUNTS, "WORKER_MACHINE_COUNT")}
    zones = ZONE_COUNTS[: len(PLAN_POOLS[plan])]
    sizes = [counts[name] for name in zones] if all(counts[name] for name in zones) else []
    cards = nvidia_cards(variables) if platform == "vsphere" else None
    types = [variables.get(name) for name in WORKER_TYPES.get(platform, ())]
    pools = []
    for index, name in enumerate(PLAN_POOLS["prod"]):
        own_type = next(filter(None, types[index : index + 1] + types[:1]), None)
        gpus = gpu_count(platform, own_type) if cards is None else len(cards)
        size = sizes[index] if index < len(sizes) else None
        pools.append(Machines(name, size, None, own_type, gpus, word("OS_NAME"), word("OS_VERSION")))
    size = optional_number(variables.get("CONTROL_PLANE_MACHINE_COUNT"), "CONTROL_PLANE_MACHINE_COUNT")
    autoscales = boolean(variables.get("ENABLE_AUTOSCALER", "false"), "ENABLE_AUTOSCALER")
    if autoscales and dig(params, "workers", "replicas") is not None:
        raise InvalidInput("workers.replicas conflicts with ENABLE_AUTOSCALER. Use workers.initial_replicas instead.")
    return Standalone(
        identity,
        Machines("control plane", size, instance_type=variables.get(CONTROL_PLANE_TYPES.get(platform, ""))),
        tuple(pools),
        workers=None if sizes else counts["WORKER_MACHINE_COUNT"],
        file=ConfigFile(variables),
        enforces_workers=not autoscales and dig(params, "workers", "initial_replicas") is None,
    )


def _from_manifest(identity: Identity, params: Mapping[str, Any], file: ConfigFile) -> Standalone:
    shaping = [option for option, name, value in option_variables(params)] + ["config"] * bool(params.get("config"))
    if shaping:
        raise InvalidInput(
            f"config_file holds a Cluster, which is used as it is. Put {listing(dict.fromkeys(shaping))} into the file."
        )
    platform, topology = identity.platform, dig(file.cluster, "spec", "topology")
    deployments = mappings_in(dig(topology, "workers", "machineDeployments"))
    if not deployments:
        raise InvalidInput("config_file: its Cluster needs spec.topology, with a class and worker pools.")
    require_platform(file.cluster or {}, identity)
    # The CLI applies such a file as it is, whatever release its flags name.
    own_version = str(topology.get("version"))
    if params.get("version") is not None and not _is_same_release(parse_version(params["version"]), own_version):
        raise InvalidInput(
            f"version is {params['version']}, but config_file has {own_version}. Remove the option version."
        )

    def machines(name: str, part: Any, role: str) -> Machines:
        settings = mappings_in(dig(part, "variables", "overrides")) + mappings_in(topology.get("variables"))
        own = dig(named(settings, role), "value")
        own_type = optional_name(dig(own, "instanceType") or dig(own, "vmSize"), f"config_file: {name}")
        own_type = instance_type(own_type, platform, "config_file") if own_type and platform != "vsphere" else None
        devices = mappings_in(dig(named(settings, "pci"), "value", role, "devices"))
        cards = sum(device.get("vendorId") == NVIDIA for device in devices)
        image = dict(re.findall(r"([-a-z]+)=([^,\s]+)", str(dig(part, "metadata", "annotations", OS_ANNOTATION))))
        size = dig(part, "replicas")
        return Machines(
            name,
            None if size is None else whole_number(size, f"config_file: the replicas of {name}"),
            instance_type=own_type,
            gpus=cards if platform == "vsphere" else gpu_count(platform, own_type),
            os_name=image.get("os-name"),
            os_version=image.get("os-version"),
        )

    control_plane = machines("control plane", topology.get("controlPlane"), "controlPlane")
    return Standalone(
        identity,
        replace(control_plane, os_name=None, os_version=None),
        tuple(machines(dns_label(pool.get("name"), "config_file: a pool"), pool, "worker") for pool in deployments),
        file=file,
    )


def _is_same_release(first: str, second: str) -> bool:
    return version_matches(first, second) or version_matches(second, first)
