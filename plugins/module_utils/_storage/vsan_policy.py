"""Storage policies, as far as their vSAN rules for failures, RAID and stripes go."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.errors import GpuopsError, InvalidInput, PreconditionFailed, TaskFailed
from .._core.plan import Unmet
from .._core.text import (
    counted,
    dns_label,
    folded,
    free_text,
    listing,
    name_list,
    near_names,
    one_name,
    optional_number,
    tidy,
)
from .._supervisor.namespace import Namespace
from .vsan import VsanCluster

LONGEST_NAME = 80
MOST_FAILURES = 3
MOST_STRIPES = 12
# RAID 1 goes with any number but 0.
FAILURES_BY_RAID = {0: 0, 5: 1, 6: 2}
ERASURE_CODED = (5, 6)


@dataclass(frozen=True)
class StoragePolicy:
    """The three rules are None in a policy that has none for vSAN."""

    id: str | None
    name: str
    description: str = ""
    failures_to_tolerate: int | None = None
    raid: int | None = None
    stripes: int | None = None
    # It is for a stretched cluster, where the failures are those of whole sites.
    spans_sites: bool = False

    @property
    def is_vsan(self) -> bool:
        return self.failures_to_tolerate is not None

    @property
    def protection(self) -> str:
        return f"RAID {self.raid} with {counted(self.failures_to_tolerate or 0, 'failure')} to tolerate"


@dataclass(frozen=True)
class Request:
    name: str
    present: bool
    description: str | None
    failures_to_tolerate: int | None
    raid: int | None
    stripes: int | None
    namespaces: tuple[str, ...]


def raid_level(failures_to_tolerate: int, erasure_coded: bool) -> int:
    """vSAN stores a method and a number of failures. The level follows from the two."""
    if not failures_to_tolerate:
        return 0
    return 1 if not erasure_coded else 5 if failures_to_tolerate == 1 else 6


def hosts_needed(failures_to_tolerate: int, raid: int, esa: bool) -> int:
    if raid == 5:
        return 3 if esa else 4
    return 6 if raid == 6 else 2 * failures_to_tolerate + 1


def parse_request(params: Mapping[str, Any]) -> Request:
    description, namespaces = params.get("description"), name_list(params.get("namespaces"), "namespaces") or ()
    request = Request(
        name=tidy(one_name(params.get("name"), "name")),
        present=params.get("state") != "absent",
        description=None if description is None else free_text(description),
        failures_to_tolerate=optional_number(
            params.get("failures_to_tolerate"), "failures_to_tolerate", 0, MOST_FAILURES
        ),
        raid=None if params.get("raid") is None else _parse_raid(params["raid"]),
        stripes=optional_number(params.get("stripes"), "stripes", 1, MOST_STRIPES),
        namespaces=tuple(dict.fromkeys(dns_label(name, "namespaces") for name in namespaces)),
    )
    if len(request.name) > LONGEST_NAME:
        raise InvalidInput(f"name has {len(request.name)} characters. A policy's name has at most {LONGEST_NAME}.")
    failures, raid = request.failures_to_tolerate, request.raid
    if failures is not None and raid is not None and FAILURES_BY_RAID.get(raid, failures) != failures:
        raise InvalidInput(
            f"RAID {raid} tolerates {counted(FAILURES_BY_RAID[raid], 'failure')}, but failures_to_tolerate is "
            f"{failures}. RAID 5 tolerates 1 failure, RAID 6 tolerates 2, and RAID 1 tolerates up to {MOST_FAILURES}."
        )
    if request.namespaces and not request.present:
        raise InvalidInput(
            f"state: absent deletes the policy '{request.name}', so it cannot be combined with namespaces. To remove "
            "the policy from a namespace, use supervisor_namespace with exclusive."
        )
    return request


def _parse_raid(value: object) -> int:
    match = re.fullmatch(r"(?:raid[- ]?)?([0156])", folded(str(value)))
    if not match:
        raise InvalidInput(f"raid must be 1, 5 or 6, or 0 for no redundancy, not {value!r}.")
    return int(match[1])


def find_policy(request: Request, policies: Sequence[StoragePolicy]) -> StoragePolicy | None:
    for policy in policies:
        if tidy(policy.name) == request.name:
            return policy
    for policy in policies:
        if request.present and folded(policy.name) == folded(request.name):
            raise PreconditionFailed(
                f"The policy '{policy.name}' differs from '{request.name}' only in letter case, so both would be the "
                "same storage class. Use its spelling, or another name."
            )
    return None


def wanted_policy(request: Request, current: StoragePolicy | None) -> StoragePolicy:
    failures, raid = request.failures_to_tolerate, request.raid
    start = current or StoragePolicy(None, request.name, "", FAILURES_BY_RAID.get(1 if raid is None else raid, 1), 1, 1)
    if request.description is not None:
        start = replace(start, description=request.description)
    if (failures, raid, request.stripes) == (None, None, None):
        return start
    if start.failures_to_tolerate is None:
        raise PreconditionFailed(
            f"The policy '{start.name}' has no vSAN rules, and adding some would change where it places volumes. "
            "Choose another name."
        )
    failures = start.failures_to_tolerate if failures is None else failures
    level = raid_level(failures, (start.raid if raid is None else raid) in ERASURE_CODED)
    if raid is None and start.raid in ERASURE_CODED and failures not in (1, 2):
        raise InvalidInput(
            f"The policy '{start.name}' has RAID {start.raid}, and erasure coding tolerates 1 or 2 failures. "
            "Give raid: 1 as well."
        )
    if raid is not None and request.failures_to_tolerate is None and level != raid:
        raise InvalidInput(
            f"The policy '{start.name}' has {start.protection}, and RAID {raid} tolerates a different number of "
            f"failures. To confirm the change, give failures_to_tolerate: {FAILURES_BY_RAID.get(raid, 1)} as well."
        )
    wanted = replace(start, failures_to_tolerate=failures, raid=level, stripes=request.stripes or start.stripes)
    if start.spans_sites and changes_protection(start, wanted):
        raise PreconditionFailed(
            f"The policy '{start.name}' is for a stretched cluster. Change its failures and RAID in the vSphere Client."
        )
    return wanted


def changes_protection(before: StoragePolicy | None, after: StoragePolicy) -> bool:
    return before is None or before.protection != after.protection


def changes_rules(before: StoragePolicy | None, after: StoragePolicy) -> bool:
    return changes_protection(before, after) or (before is not None and before.stripes != after.stripes)


def require_enough_hosts(
    policy: StoragePolicy, clusters: Sequence[VsanCluster], where: str, unread: Sequence[GpuopsError] = ()
) -> None:
    """A policy belongs to the whole vCenter, so one cluster is enough. `unread` are the errors of further ones."""

    def needed(cluster: VsanCluster) -> int:
        return hosts_needed(policy.failures_to_tolerate or 0, policy.raid or 0, cluster.esa)

    with_vsan = [cluster for cluster in clusters if cluster.enabled]
    if unread and all(cluster.hosts < needed(cluster) for cluster in with_vsan):
        raise unread[0]
    if not with_vsan:
        raise PreconditionFailed(
            f"vSAN is not turned on in {where}, so no volume could have the policy '{policy.name}'."
        )
    if all(cluster.hosts < needed(cluster) for cluster in with_vsan):
        shortages = listing(f"'{item.name}' needs {needed(item)} hosts and has {item.hosts}" for item in with_vsan)
        raise PreconditionFailed(
            f"There are too few hosts for the policy '{policy.name}' ({policy.protection}): cluster {shortages}. Add "
            "hosts, or change raid or failures_to_tolerate. For a cluster with a witness, set check_hosts: false."
        )


def stripe_caveats(policy: StoragePolicy, clusters: Sequence[VsanCluster]) -> list[str]:
    with_vsan = [cluster for cluster in clusters if cluster.enabled]
    if (policy.stripes or 1) == 1 or not with_vsan or not all(cluster.esa for cluster in with_vsan):
        return []
    return [
        f"The stripes of the policy '{policy.name}' have no benefit on vSAN ESA, which distributes data automatically."
    ]


def reapply_caveats(policy: StoragePolicy, users: int) -> list[str]:
    text = (
        f"The policy '{policy.name}' is used by {counted(users, 'object')}. Existing objects keep their old layout "
        "until you reapply the policy in the vSphere Client, which moves data."
    )
    return [text] if users else []


def refuse_deleting_in_use(policy: StoragePolicy, users: Sequence[str], namespaces: Sequence[Namespace]) -> None:
    bound = [namespace.name for namespace in namespaces if policy.id in namespace.policies]
    reasons = [f"is used by {counted(len(users), 'object')} ({listing(users, 5)})"] if users else []
    reasons += [f"is bound to the namespace {listing(bound)}"] if bound else []
    if reasons:
        raise PreconditionFailed(
            f"The policy '{policy.name}' cannot be deleted, because it {' and '.join(reasons)}. "
            "Assign another policy to them first."
        )


def require_stored(request: Request, found: StoragePolicy | None) -> str:
    """Gives its id."""
    if found is None or found.id is None:
        raise TaskFailed(f"vCenter accepted the policy '{request.name}', but does not show it.")
    return found.id


def unbound(request: Request, policy: StoragePolicy | None, namespaces: Sequence[Namespace]) -> list[str]:
    """Those that the request names and that lack the policy, or do not exist."""
    for namespace in namespaces:
        if namespace.state == "removing":
            raise PreconditionFailed(
                f"The namespace '{namespace.name}' is being deleted, so no policy can be bound to it."
            )
    bound = {namespace.name for namespace in namespaces if policy and policy.id in namespace.policies}
    return [name for name in request.namespaces if name not in bound]


def missing_namespaces(request: Request, known: Sequence[str]) -> list[Unmet]:
    return [
        Unmet("namespace", name, f"There is no vSphere Namespace '{name}'.{near_names(name, known)}")
        for name in request.namespaces
        if name not in known
    ]


def describe_binding(request: Request, namespace: str) -> str:
    return f"Namespace {namespace}: bind storage policy {request.name}"


def diff_side(policy: StoragePolicy | None, namespaces: Sequence[str]) -> dict[str, Any]:
    return {**settings(policy), **({"namespaces": list(namespaces)} if namespaces else {})}


def settings(policy: StoragePolicy | None) -> dict[str, Any]:
    keys = ("description", "failures_to_tolerate", "raid", "stripes")
    return {key: getattr(policy, key) for key in keys} if policy else {}


def row(policy: StoragePolicy | None) -> dict[str, Any] | None:
    return {"name": policy.name, "id": policy.id, **settings(policy)} if policy else None


def describe(before: StoragePolicy | None, after: StoragePolicy | None) -> list[str]:
    if after is None:
        return [f"Storage policy {before.name}: delete"] if before else []
    if before is None:
        return [f"Storage policy {after.name}: create, {after.protection}, {counted(after.stripes or 1, 'stripe')}"]
    old = settings(before)
    return [
        f"Storage policy {after.name}: {key} {old[key]!r} -> {value!r}"
        for key, value in settings(after).items()
        if value != old[key]
    ]
