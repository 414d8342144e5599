"""Reads and writes a cluster's vSAN services, through vCenter's vSAN endpoint."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..._core.errors import GpuopsError, NotFound, PermissionDenied, PreconditionFailed, TaskFailed, Unsupported
from ..._core.io.waiting import wait_until
from ..._vcenter.inventory import Entity, unescape
from ..._vcenter.io.sdk import moid, support, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import UNFINISHED, finish_task, start_task
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vsan import vsan_stub
from ..vsan import VsanCluster
from ..vsan_domain import FileDomain, FileServer, in_order, plain_dns_name
from .file_volumes import read_file_volumes

# vSAN's checks, repairs and statistics change no setting, and some take hours.
BACKGROUND_TASKS = tuple(f"com.vmware.vsan.{family}." for family in ("health", "perfsvc", "prechecker"))
DOWNLOAD_TASK = "com.vmware.vsan.health.tasks.downloadfromurl"


def read_vsan(vcenter: VCenter, cluster: Entity) -> VsanCluster:
    found = read_vsan_settings(vcenter, cluster)
    return replace(found, file_volumes=read_file_volumes(vcenter, cluster))


def read_vsan_settings(vcenter: VCenter, cluster: Entity) -> VsanCluster:
    """Without the Supervisor's part."""
    soap, doing = vcenter.soap, f"read the vSAN settings of cluster '{cluster.name}'"
    config = soap.read(lambda: _config_system(soap).GetConfigInfoEx(_reference(soap, cluster.moid)), doing)
    found = VsanCluster(
        cluster.name, cluster.moid, len(vcenter.inventory.hosts_of([cluster.moid])), bool(config.enabled)
    )
    if not found.enabled:
        return found
    found = replace(
        found, esa=bool(config.vsanEsaEnabled), unmap=bool(config.unmapConfig and config.unmapConfig.enable)
    )
    files = config.fileServiceConfig
    if not (files and files.enabled):
        return found
    domains = soap.read(lambda: _files(soap).QueryFileServiceDomains(None, _reference(soap, cluster.moid)), doing)
    networks = _named(soap, [files.network] if files.network else [], doing)
    return replace(
        found,
        file_service=True,
        network=networks[0].name if networks else None,
        domain=next((_domain(item) for item in domains if item.config), None),
    )


def read_vsan_of_each(vcenter: VCenter, clusters: Sequence[Entity]) -> tuple[list[VsanCluster], list[GpuopsError]]:
    """The settings of those that answer, and the errors of the others."""
    found, errors = [], []
    for cluster in clusters:
        try:
            found.append(read_vsan_settings(vcenter, cluster))
        except (PermissionDenied, PreconditionFailed, TaskFailed, NotFound, Unsupported) as error:
            errors.append(error)
    return found, list(errors)


def read_networks(soap: Soap, cluster: Entity) -> list[Entity]:
    """The `kind` of each is its type in the API."""
    doing = f"read the networks of cluster '{cluster.name}'"
    found = soap.properties(vim.ClusterComputeResource, [cluster.moid], ["network"], doing)
    return _named(soap, found.get(cluster.moid, {}).get("network", []), doing)


def read_shares(soap: Soap, cluster: VsanCluster) -> list[str]:
    """Their names, from every page."""
    if cluster.domain is None:
        return []
    query, names = vim.vsan.FileShareQuerySpec(domainName=cluster.domain.name), []
    doing = f"list the file shares of cluster '{cluster.name}'"
    while page := soap.read(lambda: _files(soap).QueryFileShares(query, _reference(soap, cluster.moid)), doing):
        names += [str((share.config and share.config.name) or share.uuid) for share in page.fileShares]
        if not page.nextOffset or page.nextOffset == query.offset:
            break
        query.offset = page.nextOffset
    return names


