"""Which vendor device groups a name stands for. Only a host that offers a group can tell what its members are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._core.errors import NotFound, PreconditionFailed, Unsupported
from .._core.plan import Unmet
from .._core.text import folded, listing, near_names
from .._vcenter.device import DeviceGroup
from .._vcenter.host import Host

ESXI_SINCE = (8,)


def named_groups(names: Iterable[str], current: Sequence[DeviceGroup], hosts: Sequence[Host]) -> list[DeviceGroup]:
    """A group that is neither there already nor on offer has no members."""
    known = {**_offered(hosts), **{folded(group.name): group for group in current}}
    return [known.get(folded(name), DeviceGroup(name)) for name in names]


def new_names(names: Iterable[str] | None, current: Sequence[DeviceGroup]) -> list[str]:
    return [name for name in names or () if all(folded(name) != folded(group.name) for group in current)]


def unmet_groups(added: Sequence[DeviceGroup], hosts: Sequence[Host]) -> list[Unmet]:
    """The groups that hosts may come to offer once they serve vGPU. Raises for any other that cannot be added."""
    require_plain_members(added, "added")
    missing = [group.name for group in dict.fromkeys(added) if not group.members]
    if not missing:
        return []
    names, gpu_hosts = listing(f"'{name}'" for name in missing), [host for host in hosts if host.gpus]
    if gpu_hosts and not any(host.is_at_least(ESXI_SINCE) for host in gpu_hosts):
        raise Unsupported(f"Device groups need ESXi 8.0 or later, and {gpu_hosts[0].name} runs {gpu_hosts[0].version}.")
    hint = near_names(missing[0], (group.name for group in _offered(hosts).values()))
    if silent := listing(host.name for host in hosts if host.device_groups is None):
        raise PreconditionFailed(
            f"No host that answered offers the device group {names}. These hosts did not answer: {silent}.{hint}"
        )
    dormant = [host for host in gpu_hosts if not any(gpu.serves_vgpu for gpu in host.gpus)]
    if not dormant:
        raise NotFound(f"No host offers the device group {names}.{hint}")
    advice = (
        f" Some hosts, such as {dormant[0].name}, serve no vGPU yet. Their GPUs need NVIDIA's host driver and the "
        "graphics type "
        "shared_direct (gpu_graphics), and perhaps a reboot."
    )
    return [
        Unmet("vgpu", name, f"No host offers the device group '{name}'.{hint}{advice}", "precondition")
        for name in missing
    ]


def require_plain_members(groups: Iterable[DeviceGroup], action: str) -> None:
    for group in groups:
        if any(device is None for sequence, device in group.members):
            raise Unsupported(
                f"The device group '{group.name}' has a member that is neither a vGPU nor a Dynamic DirectPath IO "
                f"device, such as an SR-IOV adapter, so it can only be {action} in the vSphere Client."
            )


def _offered(hosts: Sequence[Host]) -> dict[str, DeviceGroup]:
    return {key: group for host in hosts for key, group in (host.device_groups or {}).items()}
