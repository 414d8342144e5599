"""A host's vMotion network, and the stun times that go with a bandwidth."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from .. import drs
from ..catalog import VgpuType
from ..model import Host
from . import host_data

_PORT_GROUP = "vMotion"


def stun_times(kind: VgpuType) -> list[Any]:
    return [
        vim.vm.VMotionStunTimeInfo(name=kind.name, migrationBW=gbps * 1000, stunTime=seconds)
        for gbps, seconds in drs.stun_times(kind).items()
    ]


def linked_nics(host: Host) -> list[Any]:
    nics = host_data.physical_nics(host)
    for nic in nics if host.vmotion_gbps else ():
        nic.linkSpeed = vim.host.PhysicalNic.LinkSpeedDuplex(speedMb=host.vmotion_gbps * 1000, duplex=True)
    return nics


def port_groups(host: Host) -> list[Any]:
    (switch,), policy = host_data.standard_switches(host), vim.host.NetworkPolicy()
    spec = vim.host.PortGroup.Specification(name=_PORT_GROUP, vlanId=0, vswitchName=switch.name, policy=policy)
    return [vim.host.PortGroup(vswitch=switch.key, computedPolicy=policy, spec=spec)]


def adapters(host: Host) -> Any:
    """vMotion runs over the distributed switch of a host that has one."""
    spec, key = vim.host.VirtualNic.Specification(), "vmotion.key-vim.host.VirtualNic-vmk1"
    distributed = host_data.proxy_switches(host)
    if distributed:
        spec.distributedVirtualPort = vim.dvs.PortConnection(switchUuid=distributed[0].dvsUuid)
    nic = vim.host.VirtualNic(device="vmk1", key=key, portgroup="" if distributed else _PORT_GROUP, spec=spec)
    config = vim.host.VirtualNicManager.NetConfig(
        nicType="vmotion", multiSelectAllowed=True, candidateVnic=[nic], selectedVnic=[key]
    )
    return vim.host.VirtualNicManagerInfo(netConfig=[config])
