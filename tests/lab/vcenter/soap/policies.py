"""/pbm/sdk: storage policies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyVmomi import pbm

from ..fleet_items import new_uuid
from ..storage import ERASURE_CODING, MIRRORING, VSAN, Property, StoragePolicy
from .objects import Call, invalid_argument

OBJECTS = {"ServiceInstance": pbm.ServiceInstance, "ProfileManager": pbm.profile.ProfileManager}
LONGEST_NAME = 80
_STORAGE, _REQUIREMENT = "STORAGE", "REQUIREMENT"
_RANGES = {"hostFailuresToTolerate": range(4), "stripeWidth": range(1, 13)}
_Constraints = pbm.profile.SubProfileCapabilityConstraints


def _content(call: Call) -> Any:
    return pbm.ServiceInstanceContent(
        aboutInfo=pbm.AboutInfo(name="PBM", version="2.0", instanceUuid=call.state.root.moid),
        sessionManager=pbm.auth.SessionManager("SessionManager"),
        capabilityMetadataManager=pbm.capability.CapabilityMetadataManager("CapabilityMetadataManager"),
        profileManager=pbm.profile.ProfileManager("ProfileManager"),
        complianceManager=pbm.compliance.ComplianceManager("complianceManager"),
        placementSolver=pbm.placement.PlacementSolver("placementSolver"),
    )


def _query(call: Call, resource_type: Any, category: str | None) -> list[Any]:
    if resource_type.resourceType != _STORAGE:
        raise invalid_argument("resourceType")
    policies = call.state.storage_policies if category in (None, _REQUIREMENT) else []
    return [pbm.profile.ProfileId(uniqueId=policy.id) for policy in policies]


def _retrieve(call: Call, ids: list[Any]) -> list[Any]:
    return [_profile(call, _find(call, key)) for key in ids]


def _users(call: Call, key: Any, entity_type: str | None) -> list[Any]:
    disks = _find(call, key).used_by if entity_type in (None, "virtualDiskId") else []
    return [pbm.ServerObjectRef(objectType="virtualDiskId", key=disk) for disk in disks]


def _create(call: Call, spec: Any) -> Any:
    if spec.resourceType.resourceType != _STORAGE or spec.category not in (None, _REQUIREMENT):
        raise invalid_argument("createSpec")
    _check_name(call, spec.name)
    rule_sets, forced = _rule_sets(spec.constraints)
    policy = StoragePolicy(new_uuid(call.state), spec.name, spec.description or "", rule_sets, forced)
    call.state.storage_policies.append(policy)
    return pbm.profile.ProfileId(uniqueId=policy.id)


def _update(call: Call, key: Any, spec: Any) -> None:
    policy = _find(call, key)
    if spec.name not in (None, policy.name):
        _check_name(call, spec.name, policy)
    if spec.constraints is not None:
        rule_sets, policy.forced = _rule_sets(spec.constraints)
        if call.state.switches.policy_update_replaces_rules:
            policy.rule_sets = {}
        for name, namespaces in rule_sets.items():
            for namespace, rules in namespaces.items():
                policy.rule_sets.setdefault(name, {}).setdefault(namespace, {}).update(rules)
    policy.name = spec.name or policy.name
    policy.description = policy.description if spec.description is None else spec.description
    policy.generation += 1


def _delete(call: Call, ids: list[Any]) -> list[Any]:
    """The call succeeds, and its result has an entry for each policy that was not deleted."""
    state, outcomes = call.state, []
    bound = {entry["policy"] for space in state.namespaces.values() for entry in space.storage_specs}
    for key in ids:
        policy = next((it for it in state.storage_policies if it.id == key.uniqueId), None)
        if policy is None:
            fault = invalid_argument("profileId")
        elif policy.used_by or (policy.id in bound and state.switches.namespaces_hold_policies):
            fault = pbm.fault.ResourceInUse(name=policy.name, msg=f"The resource '{policy.name}' is in use.")
        else:
            state.storage_policies.remove(policy)
            continue
        outcomes.append(pbm.profile.ProfileOperationOutcome(profileId=key, fault=fault))
    return outcomes


def _find(call: Call, key: Any) -> StoragePolicy:
    for policy in call.state.storage_policies:
        if policy.id == key.uniqueId:
            return policy
    raise invalid_argument("profileId")


def _check_name(call: Call, name: str, owner: StoragePolicy | None = None) -> None:
    if not 0 < len(name) <= LONGEST_NAME:
        raise invalid_argument("name")
    spelling = str if call.state.switches.policy_names_case_sensitive else str.lower
    if any(spelling(it.name) == spelling(name) and it is not owner for it in call.state.storage_policies):
        raise pbm.fault.DuplicateName(name=name, msg=f"The name '{name}' already exists.")


def _rule_sets(constraints: Any) -> tuple[dict[str, dict[str, dict[str, Any]]], list[str]]:
    """And the names of those that have forceProvision."""
    given = constraints.subProfiles if isinstance(constraints, _Constraints) else []
    rule_sets: dict[str, dict[str, dict[str, Any]]] = {}
    for rule_set in given:
        namespaces = rule_sets.setdefault(rule_set.name, {})
        for capability in rule_set.capability:
            rules, key = namespaces.setdefault(capability.id.namespace, {}), capability.id.id
            found = [Property(it.id, it.value, it.operator) for c in capability.constraint for it in c.propertyInstance]
            is_vsan = capability.id.namespace == VSAN
            if key in rules or (is_vsan and [it.id for it in found] != [key]):
                raise invalid_argument(key)
            rules[key] = found[0].value if is_vsan else found
        _check_vsan(namespaces.get(VSAN, {}))
    return rule_sets, [it.name for it in given if it.forceProvision]


def _check_vsan(rules: dict[str, Any]) -> None:
    """Whether any datastore could meet the rules is not PBM's concern."""
    for key, allowed in _RANGES.items():
        if key in rules and (isinstance(rules[key], (bool, float)) or rules[key] not in allowed):
            raise invalid_argument(key)
    method, failures = rules.get("replicaPreference", MIRRORING), rules.get("hostFailuresToTolerate", 1)
    if method != MIRRORING and (method != ERASURE_CODING or failures not in (1, 2)):
        raise invalid_argument("replicaPreference")


