"""The Network Operator. It acts only while the pod of its Deployment runs."""

from __future__ import annotations

import json
import re

from .api import Api, ApiError, tolerating_races
from .containers import ready_pod
from .controller import Controller
from .daemon_sets import collect_garbage, offer, remove_all_but, roll_out
from .machine import Node, Surroundings
from .node_features import FEATURE
from .node_upgrades import NodeUpgrades
from .objects import Json, dig, env_of, has_condition, labels_of, name_of, namespace_of, owned_by, workload
from .operands import GPU_TOLERATION, image_of

POLICY_NAME = "nic-cluster-policy"
HAS_MELLANOX_DEVICE = FEATURE + "pci-15b3.present"
# By policy key: the DaemonSet, the label `app` of its pods, and its name in status.appliedStates.
PARTS = {
    "ofedDriver": ("mofed-ds", "mofed", "state-OFED"),
    "rdmaSharedDevicePlugin": ("rdma-shared-dp-ds", "rdma-shared-dp", "state-RDMA-device-plugin"),
}


class NetworkOperator:
    def __init__(self, api: Api, cache: Controller, surroundings: Surroundings) -> None:
        self._api = api
        self._cache = cache
        self._surroundings = surroundings
        self._upgrades = NodeUpgrades(api, cache, "ofed")

    def reconcile(self) -> None:
        policy = self._cache.one("nic_policies", POLICY_NAME)
        collect_garbage(self._api, self._cache, "NicClusterPolicy", policy)
        for node in list(self._surroundings.nodes.values()):
            registered = self._cache.one("nodes", node.name)
            if registered:
                with tolerating_races():
                    offer(self._api, registered, "rdma/", self._offered(node, policy))
        pods = [
            it for it in self._cache.all("pods") if labels_of(it).get("app.kubernetes.io/name") == "network-operator"
        ]
        namespace = next((namespace_of(pod) for pod in pods if has_condition(pod, "Ready")), None)
        for entry in self._cache.all("nic_policies") if namespace else ():
            with tolerating_races():
                self._api.set_status(entry, self._run(entry, namespace))

    def _run(self, policy: Json, namespace: str) -> Json:
        if name_of(policy) != POLICY_NAME:
            return {"state": "ignore", "reason": f"Unsupported NicClusterPolicy instance {name_of(policy)}"}
        spec = policy["spec"]
        if "rdmaSharedDevicePlugin" in spec and _resources(spec["rdmaSharedDevicePlugin"].get("config", "")) is None:
            return {"state": "error", "reason": "spec.rdmaSharedDevicePlugin.config: Invalid json of configList"}
        wanted = {key: _daemon_set(policy, key, namespace) for key in PARTS if key in spec}
        remove_all_but(self._api, self._cache, policy, list(wanted.values()))
        try:
            ready = {key: self._roll_out(daemon_set) for key, daemon_set in wanted.items()}
        except ApiError as error:
            if error.status not in (403, 422):
                raise
            return {"state": "error", "reason": str(error)}
        with tolerating_races():
            driver = self._cache.one("daemonsets", PARTS["ofedDriver"][0], namespace)
            self._upgrades.reconcile(driver, dig(spec, "ofedDriver", "upgradePolicy", default={}))
        states = {None: "ignore", True: "ready", False: "notReady"}
        applied = [{"name": part[2], "state": states[ready.get(key)]} for key, part in PARTS.items()]
        return {"state": states[all(ready.values())], "appliedStates": applied}

    def _roll_out(self, wanted: Json) -> bool:
        """Unlike the GPU Operator, this one does not take a DaemonSet with no pods for ready."""
        current = self._cache.one("daemonsets", name_of(wanted), namespace_of(wanted))
        return roll_out(self._api, self._cache, wanted) and bool(dig(current, "status", "desiredNumberScheduled"))

    def _offered(self, node: Node, policy: Json | None) -> dict[str, str]:
        plugin = policy and node.nics and ready_pod(self._cache, node.name, {"app": "rdma-shared-dp"})
        if not plugin or ("ofedDriver" in policy["spec"] and not ready_pod(self._cache, node.name, {"app": "mofed"})):
            return {}
        entries = _resources(env_of(plugin["spec"]["containers"][0]).get("CONFIG", "")) or []
        matching = [entry for entry in entries if any(_selects(entry["selectors"], nic) for nic in node.nics)]
        return {f"rdma/{entry['resourceName']}": _quantity(entry["rdmaHcaMax"]) for entry in matching}


def _daemon_set(policy: Json, key: str, namespace: str) -> Json:
    name, app = PARTS[key][:2]
    settings = {**policy["spec"].get("global", {}), **policy["spec"][key]}
    container = {
        "name": app,
        "image": image_of(settings, "-ubuntu22.04-amd64" if key == "ofedDriver" else ""),
        "env": [*settings.get("env", []), {"name": "CONFIG", "value": settings.get("config", "")}],
        "securityContext": {"privileged": True},
    }
    pod = {
        "nodeSelector": {HAS_MELLANOX_DEVICE: "true"},
        "tolerations": [*dig(policy, "spec", "tolerations", default=[]), GPU_TOLERATION],
        "imagePullSecrets": [{"name": secret} for secret in settings.get("imagePullSecrets", [])],
        "containers": [container],
    }
    daemon_set = workload("DaemonSet", name, namespace, {"app": app}, pod)
    if key == "ofedDriver":
        daemon_set["spec"]["updateStrategy"] = {"type": "OnDelete"}
    return owned_by(policy, daemon_set)


def _resources(config: str) -> list[Json] | None:
    """The plugin's configList, or None if it is malformed."""
    try:
        entries = json.loads(config)["configList"]
        valid = all(
            re.fullmatch(r"\w+", entry["resourceName"])
            and isinstance(entry["rdmaHcaMax"], int)
            and all(isinstance(values, list) for values in entry["selectors"].values())
            for entry in entries
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return entries if valid and entries else None


def _selects(selectors: Json, nic: str) -> bool:
    """IDs are compared as text, so 0x15b3 and 15B3 select nothing."""
    facts = dict(zip(("vendors", "deviceIDs"), nic.split(":")), drivers="mlx5_core", linkTypes="ether")
    return all(facts.get(key) in values for key, values in selectors.items() if values)


def _quantity(count: int) -> str:
    """The form in which the API server stores it: 1000 is 1k."""
    return f"{count // 1000}k" if count and count % 1000 == 0 else str(count)
