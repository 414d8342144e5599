"""What both operators do with the DaemonSets that they own."""

from __future__ import annotations

from .api import Api
from .controller import Controller
from .objects import TEMPLATE_HASH, Json, dig, name_of, namespace_of, path_of


def template_hash(pod: Json) -> str:
    return dig(pod, "metadata", "annotations", TEMPLATE_HASH, default="")


def roll_out(api: Api, cache: Controller, wanted: Json) -> bool:
    """Write the wanted DaemonSet if it differs, and say whether it is there and ready."""
    current = cache.one("daemonsets", name_of(wanted), namespace_of(wanted))
    if current is None or template_hash(current["spec"]["template"]) != template_hash(wanted["spec"]["template"]):
        api.apply(wanted)
        return False
    status = current["status"]
    if status.get("observedGeneration") != current["metadata"]["generation"]:
        return False
    return status["numberReady"] == status.get("updatedNumberScheduled", 0) == status["desiredNumberScheduled"]


def remove_all_but(api: Api, cache: Controller, policy: Json, wanted: list[Json]) -> None:
    for existing in cache.all("daemonsets"):
        owners = [owner["uid"] for owner in dig(existing, "metadata", "ownerReferences", default=[])]
        if policy["metadata"]["uid"] in owners and name_of(existing) not in map(name_of, wanted):
            api.delete(path_of(existing))


def collect_garbage(api: Api, cache: Controller, kind: str, policy: Json | None) -> None:
    """The real collector learns of a new kind only every 30 seconds."""
    for resource in (*cache.all("daemonsets"), *cache.all("pods")):
        for owner in dig(resource, "metadata", "ownerReferences", default=[]):
            if owner["kind"] == kind and owner["uid"] != dig(policy, "metadata", "uid"):
                api.delete(path_of(resource))


def offer(api: Api, registered: Json, prefix: str, resources: dict[str, str]) -> None:
    """A kubelet keeps the name of a resource whose plugin has gone, with a count of zero."""
    allocatable = dig(registered, "status", "allocatable", default={})
    current = {name: count for name, count in allocatable.items() if name.startswith(prefix)}
    offered = {**dict.fromkeys(current, "0"), **resources}
    if offered != current:
        api.patch(f"{path_of(registered)}/status", {"status": {"capacity": offered, "allocatable": offered}})
