"""vSphere 9's DirectPath Profile manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core.errors import PreconditionFailed, Unsupported
from ..._core.text import free_text, natural_key
from ..._vcenter.device import DirectPathDevice, pci_id, pci_numbers
from ..._vcenter.inventory import Entity
from ..._vcenter.io.faults import describe
from ..._vcenter.io.sdk import optional_text, vim
from ..._vcenter.io.soap import Soap
from ..dpp import Profile
from ..rows import Figures, Subject, Target

FIRST_VERSION = (9,)


def why_unsupported(soap: Soap) -> str | None:
    reasons = []
    if soap.version < FIRST_VERSION:
        reasons.append(f"this vCenter is too old: it is version {soap.about()['version']}, and they need 9.0")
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
        else types.CapacityQueryByDeviceConfig(deviceConfig=_subject_config(subject))
        for subject in subjects
    ]
    answers = soap.read(
        lambda: manager.QueryDirectPathProfileCapacity(where, queries), f"ask for the capacity of {target.name}"
    )
    if len(answers) != len(subjects):
        return [Figures(problem=f"vCenter answered {len(answers)} of {len(subjects)} queries")] * len(subjects)
    return [_figures(answer) for answer in answers]


def create_profile(soap: Soap, profile: Profile) -> None:
    manager = profile_manager(soap)
    spec = vim.DirectPathProfileManager.CreateSpec(
        name=profile.name, description=profile.description or None, deviceConfig=_device_config(profile)
    )
    soap.write(lambda: manager.CreateDirectPathProfile(spec), f"create the DirectPath Profile '{profile.name}'")


def update_profile(soap: Soap, before: Profile, after: Profile) -> None:
    manager = profile_manager(soap)

    def send(**fields: str) -> None:
        spec = vim.DirectPathProfileManager.UpdateSpec(**fields)
        doing = f"change the DirectPath Profile '{before.name}'"
        soap.write(lambda: manager.UpdateDirectPathProfile(before.id, spec), doing)

    changed = {
        key: getattr(after, key) for key in ("name", "description") if getattr(after, key) != getattr(before, key)
    }
    send(**changed)
    cleared = changed.get("description") == ""
    if cleared and any(item.id == before.id and item.description for item in read_profiles(soap)):
        # vCenter may take an empty description for none given. A space reads as empty.
        send(description=" ")


def delete_profile(soap: Soap, profile: Profile) -> None:
    manager = profile_manager(soap)

    def call() -> None:
        try:
            manager.DeleteDirectPathProfile(profile.id)
        except vim.fault.ResourceInUse:
            raise PreconditionFailed(
                f"vCenter refused to delete the DirectPath Profile '{profile.name}', because a VM or a reservation "
                "uses it. Remove the device from the VMs that have it, including those that are powered off."
            ) from None

    soap.write(call, f"delete the DirectPath Profile '{profile.name}'")


def _device_config(profile: Profile) -> Any:
    types = vim.DirectPathProfileManager
    if profile.dvx:
        parameters = [vim.option.OptionValue(key=key, value=value) for key, value in profile.dvx["parameters"].items()]
        backing = vim.vm.device.VirtualPCIPassthrough.DvxBackingInfo
        return types.DvxDirectPathConfig(
            dvxBacking=backing(deviceClass=profile.dvx["device_class"], configParams=parameters)
        )
    return _subject_config(Subject(None, profile.vgpu_profile, profile.directpath_device, profile.device_group))


def _subject_config(subject: Subject) -> Any:
    types = vim.DirectPathProfileManager
    if subject.device:
        return _dynamic_config(subject.device)
    if subject.device_group:
        return types.VirtualDeviceGroupDirectPathConfig(deviceGroupName=subject.device_group)
    return types.VmiopDirectPathConfig(vgpuProfile=subject.vgpu_profile)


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


def _allowed(item: Any) -> str:
    narrowed = item.subVendorId or item.subDeviceId or item.revisionId
    return pci_id(item.vendorId, item.deviceId) + (" of one subsystem or revision" if narrowed else "")


def _profile(info: Any) -> Profile:
    types, config = vim.DirectPathProfileManager, info.deviceConfig
    common = (str(info.id), str(info.name), free_text(info.description), str(info.vendorName))
    if isinstance(config, types.VmiopDirectPathConfig):
        return Profile(*common, type="vgpu", vgpu_profile=str(config.vgpuProfile))
    if isinstance(config, types.DynamicDirectPathConfig):
        backing = config.dynamicDirectPathBacking
        devices = [
            DirectPathDevice(pci_id(item.vendorId, item.deviceId), optional_text(backing.customLabel))
            for item in backing.allowedDevice
        ]
        device, allowed = next(iter(devices), None), list(dict.fromkeys(map(_allowed, backing.allowedDevice)))
        allows = None if device is None or allowed == [device.device] else " or ".join(allowed)
        return Profile(*common, type="dynamic_directpath", directpath_device=device, allows=allows)
    if isinstance(config, types.DvxDirectPathConfig):
        parameters = {str(item.key): str(item.value) for item in config.dvxBacking.configParams}
        dvx = {"device_class": optional_text(config.dvxBacking.deviceClass), "parameters": parameters}
        return Profile(*common, type="dvx", dvx=dvx)
    if isinstance(config, types.VirtualDeviceGroupDirectPathConfig):
        return Profile(*common, type="device_group", device_group=str(config.deviceGroupName))
    return Profile(*common, type=None)
