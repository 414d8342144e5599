"""vSphere Namespaces and what is bound to them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.errors import Ambiguous, InvalidInput, NotFound, PreconditionFailed, TaskFailed
from .._core.plan import Unmet
from .._core.text import (
    as_list,
    dns_label,
    free_text,
    known_keys,
    listing,
    name_list,
    near_names,
    one_name,
    optional_number,
    whole_number,
)
from .namespace_contents import Contents
from .release_library import ids_named, near_libraries
from .zones import Zones, describe_zones, parse_zones, removed, reserved_classes, wanted_zones, zone_rows

ROLES = ("view", "edit", "owner")
SUBJECT_TYPES = ("user", "group")
LIMITS = {"cpu_mhz": ("CPU", "MHz"), "memory_mb": ("memory", "MB")}
LEAST_CPU_MHZ = 10


@dataclass(frozen=True)
class Subject:
    """Single sign-on ignores the letter case of names."""

    key: tuple[str, str, str]
    name: str = field(compare=False)
    domain: str = field(compare=False)

    @property
    def type(self) -> str:
        return self.key[0]

    def __str__(self) -> str:
        return f"{self.type} {self.name}@{self.domain}"


@dataclass(frozen=True)
class Namespace:
    """Libraries and policies are held by id; a policy's value is its limit in MB. `stored` is vCenter's document.

    `limits` has only those of LIMITS that are set. `zones` is None unless they were read.
    """

    name: str
    cluster: str
    state: str = "running"
    problems: tuple[str, ...] = ()
    has_pods: bool = False
    description: str = ""
    vm_classes: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()
    policies: Mapping[str, int | None] = field(default_factory=dict)
    access: Mapping[Subject, str] = field(default_factory=dict)
    limits: Mapping[str, int] = field(default_factory=dict)
    zones: Zones | None = None
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Catalogue:
    """What can be bound. Classes have the MOIDs of their VMs. Libraries and policies are names by id."""

    vm_classes: Mapping[str, frozenset[str]]
    libraries: Mapping[str, str]
    policies: Mapping[str, str]


@dataclass(frozen=True)
class Request:
    name: str
    exclusive: bool
    description: str | None
    vm_classes: tuple[str, ...] | None
    libraries: tuple[str, ...] | None
    policies: Mapping[str, int | None] | None
    access: Mapping[Subject, str] | None
    limits: Mapping[str, int] | None = None
    zones: Zones | None = None


def subject_of(kind: str, name: str, domain: str) -> Subject:
    return Subject((kind.lower(), name.casefold(), domain.casefold()), name, domain)


def parse_request(params: Mapping[str, Any]) -> Request:
    policies, access, description = params.get("storage_policies"), params.get("access"), params.get("description")
    request = Request(
        name=dns_label(params.get("name"), "name"),
        exclusive=bool(params.get("exclusive")),
        description=None if description is None else free_text(description),
        vm_classes=name_list(params.get("vm_classes"), "vm_classes"),
        libraries=name_list(params.get("content_libraries"), "content_libraries"),
        policies=None if policies is None else dict(map(_parse_policy, as_list(policies))),
        access=None if access is None else dict(map(_parse_access, as_list(access))),
        limits=None if params.get("limits") is None else _parse_limits(params["limits"]),
        zones=parse_zones(params.get("zones"), bool(params.get("exclusive"))),
    )
    lists = (request.vm_classes, request.libraries, request.policies, request.access, request.limits, request.zones)
    if params.get("state") == "absent" and any(item is not None for item in lists):
        raise InvalidInput(
            f"state: absent deletes the whole namespace '{request.name}', so it cannot be combined with bindings, "
            "limits or zones. To unbind something, use state: present, list what should remain, and set exclusive: "
            "true."
        )
    return request


def _parse_limits(value: object) -> dict[str, int]:
    fields = known_keys(value, ("cpu_mhz", "memory_mb"), "limits")
    limits = {key: whole_number(limit, f"limits: {key}") for key, limit in fields.items() if limit is not None}
    if 0 < limits.get("cpu_mhz", 0) < LEAST_CPU_MHZ:
        raise InvalidInput(f"limits: cpu_mhz is in MHz, and must be at least {LEAST_CPU_MHZ}, or 0 for no limit.")
    return limits


def _parse_policy(item: object) -> tuple[str, int | None]:
    fields = known_keys(item, ("name", "limit_mb"), "storage_policies") if isinstance(item, Mapping) else {"name": item}
    limit = optional_number(fields.get("limit_mb"), "storage_policies: limit_mb")
    return one_name(fields.get("name"), "storage_policies: name"), limit


def _parse_access(item: object) -> tuple[Subject, str]:
    keys = ("subject", "domain", "type", "role")
    fields = known_keys(item, keys, "An entry of access")
    name, domain, kind, role = (one_name(fields.get(key), f"access: {key}") for key in keys)
    for key, value, choices in (("type", kind, SUBJECT_TYPES), ("role", role, ROLES)):
        if value.lower() not in choices:
            raise InvalidInput(f"access: {key} must be one of {', '.join(choices)}, not '{value}'.")
    return subject_of(kind, name, domain), role.lower()


def wanted_namespace(request: Request, current: Namespace, catalogue: Catalogue) -> Namespace:
    """A name that is not in the catalogue yet stands in for its id, so that check mode can still show the plan."""
    if current.state == "removing":
        raise PreconditionFailed(f"The namespace '{current.name}' is being deleted. Run again once it is gone.")
    wanted = current if request.description is None else replace(current, description=request.description)
    kept = Namespace(current.name, current.cluster) if request.exclusive else current
    if request.vm_classes is not None:
        wanted = replace(wanted, vm_classes=kept.vm_classes | set(request.vm_classes))
    if request.libraries is not None:
        libraries = {_id_of(name, catalogue.libraries, "content library") or name for name in request.libraries}
        wanted = replace(wanted, libraries=kept.libraries | libraries)
    if request.policies is not None:
        policies = dict(kept.policies)
        for name, limit in request.policies.items():
            policy = _id_of(name, catalogue.policies, "storage policy")
            if policy is None:
                raise NotFound(f"There is no storage policy '{name}'.{near_names(name, catalogue.policies.values())}")
            policies[policy] = current.policies.get(policy) if limit is None else limit or None
        wanted = replace(wanted, policies=policies)
    if request.access is not None:
        staying = {
            subject: role for subject, role in current.access.items() if subject in {*kept.access, *request.access}
        }
        wanted = replace(wanted, access={**staying, **request.access})
    if request.limits is not None:
        limits = {**current.limits, **request.limits}
        wanted = replace(wanted, limits={key: limit for key, limit in limits.items() if limit})
    if request.zones is not None:
        wanted = replace(wanted, zones=wanted_zones(request.zones, current.zones or {}, request.exclusive))
    tolerated = reserved_classes(current.zones) - current.vm_classes
    if unbound := sorted(reserved_classes(wanted.zones) - wanted.vm_classes - tolerated):
        raise InvalidInput(
            f"The namespace '{current.name}' would have a reservation for the VM class {listing(unbound)}, which is "
            "not bound to it. Add the class to vm_classes, or set the count of the reservation to 0."
        )
    return wanted


def unmet_bindings(request: Request, catalogue: Catalogue) -> list[Unmet]:
    return [
        Unmet("vm_class", name, f"There is no VM class '{name}'.{near_names(name, catalogue.vm_classes)}")
        for name in dict.fromkeys(request.vm_classes or ())
        if name not in catalogue.vm_classes
    ] + [
        Unmet(
            "library",
            name,
            f"There is no content library '{name}'.{near_libraries(name, catalogue.libraries.values())}",
        )
        for name in dict.fromkeys(request.libraries or ())
        if _id_of(name, catalogue.libraries, "content library") is None
    ]


def _id_of(name: str, names_by_id: Mapping[str, str], kind: str) -> str | None:
    matches = sorted(ids_named(name, names_by_id))
    if len(matches) > 1:
        raise Ambiguous(f"More than one {kind} is named '{name}': {listing(matches)}. Give the id instead.")
    return next(iter(matches), None)


def settings(namespace: Namespace, catalogue: Catalogue) -> dict[str, Any]:
    policies = {catalogue.policies.get(key, key): limit for key, limit in namespace.policies.items()}
    return {
        "description": namespace.description,
        "vm_classes": sorted(namespace.vm_classes),
        "content_libraries": sorted(catalogue.libraries.get(key, key) for key in namespace.libraries),
        "storage_policies": [{"name": name, "limit_mb": policies[name]} for name in sorted(policies)],
        "access": [
            {"subject": subject.name, "domain": subject.domain, "type": subject.type, "role": namespace.access[subject]}
            for subject in sorted(namespace.access, key=lambda subject: subject.key)
        ],
        "limits": {key: namespace.limits.get(key) for key in LIMITS},
        "zones": zone_rows(namespace.zones),
    }


def row(namespace: Namespace | None, cluster_name: str, catalogue: Catalogue) -> dict[str, Any] | None:
    if namespace is None:
        return None
    place = {"name": namespace.name, "cluster": cluster_name, "cluster_moid": namespace.cluster}
    return {**place, "state": namespace.state, **settings(namespace, catalogue)}


def describe(before: Namespace | None, after: Namespace | None, catalogue: Catalogue, contents: Contents) -> list[str]:
    if after is None:
        held = f", with {contents}" if str(contents) else ""
        return [f"Namespace {before.name}: delete{held}"] if before and before.state != "removing" else []
    lines = [] if before else ["create"]
    old = before or Namespace(after.name, after.cluster)
    if old.description != after.description:
        lines.append(f"description {old.description!r} -> {after.description!r}")
    kinds: list[tuple[str, set[str], set[str], Mapping[str, str]]] = [
        ("VM class", set(old.vm_classes), set(after.vm_classes), {}),
        ("content library", set(old.libraries), set(after.libraries), catalogue.libraries),
        ("storage policy", set(old.policies), set(after.policies), catalogue.policies),
    ]
    in_use = _unbound_in_use(old, after, catalogue, contents)
    for kind, had, has, names in kinds:
        lines += sorted(f"bind {kind} {names.get(key, key)}" for key in has - had)
        for binding in sorted(f"{kind} {names.get(key, key)}" for key in had - has):
            lines.append(f"unbind {binding}" + (f", which {in_use[binding]}" if binding in in_use else ""))
    lines += [
        f"limit of storage policy {catalogue.policies.get(key, key)} "
        + " -> ".join(f"{size} MB" if size else "none" for size in (old.policies.get(key), limit))
        for key, limit in after.policies.items()
        if limit != old.policies.get(key)
    ]
    lines += [
        f"grant {role} to {who}" + (f", instead of {old.access[who]}" if who in old.access else "")
        for who, role in after.access.items()
        if old.access.get(who) != role
    ]
    lines += [f"revoke {role} from {who}" for who, role in old.access.items() if who not in after.access]
    for key, (resource, unit) in LIMITS.items():
        was, limit = old.limits.get(key), after.limits.get(key)
        if limit and limit != was:
            lines.append(f"limit {resource} to {limit} {unit}" + (f", instead of {was}" if was else ""))
        elif was and not limit:
            lines.append(f"lift the {resource} limit of {was} {unit}")
    lines += describe_zones(old.zones, after.zones)
    return [f"Namespace {after.name}: {line}" for line in lines]


def require_no_error(current: Namespace) -> None:
    if current.state == "error":
        reason = " ".join(current.problems) or "no reason given"
        raise TaskFailed(f"The namespace '{current.name}' is in the state error: {reason}")


def refuse_losses(current: Namespace, wanted: Namespace | None, catalogue: Catalogue, contents: Contents) -> None:
    if wanted is None and str(contents):
        loss = f"Deleting the namespace '{current.name}' would delete {contents}."
        raise PreconditionFailed(" ".join([loss, *contents.gaps, "To delete it anyway, set force."]))
    if wanted and (zones := removed(current.zones, wanted.zones)):
        raise PreconditionFailed(
            f"exclusive: true would remove the zone {listing(zones)} from the namespace '{current.name}', and the VMs "
            "and pods in that zone could not start again. Add the zone to the option zones, or set force."
        )
    if wanted and (in_use := _unbound_in_use(current, wanted, catalogue, contents)):
        uses = "; ".join(f"{binding} {users}" for binding, users in in_use.items())
        loss = (
            f"exclusive: true would remove bindings that the namespace '{current.name}' needs in order to add or "
            f"replace nodes: {uses}."
        )
        raise PreconditionFailed(
            " ".join([loss, *contents.gaps, "Add them to vm_classes or storage_policies, or set force."])
        )


def _unbound_in_use(before: Namespace, after: Namespace, catalogue: Catalogue, contents: Contents) -> dict[str, str]:
    users = {
        f"VM class {name}": contents.users_of_class(catalogue.vm_classes.get(name, ()))
        for name in sorted(before.vm_classes - after.vm_classes)
    } | {
        f"storage policy {catalogue.policies.get(key, key)}": contents.users_of_policy(key)
        for key in before.policies
        if key not in after.policies
    }
    return {binding: words for binding, words in users.items() if words}