def _capability(namespace: str, key: str, held: Any) -> Any:
    types = pbm.capability
    properties = [
        types.PropertyInstance(id=it.id, value=it.value, operator=it.operator)
        for it in ([Property(key, held)] if namespace == VSAN else held)
    ]
    return types.CapabilityInstance(
        id=types.CapabilityMetadata.UniqueId(namespace=namespace, id=key),
        constraint=[types.ConstraintInstance(propertyInstance=properties)],
    )


def _profile(call: Call, policy: StoragePolicy) -> Any:
    rule_sets = [
        _Constraints.SubProfile(
            name=name,
            capability=[_capability(space, *rule) for space, rules in namespaces.items() for rule in rules.items()],
            forceProvision=name in policy.forced or None,
        )
        for name, namespaces in policy.rule_sets.items()
    ]
    return pbm.profile.CapabilityBasedProfile(
        profileId=pbm.profile.ProfileId(uniqueId=policy.id),
        name=policy.name,
        description=policy.description or None,
        creationTime=call.state.clock.now(),
        createdBy="Temporary user handle",
        lastUpdatedTime=call.state.clock.now(),
        lastUpdatedBy="Temporary user handle",
        profileCategory=_REQUIREMENT,
        resourceType=pbm.profile.ResourceType(resourceType=_STORAGE),
        constraints=_Constraints(subProfiles=rule_sets) if rule_sets else pbm.profile.CapabilityConstraints(),
        generationId=policy.generation,
        isDefault=False,
    )


READS: dict[str, Callable[..., Any]] = {
    "PbmRetrieveServiceContent": _content,
    "PbmQueryProfile": _query,
    "PbmRetrieveContent": _retrieve,
    "PbmQueryAssociatedEntity": _users,
}
WRITES: dict[str, Callable[..., Any]] = {"PbmCreate": _create, "PbmUpdate": _update, "PbmDelete": _delete}
