"""Reads and writes storage policies, through vCenter's PBM endpoint."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from ..._core.errors import NotFound
from ..._core.text import free_text
from ..._vcenter.io.faults import fault_error
from ..._vcenter.io.sdk import pbm, vim, vmodl
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..vsan_policy import ERASURE_CODED, StoragePolicy, raid_level

T = TypeVar("T")

PATH = "/pbm/sdk"
# The first version that has a rule's operator. With an older one, an update would turn "not this tag" into "this tag".
VERSION = "pbm.version.version11"
VIEW, UPDATE = "StorageProfile.View", "StorageProfile.Update"
NAMESPACE = "VSAN"
FAILURES, STRIPES, METHOD = "hostFailuresToTolerate", "stripeWidth", "replicaPreference"
FAILURES_WITHIN_A_SITE = "subFailuresToTolerate"
MIRRORING, ERASURE_CODING = "RAID-1 (Mirroring) - Performance", "RAID-5/6 (Erasure Coding) - Capacity"


def read_policies(vcenter: VCenter) -> list[StoragePolicy]:
    def call(manager: Any) -> list[Any]:
        keys = manager.QueryProfile(_storage(), "REQUIREMENT")
        return list(manager.RetrieveContent(keys)) if keys else []

    return [_policy(item) for item in _read(vcenter.soap, call, "list the storage policies")]


def read_users(soap: Soap, policy: StoragePolicy) -> list[str]:
    """The keys of the VMs, disks and volumes that have the policy."""
    doing = f"find what uses the storage policy '{policy.name}'"
    return [str(item.key) for item in _read(soap, lambda manager: manager.QueryAssociatedEntity(_key(policy)), doing)]


def write_policy(soap: Soap, before: StoragePolicy | None, after: StoragePolicy | None) -> None:
    if before and after:
        spec = _update_spec(soap, before, after)
        _write(soap, lambda manager: manager.Update(_key(before), spec), f"change the storage policy '{before.name}'")
    elif after:
        _write(soap, lambda manager: manager.Create(_create_spec(after)), f"create the storage policy '{after.name}'")
    elif before:
        doing = f"delete the storage policy '{before.name}'"
        # The call succeeds even if the policy stays.
        for outcome in _write(soap, lambda manager: manager.Delete([_key(before)]), doing):
            if outcome.fault is not None:
                raise fault_error(_as_vim_fault(outcome.fault), doing)


def _read(soap: Soap, call: Callable[[Any], T], doing: str) -> T:
    return soap.read(lambda: _invoke(soap, call, VIEW), doing)


def _write(soap: Soap, call: Callable[[Any], T], doing: str) -> T:
    return soap.write(lambda: _invoke(soap, call, UPDATE), doing)


def _invoke(soap: Soap, call: Callable[[Any], T], privilege: str) -> T:
    try:
        return call(pbm.profile.ProfileManager("ProfileManager", soap.service_stub(PATH, VERSION)))
    except vim.fault.NoPermission:
        raise
    except vmodl.fault.SecurityError:
        # PBM may say no more than this, of an expired login too. vCenter's own endpoint tells the two apart.
        soap.reference(vim.ServiceInstance, "ServiceInstance").CurrentTime()
        raise vim.fault.NoPermission(privilegeId=privilege) from None
    except vmodl.MethodFault as fault:
        raise _as_vim_fault(fault) from None


def _as_vim_fault(fault: Any) -> Any:
    """PBM has types of its own for these."""
    for name in ("DuplicateName", "ResourceInUse"):
        if isinstance(fault, getattr(pbm.fault, name)):
            return getattr(vim.fault, name)(msg=fault.msg or name)
    return fault


def _storage() -> Any:
    return pbm.profile.ResourceType(resourceType="STORAGE")


def _key(policy: StoragePolicy) -> Any:
    return pbm.profile.ProfileId(uniqueId=policy.id)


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
        profile = next(iter(_read(soap, lambda manager: manager.RetrieveContent([_key(before)]), doing)), None)
        if profile is None:
            raise NotFound(f"The storage policy '{before.name}' was deleted while this task ran.")
        for rule_set in _vsan_rule_sets(profile):
            kept = [rule for rule in rule_set.capability if rule.id.namespace != NAMESPACE or rule.id.id not in changed]
            rule_set.capability = kept + _capabilities(changed)
        spec.constraints = profile.constraints
    return spec
