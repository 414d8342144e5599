"""vSphere 9's DirectPath Profile manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._domain.capacity import Figures, Subject, Target
from .._domain.device import pci_id, pci_numbers
from .._domain.dpp import DirectPathDevice, Profile
from .._domain.errors import Unsupported
from .._domain.inventory import Entity
from .._domain.text import natural_key
from .faults import describe
from .sdk import optional_text, vim
from .soap import Soap

FIRST_VERSION = (9,)


def why_unsupported(soap: Soap) -> str | None:
    reasons = []
    if soap.version < FIRST_VERSION:
        reasons.append(f"this vCenter is too old: it is version {soap.about()['version']}, and they came with 9.0")
    if not hasattr(soap.content, "directPathProfileManager"):
        reasons.append("the installed pyvmomi is too old: upgrade it to 9.0 or later")
    if not reasons and soap.content.directPathProfileManager is None:
        reasons.append("this vCenter does not offer them")
    return f"DirectPath Profiles cannot be used, because {', and '.join(reasons)}." if reasons else None


def profile_manager(soap: Soap) -> Any:
    if reason := why_unsupported(soap):
        raise Unsupported(reason)
    return soap.content.directPathProfileManager


def read_profiles(soap: Soap, cluster: Entity | None = None) -> list[Profile]:
    """One cluster at a time, since it is not documented whether a list of them means any or all."""
    manager = profile_manager(soap)
    clusters = [soap.reference(vim.ClusterComputeResource, cluster.moid)] if cluster else []
    spec = vim.DirectPathProfileManager.FilterSpec(clusters=clusters)
    found = soap.read(lambda: manager.ListDirectPathProfiles(spec), "list the DirectPath Profiles")
    return sorted(map(_profile, found), key=lambda profile: natural_key(profile.name))


def query_capacity(soap: Soap, subjects: Sequence[Subject], target: Target) -> list[Figures]:
    """One request for all subjects. The answers come in their order."""
    if not subjects:
        return []
    manager, types = profile_manager(soap), vim.DirectPathProfileManager
    if target.host:
        where = types.TargetHost(host=soap.reference(vim.HostSystem, target.host.moid))
    elif target.cluster:
        where = types.TargetCluster(cluster=soap.reference(vim.ClusterComputeResource, target.cluster.moid))
    queries = [
        types.CapacityQueryById(id=subject.profile.id)
        if subject.profile
        else types.CapacityQueryByDeviceConfig(
            deviceConfig=_dynamic_config(subject.device)
            if subject.device
            else types.VmiopDirectPathConfig(vgpuProfile=subject.vgpu_profile)
        )
        for subject in subjects
    ]
    answers = soap.read(
        lambda: manager.QueryDirectPathProfileCapacity(where, queries), f"ask for the capacity of {target.name}"
    )
    if len(answers) != len(subjects):
        return [Figures(problem=f"vCenter answered {len(answers)} of {len(subjects)} queries")] * len(subjects)
    return [_figures(answer) for answer in answers]


def _dynamic_config(device: DirectPathDevice) -> Any:
    types = vim.vm.device.VirtualPCIPassthrough
    vendor, number = pci_numbers(device.device)
    allowed = [types.AllowedDevice(vendorId=vendor, deviceId=number)]
    backing = types.DynamicBackingInfo(deviceName="", allowedDevice=allowed, customLabel=device.label)
    return vim.DirectPathProfileManager.DynamicDirectPathConfig(dynamicDirectPathBacking=backing)


def _figures(answer: Any) -> Figures:
    if isinstance(answer, vim.DirectPathProfileManager.CapacityInfo):
        remaining = int(answer.remaining)
        return Figures(int(answer.consumed), remaining, int(answer.max), int(answer.unusedReservation), remaining)
    return Figures(problem=": ".join(["vCenter does not know this capacity", *map(describe, answer.faultList)]))


def _profile(info: Any) -> Profile:
    types, config = vim.DirectPathProfileManager, info.deviceConfig
    common = (str(info.id), str(info.name), str(info.description or ""), str(info.vendorName))
    if isinstance(config, types.VmiopDirectPathConfig):
        return Profile(*common, type="vgpu", vgpu_profile=str(config.vgpuProfile))
    if isinstance(config, types.DynamicDirectPathConfig):
        backing = config.dynamicDirectPathBacking
        devices = [
            DirectPathDevice(pci_id(item.vendorId, item.deviceId), optional_text(backing.customLabel))
            for item in backing.allowedDevice
        ]
        return Profile(*common, type="dynamic_directpath", directpath_device=next(iter(devices), None))
    if isinstance(config, types.DvxDirectPathConfig):
        parameters = {str(item.key): str(item.value) for item in config.dvxBacking.configParams}
        dvx = {"device_class": optional_text(config.dvxBacking.deviceClass), "parameters": parameters}
        return Profile(*common, type="dvx", dvx=dvx)
    if isinstance(config, types.VirtualDeviceGroupDirectPathConfig):
        return Profile(*common, type="device_group", device_group=str(config.deviceGroupName))
    return Profile(*common, type=None)
