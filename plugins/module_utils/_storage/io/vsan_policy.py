"""Reads and writes storage policies, through vCenter's PBM endpoint."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._core.errors import NotFound
from ..._core.text import free_text
from ..._vcenter.io.faults import fault_error
from ..._vcenter.io.pbm import (
    as_vim_fault,
    policy_key,
    read_pbm,
    write_pbm,
)
from ..._vcenter.io.sdk import pbm
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..vsan_policy import ERASURE_CODED, StoragePolicy, raid_level

NAMESPACE = "VSAN"
FAILURES, STRIPES, METHOD = "hostFailuresToTolerate", "stripeWidth", "replicaPreference"
FAILURES_WITHIN_A_SITE = "subFailuresToTolerate"
MIRRORING, ERASURE_CODING = "RAID-1 (Mirroring) - Performance", "RAID-5/6 (Erasure Coding) - Capacity"


def read_policies(vcenter: VCenter) -> list[StoragePolicy]:
    def call(manager: Any) -> list[Any]:
        keys = manager.QueryProfile(_storage(), "REQUIREMENT")
        return list(manager.RetrieveContent(keys)) if keys else []

    return [_policy(item) for item in read_pbm(vcenter.soap, call, "list the storage policies")]


def write_policy(soap: Soap, before: StoragePolicy | None, after: StoragePolicy | None) -> None:
    if before and after:
        spec = _update_spec(soap, before, after)
        write_pbm(
            soap,
            lambda manager: manager.Update(policy_key(before.id), spec),
            f"change the storage policy '{before.name}'",
        )
    elif after:
        write_pbm(
            soap, lambda manager: manager.Create(_create_spec(after)), f"create the storage policy '{after.name}'"
        )
    elif before:
        doing = f"delete the storage policy '{before.name}'"
        # The call succeeds even if the policy stays.
        for outcome in write_pbm(soap, lambda manager: manager.Delete([policy_key(before.id)]), doing):
            if outcome.fault is not None:
                raise fault_error(as_vim_fault(outcome.fault), doing)


def _storage() -> Any:
    return pbm.profile.ResourceType(resourceType="STORAGE")


def _vsan_rule_sets(profile: Any) -> list[Any]:
    rule_sets = getattr(getattr(profile, "constraints", None), "subProfiles", ())
    return [item for item in rule_sets if any(rule.id.namespace == NAMESPACE for rule in item.capability)]


def _vsan_properties(rule_set: Any) -> Iterator[Any]:
    for rule in rule_set.capability:
        if rule.id.namespace == NAMESPACE:
            for constraint in rule.constraint:
                yield from constraint.propertyInstance


def _policy(profile: Any) -> StoragePolicy:
    identity = str(profile.profileId.uniqueId), str(profile.name), free_text(profile.description)
    rule_sets = _vsan_rule_sets(profile)
    if not rule_sets:
        return StoragePolicy(*identity)
    rules = {item.id: item.value for item in _vsan_properties(rule_sets[0])}
    failures = int(rules.get(FAILURES, 1))
    raid = raid_level(failures, str(rules.get(METHOD)).startswith("RAID-5"))
    return StoragePolicy(*identity, failures, raid, int(rules.get(STRIPES, 1)), FAILURES_WITHIN_A_SITE in rules)


def _rules(policy: StoragePolicy) -> dict[str, Any]:
    method = ERASURE_CODING if policy.raid in ERASURE_CODED else MIRRORING
    return {FAILURES: policy.failures_to_tolerate, METHOD: method, STRIPES: policy.stripes}


def _capabilities(rules: Mapping[str, Any]) -> list[Any]:
    types = pbm.capability
    return [
        types.CapabilityInstance(
            id=types.CapabilityMetadata.UniqueId(namespace=NAMESPACE, id=key),
            constraint=[types.ConstraintInstance(propertyInstance=[types.PropertyInstance(id=key, value=value)])],
        )
        for key, value in rules.items()
    ]


def _create_spec(policy: StoragePolicy) -> Any:
    constraints = pbm.profile.SubProfileCapabilityConstraints
    rule_set = constraints.SubProfile(name="VSAN sub-profile", capability=_capabilities(_rules(policy)))
    return pbm.profile.CapabilityBasedProfileCreateSpec(
        name=policy.name,
        description=policy.description,
        category="REQUIREMENT",
        resourceType=_storage(),
        constraints=constraints(subProfiles=[rule_set]),
    )


def _update_spec(soap: Soap, before: StoragePolicy, after: StoragePolicy) -> Any:
    """An update replaces all rules, so it sends back what is stored now, with only ours changed."""
    spec = pbm.profile.CapabilityBasedProfileUpdateSpec()
    if before.description != after.description:
        spec.description = after.description
    changed = {key: value for key, value in _rules(after).items() if value != _rules(before)[key]}
    if before.raid == 0 and after.raid:
        # A policy that tolerates no failure may hold either method.
        changed[METHOD] = _rules(after)[METHOD]
    if changed:
        doing = f"read the storage policy '{before.name}'"
        profile = next(
            iter(read_pbm(soap, lambda manager: manager.RetrieveContent([policy_key(before.id)]), doing)), None
        )
        if profile is None:
            raise NotFound(f"The storage policy '{before.name}' was deleted while this task ran.")
        for rule_set in _vsan_rule_sets(profile):
            kept = [rule for rule in rule_set.capability if rule.id.namespace != NAMESPACE or rule.id.id not in changed]
            rule_set.capability = kept + _capabilities(changed)
        spec.constraints = profile.constraints
    return spec
