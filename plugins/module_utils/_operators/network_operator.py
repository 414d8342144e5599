"""The Network Operator as the task declares it, its Helm values and its NicClusterPolicy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.documents import Json, dig, is_terminating, merged
from .._core.errors import InvalidInput, NotAllowed, PreconditionFailed, Unsupported
from .._core.text import listing, whole_number
from .credentials import pull_credential
from .driver_proxy import parse_proxy, with_variables
from .helm_release import Chart
from .images import (
    MAINTENANCE,
    NFD,
    NVIDIA_REGISTRY,
    SRIOV,
    check_driver_image,
    host_of,
    image_name,
    image_rows,
    installed_registry,
    mirrored,
    mirrored_if_nvidias,
    parse_driver,
    with_pull_secret,
    with_registry,
)
from .installation import (
    NETWORK_OPERATOR,
    Installation,
    ReleaseChange,
    WantedRelease,
    change_phrases,
    difference,
    plan_release,
    raw_values,
    refuse_downgrade,
    wanted_release,
    with_cleanup_tolerations,
)
from .node_upgrades import DriverNode
from .rdma_node import RdmaNode
from .rdma_plugin import PLUGIN, declared_config, parse_device_ids, parse_resource_name, plugin_config, rdma_resources

POLICY_NAME = "nic-cluster-policy"
DRIVER = "ofedDriver"
UPGRADE_POLICY = (DRIVER, "upgradePolicy")
# The fields of the policy that decide where the driver's pods run.
PLACEMENT = ("nodeAffinity", "tolerations")
REPOSITORY = "nvcr.io/nvidia/mellanox"
IMAGES = {PLUGIN: "k8s-rdma-shared-dev-plugin", DRIVER: "doca-driver"}
# Newer charts tag all their images alike, and their init container shows the tag.
SHARED_TAG_PREFIX = "network-operator-"
INIT_CONTAINER = ("operator", "ofedDriver", "initContainer")


@dataclass(frozen=True)
class WantedNetwork:
    release: WantedRelease
    rdma: bool | None = None
    resource: str | None = None
    device_ids: Sequence[str] | None = None
    driver: Mapping[str, str] = field(default_factory=dict)
    proxy: Mapping[str, str] = field(default_factory=dict)
    policy: Mapping[str, Any] = field(default_factory=dict)
    expected_nodes: int = 1


@dataclass(frozen=True)
class NetworkStack:
    installation: Installation
    policy: Json | None = None
    nodes: Sequence[RdmaNode] = ()
    has_feature_rules: bool = False
    has_gpu_operator: bool = False
    all_nodes_tainted: bool = False
    drivers: Sequence[DriverNode] = ()
    # The pods that use an RDMA resource, each as namespace/name on node.
    users: Sequence[str] = ()

    @property
    def spec(self) -> Json:
        return dig(self.policy, "spec") or {}


@dataclass(frozen=True)
class PolicyChange:
    line: str | None
    spec: Json
    before: Json
    after: Json
    is_new_driver: bool = False
    stops_pods: bool = False


def wanted_network(params: Mapping[str, Any]) -> WantedNetwork:
    release = wanted_release(params, NETWORK_OPERATOR)
    if not release.present:
        return WantedNetwork(release)
    wanted = WantedNetwork(
        release=release,
        rdma=params.get("rdma"),
        resource=parse_resource_name(params.get("rdma_resource")),
        device_ids=parse_device_ids(params.get("rdma_devices")),
        driver=parse_driver(params.get("driver")),
        proxy=parse_proxy(params.get("proxy")),
        policy=raw_values(params.get("policy"), "policy"),
        expected_nodes=whole_number(params.get("expected_nodes", 1), "expected_nodes"),
    )
    check_driver_image(wanted.driver)
    if wanted.rdma is False and (wanted.resource or wanted.device_ids):
        raise InvalidInput("rdma_resource and rdma_devices have no effect with rdma: false. Remove them.")
    return wanted


def plan_network_release(current: NetworkStack, wanted: WantedNetwork, chart: Chart) -> ReleaseChange:
    installation, release = current.installation, current.installation.release
    if release is None and current.policy and not is_ours(current.policy):
        raise PreconditionFailed(
            f"The NicClusterPolicy {POLICY_NAME} belongs to a Network Operator that is not a Helm release. "
            "Remove that installation first."
        )
    values = dict(release.values) if release else {}
    if release is None and installation.has_other_nfd:
        # The rule that labels the NICs is of a kind that an older Node Feature Discovery does not serve.
        values = {"nfd": {"enabled": False, **({} if current.has_feature_rules else {"deployNodeFeatureRules": False})}}
    values = merged(with_registry(values, chart, release, wanted.release.registry), wanted.release.values)
    values = with_cleanup_tolerations(values, chart, current.all_nodes_tainted)
    credentials = []
    if wanted.release.login:
        registry = _registry(wanted, values, chart)
        host = host_of(f"{registry or wanted.driver.get('repository') or NVIDIA_REGISTRY}/")
        credentials.append(pull_credential(NETWORK_OPERATOR.pull_secret, wanted.release.login, host))
        subcharts = [NFD, *(name for name in (SRIOV, MAINTENANCE) if name in chart.values)] if registry else []
        paths = [("imagePullSecrets",), *((name, "imagePullSecrets") for name in subcharts)]
        values = with_pull_secret(values, paths, NETWORK_OPERATOR.pull_secret)
    change = plan_release(installation, wanted.release, chart, values, credentials)
    _refuse_disruption(current, wanted, _release_reloads(current, chart, values))
    return change


def plan_policy(current: NetworkStack, wanted: WantedNetwork, chart: Chart, values: Json) -> PolicyChange:
    if current.policy and is_terminating(current.policy):
        raise PreconditionFailed(f"The NicClusterPolicy {POLICY_NAME} is being deleted. Run the task again later.")
    spec = _target_spec(current, wanted, chart, values)
    refuse_downgrade(
        wanted.release, "driver.version", dig(current.spec, DRIVER, "version"), dig(spec, DRIVER, "version")
    )
    paths = difference(current.spec, spec)[0]
    reloads = [".".join(path) for path in paths if path[0] == DRIVER and path[:2] != UPGRADE_POLICY]
    reloads += [".".join(path) for path in paths if path[0] in PLACEMENT and DRIVER in current.spec]
    is_new_driver = bool(reloads or _release_reloads(current, chart, values))
    if DRIVER in spec and dig(wanted.policy, *UPGRADE_POLICY, "autoUpgrade") is not False:
        is_rolling = dig(current.spec, *UPGRADE_POLICY, "autoUpgrade")
        if any(node.needs_retry if is_rolling else node.is_outdated for node in current.drivers):
            reloads.append("outdated nodes to the driver that the NicClusterPolicy already names")
        if current.drivers and (is_new_driver or reloads):
            spec = merged(spec, {DRIVER: {"upgradePolicy": _rolling(upgrade_policy(spec))}})
    _refuse_disruption(current, wanted, reloads)
    changed, before, after = difference(current.spec, spec)
    withdraws = PLUGIN in current.spec and dig(spec, PLUGIN, "config") != dig(current.spec, PLUGIN, "config")
    if withdraws and not wanted.release.allow_driver_restart:
        _refuse_if_in_use(current, "Changing the RDMA resources")
    what = (
        "; ".join(change_phrases(list(changed), current.spec, spec))
        if current.policy
        else f"create with {listing(spec)}"
    )
    losing = current.users if withdraws else ()
    what += f"; this takes the device from {', '.join(losing)}" if losing else ""
    line = f"NicClusterPolicy {POLICY_NAME}: {what}" if changed else None
    return PolicyChange(line, spec, before, after, is_new_driver, bool(losing))


def upgrade_policy(spec: Json) -> Json:
    return dig(spec, *UPGRADE_POLICY) or {}


def check_removal(current: NetworkStack, wanted: WantedNetwork) -> list[str]:
    """Raises if the removal needs allow_driver_restart, and gives the warnings."""
    if current.installation.release and not wanted.release.allow_driver_restart:
        _refuse_if_in_use(current, "Removing the Network Operator")
    if current.has_gpu_operator and current.installation.runs_the_only_nfd:
        return [
            (
                "Removing the Network Operator also removes Node Feature Discovery, so the GPU Operator will not "
                "detect new nodes. If you keep the GPU Operator, run gpu_operator with values: {nfd: {enabled: true}}."
            )
        ]
    return []


def is_ours(policy: Json) -> bool:
    return NETWORK_OPERATOR.labels.items() <= (dig(policy, "metadata", "labels") or {}).items()


def network_summary(current: NetworkStack, chart: Chart, values: Json, spec: Json, is_applied: bool) -> Json:
    resources = rdma_resources(spec)
    return {
        "release": current.installation.release_name,
        "namespace": current.installation.namespace,
        "chart_version": chart.version,
        "registry": installed_registry(values, chart.values),
        "driver": {key: spec[DRIVER].get(key) for key in ("repository", "image", "version")}
        if DRIVER in spec
        else None,
        "rdma_resources": resources,
        "rdma_nodes": [node.name for node in current.nodes if node.offers(resources)],
        "ready": is_applied and (not spec or dig(current.policy, "status", "state") == "ready"),
    }


def network_images(current: NetworkStack, chart: Chart, values: Json, spec: Json, manifest: str) -> list[Json]:
    images = [image_name(part) for key, part in spec.items() if key != DRIVER and dig(part, "image")]
    if DRIVER in spec:
        os_tags = {node.os_tag for node in current.nodes if node.has_nic and node.os_tag} or {"ubuntu22.04"}
        images += [image_name(spec[DRIVER], suffix=f"-{tag}-amd64") for tag in os_tags]
        init_container = dig(merged(chart.values, values), *INIT_CONTAINER)
        images += [image_name(init_container)] if dig(init_container, "enable") else []
    effective = merged(chart.values, values)
    if dig(effective, "sriovNetworkOperator", "enabled"):
        images += filter(None, (dig(effective, SRIOV, "images") or {}).values())
    return image_rows(images, manifest, chart, installed_registry(values, chart.values))


def _target_spec(current: NetworkStack, wanted: WantedNetwork, chart: Chart, values: Json) -> Json:
    spec, release = current.spec, current.installation.release
    registry = _registry(wanted, values, chart)
    if wanted.rdma is False:
        spec = merged(spec, {PLUGIN: None})
    elif wanted.rdma or wanted.resource or wanted.device_ids:
        spec = merged(spec, {PLUGIN: {"config": declared_config(spec, wanted.resource, wanted.device_ids)}})
    if wanted.driver:
        driver = dict(wanted.driver)
        if "repository" in driver:
            driver["repository"] = mirrored_if_nvidias(driver["repository"], registry)
        spec = merged(spec, {DRIVER: driver})
    if wanted.proxy and DRIVER in spec:
        spec = merged(spec, {DRIVER: {"env": with_variables(spec[DRIVER].get("env"), wanted.proxy) or None}})

    old_registry = installed_registry(release.values, release.defaults) if release else None
    for key in (key for key in IMAGES if key in spec):
        part = {"image": IMAGES[key], **spec[key]}
        if part.get("repository") in (None, REPOSITORY, mirrored(REPOSITORY, old_registry)):
            is_new_place = wanted.release.registry or "repository" not in part
            part["repository"] = mirrored(REPOSITORY, registry) if is_new_place else part["repository"]
        spec = {**spec, key: part}
        if wanted.release.login:
            spec = with_pull_secret(spec, [(key, "imagePullSecrets")], NETWORK_OPERATOR.pull_secret)
    tag = str(dig(chart.values, *INIT_CONTAINER, "version"))
    old_tag = dig(release.defaults, *INIT_CONTAINER, "version") if release else None
    if PLUGIN in spec and tag.startswith(SHARED_TAG_PREFIX) and spec[PLUGIN].get("version") in (None, old_tag):
        spec = merged(spec, {PLUGIN: {"version": tag}})

    spec = merged(spec, wanted.policy)
    if PLUGIN in spec and not dig(spec, PLUGIN, "version"):
        raise Unsupported(
            f"Chart {chart.version} does not name the image tag of the RDMA plugin. Give the tag as "
            f"policy.{PLUGIN}.version."
        )
    if DRIVER in spec and not dig(spec, DRIVER, "version"):
        raise InvalidInput("The NIC driver needs driver.version, a tag of NVIDIA's image doca-driver without the OS.")
    plugin_config(spec)
    return spec


def _rolling(policy: Json) -> Json:
    """The driver's DaemonSet replaces no pod by itself. Its modules cannot be unloaded while pods use them."""
    return {"drain": {"enable": True}, **policy, "autoUpgrade": True}