def preflight(soap: Soap, cluster: VsanCluster, domain: FileDomain | None, network: Entity | None) -> list[str]:
    """vSAN's own check, which changes nothing. Returns its warnings."""
    arguments = _reference(soap, cluster.moid), domain and _domain_config(domain), network and _network(soap, network)
    # Only a service that runs can try the domain on the network. An older API version leaves these two out.
    live = ("advanced", cluster.domain and cluster.domain.uuid) if cluster.file_service and domain else ()
    doing = f"check cluster '{cluster.name}' for the file service"
    result = soap.read(lambda: _files(soap).PerformFileServicePreflightCheck(*arguments, *live), doing)
    found = {item.name: getattr(result, item.name) for item in result._GetPropertyList()}
    # Appliances of mixed versions call for an upgrade, and stop nothing.
    found["ovfMixedModeWarning"] = found.pop("ovfMixedModeIssue", None)
    issues = [str(text).rstrip(".") for name, text in found.items() if text and name.endswith("Issue")]
    if issues:
        raise PreconditionFailed(
            f"Cluster '{cluster.name}' failed vSAN's preflight check for the file service: {'; '.join(issues)}."
        )
    return [f"vSAN's check of the file service: {text}" for name, text in found.items() if text and "Warning" in name]


def has_appliance(soap: Soap) -> bool:
    return "success" in _appliance_states(soap)


def await_appliance(soap: Soap, timeout: int) -> None:
    def running(states: list[str]) -> str | None:
        return "it is being downloaded" if set(states) & set(UNFINISHED) and "success" not in states else None

    wait_until(lambda: _appliance_states(soap), running, "the file service's appliance", timeout)


def _appliance_states(soap: Soap) -> list[str]:
    """vCenter lists an appliance from the start of its download, and until the end with that task."""
    doing = "list the file service's appliances"
    listed = soap.read(lambda: _files(soap).QueryFileServiceOvfs(), doing)
    tasks = soap.properties(vim.Task, [moid(item.task) for item in listed if item.task], ["info.state"], doing)
    downloads = [str(values.get("info.state")) for values in tasks.values()]
    return downloads + ["success" for item in listed if not item.task]


def find_appliance(soap: Soap, cluster: VsanCluster) -> str:
    doing = "look up the file service's appliance, for which vCenter needs the internet or file_service_ovf_url"
    url = soap.read(lambda: _files(soap).FindOvfDownloadUrl(_reference(soap, cluster.moid)), doing)
    if not url:
        raise PreconditionFailed(
            f"vCenter has no appliance for the file service of cluster '{cluster.name}', and finds none online. "
            "Put the OVF and its files on an HTTPS server, and give file_service_ovf_url."
        )
    return str(url)


def await_vsan_tasks(soap: Soap, cluster: Entity, timeout: int) -> None:
    """A job that lost a reply, or was killed, leaves its task running."""
    doing = f"read the tasks of cluster '{cluster.name}'"
    owners = soap.properties(vim.ClusterComputeResource, [cluster.moid], ["recentTask"], doing)
    owners.update(soap.properties(vim.Folder, [moid(soap.content.rootFolder)], ["recentTask"], doing))
    tasks = [moid(task) for values in owners.values() for task in values.get("recentTask", ())]

    def running() -> str | None:
        found = soap.properties(vim.Task, tasks, ["info.state", "info.descriptionId"], doing)
        for key, values in found.items():
            if values.get("info.state") in UNFINISHED and _may_change_vsan(values.get("info.descriptionId", "")):
                return f"{key} ({values['info.descriptionId']}) is {values['info.state']}"
        return None

    wait_until(running, lambda reason: reason, f"an earlier vSAN task on cluster '{cluster.name}'", timeout)


def _may_change_vsan(task_name: str) -> bool:
    return task_name == DOWNLOAD_TASK or ("vsan" in task_name.lower() and not task_name.startswith(BACKGROUND_TASKS))


def download_appliance(soap: Soap, url: str, timeout: int) -> None:
    _run(soap, lambda: _files(soap).DownloadFileServiceOvf(url), "download the file service's appliance", timeout)


def write_unmap(soap: Soap, wanted: VsanCluster, timeout: int) -> None:
    _reconfigure(soap, wanted, "TRIM/UNMAP", timeout, unmapConfig=vim.vsan.VsanUnmapConfig(enable=wanted.unmap))