def _release_reloads(current: NetworkStack, chart: Chart, values: Json) -> list[str]:
    release = current.installation.release
    if release is None or DRIVER not in current.spec:
        return []
    causes = [".".join(path) for path in difference(release.values, values)[0] if path[:2] == INIT_CONTAINER[:2]]
    return causes + (["the chart"] if chart.version != release.chart_version or release.status != "deployed" else [])


def _registry(wanted: WantedNetwork, values: Json, chart: Chart) -> str | None:
    return wanted.release.registry or installed_registry(values, chart.values)


def _refuse_disruption(current: NetworkStack, wanted: WantedNetwork, causes: Sequence[str]) -> None:
    driven = {node.name for node in current.drivers}
    working = [node.name for node in current.nodes if node.allocatable or node.name in driven]
    if causes and working and not wanted.release.allow_driver_restart:
        raise NotAllowed(
            ["allow_driver_restart"],
            f"Changing {listing(causes)} reloads the NIC driver of {listing(working)} and interrupts RDMA traffic on "
            "those nodes. Set allow_driver_restart: true to allow it.",
        )


def _refuse_if_in_use(current: NetworkStack, doing: str) -> None:
    busy = [node.name for node in current.nodes if node.in_use]
    if busy:
        raise NotAllowed(
            ["allow_driver_restart"],
            f"{doing} would take the device away from the pods that use RDMA on {listing(busy)}: "
            f"{listing(current.users)}. Stop the pods, or set allow_driver_restart: true.",
        )