def write_file_service(soap: Soap, wanted: VsanCluster, network: Entity | None, timeout: int) -> None:
    config = vim.vsan.FileServiceConfig(enabled=wanted.file_service)
    if network and wanted.file_service:
        config.network = _network(soap, network)
    _reconfigure(soap, wanted, "the file service", timeout, fileServiceConfig=config)


def write_domain(soap: Soap, cluster: VsanCluster, wanted: FileDomain, timeout: int) -> None:
    current, target, config = cluster.domain, _reference(soap, cluster.moid), _domain_config(wanted)
    doing = f"set up the file service domain '{wanted.name}' of cluster '{cluster.name}'"
    if current is None:
        _run(soap, lambda: _files(soap).CreateFileServiceDomain(config, target), doing, timeout)
        return
    # What is unset stays as it is, Active Directory included.
    fields = {"dns_servers": "dnsServerAddresses", "dns_suffixes": "dnsSuffixes", "servers": "fileServerIpConfig"}
    changed = [name for ours, name in fields.items() if getattr(wanted, ours) != getattr(current, ours)]
    change = vim.vsan.FileServiceDomainConfig(**{name: getattr(config, name) for name in changed})
    _run(soap, lambda: _files(soap).ReconfigureFileServiceDomain(current.uuid, change, target), doing, timeout)


def _reconfigure(soap: Soap, cluster: VsanCluster, title: str, timeout: int, **settings: Any) -> None:
    # Without modify, vSAN resets every setting that the spec leaves out.
    spec, target = vim.vsan.ReconfigSpec(modify=True, **settings), _reference(soap, cluster.moid)
    doing = f"change {title} in cluster '{cluster.name}'"
    _run(soap, lambda: _config_system(soap).ReconfigureEx(target, spec), doing, timeout)


def _run(soap: Soap, call: Callable[[], Any], doing: str, timeout: int) -> None:
    finish_task(soap, start_task(soap, call, doing), doing, timeout)


def _config_system(soap: Soap) -> Any:
    return vim.cluster.VsanVcClusterConfigSystem("vsan-cluster-config-system", vsan_stub(soap))


def _files(soap: Soap) -> Any:
    return vim.vsan.VsanFileServiceSystem("vsan-cluster-file-service-system", vsan_stub(soap))


def _reference(soap: Soap, cluster: str) -> Any:
    return soap.reference(vim.ClusterComputeResource, cluster)


def _network(soap: Soap, network: Entity) -> Any:
    return soap.reference(support.GetWsdlType("urn:vim25", network.kind), network.moid)


def _named(soap: Soap, networks: list[Any], doing: str) -> list[Entity]:
    named = []
    for kind in dict.fromkeys(map(type, networks)):
        found = soap.properties(kind, [moid(item) for item in networks if item.__class__ is kind], ["name"], doing)
        named += [
            Entity(support.GetWsdlName(kind), key, unescape(values["name"]), None) for key, values in found.items()
        ]
    return named


def _domain(found: Any) -> FileDomain:
    config = found.config
    servers = [
        FileServer(
            it.ipAddress or "", plain_dns_name(it.fqdn or ""), bool(it.isPrimary), it.subnetMask or "", it.gateway
        )
        for it in config.fileServerIpConfig
    ]
    suffixes = tuple(map(plain_dns_name, config.dnsSuffixes))
    return FileDomain(
        config.name or "", tuple(config.dnsServerAddresses), suffixes, in_order(servers), found.uuid, config
    )


def _domain_config(domain: FileDomain) -> Any:
    """A file server that stays keeps what we do not manage, such as its site."""
    stored = {item.ipAddress: item for item in domain.stored.fileServerIpConfig} if domain.stored else {}
    servers = []
    for server in domain.servers:
        item = copy.copy(stored.get(server.address)) or vim.vsan.FileServiceIpConfig(dhcp=False)
        item.ipAddress, item.subnetMask, item.gateway = server.address, server.subnet_mask, server.gateway
        item.fqdn, item.isPrimary = server.fqdn, server.primary
        servers.append(item)
    return vim.vsan.FileServiceDomainConfig(
        name=domain.name,
        dnsServerAddresses=list(domain.dns_servers),
        dnsSuffixes=list(domain.dns_suffixes),
        fileServerIpConfig=servers,
    )
