"""/vsanHealth: a cluster's vSAN settings and its file service."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

from pyVmomi import vim

from ..fleet_items import new_uuid
from ..fleet_storage import networks_of
from ..model import Cluster
from ..storage import FileDomain, FileServer, Vsan
from . import resync
from .objects import Call, invalid_argument, invalid_state, reference
from .tasks import require_idle, start_task

OBJECTS = {
    "vsan-cluster-config-system": vim.cluster.VsanVcClusterConfigSystem,
    "vsan-cluster-file-service-system": vim.vsan.VsanFileServiceSystem,
    **resync.OBJECTS,
}
OVF_URL = "https://download.example.com/vsan/file-service.ovf"
_FILE_SERVICE_PRIVILEGE = "Host.Config.Storage"


def _cluster(call: Call, given: Any) -> Cluster:
    if given is None:
        raise invalid_argument("cluster")
    return call.this.value


def _serving(call: Call, given: Any) -> Vsan:
    vsan = _cluster(call, given).vsan
    if not vsan.file_service:
        raise invalid_state()
    return vsan


def _configuration(call: Call, given: Any) -> Any:
    vsan, types = _cluster(call, given).vsan, vim.vsan
    if not vsan.enabled:
        return types.ConfigInfoEx(enabled=False)
    files = types.FileServiceConfig(
        enabled=True,
        network=reference(call.state.entities.get(vsan.network or "")),
        domains=[_domain_config(vsan.domain)] if vsan.domain else [],
    )
    return types.ConfigInfoEx(
        enabled=True,
        vsanEsaEnabled=vsan.esa,
        dataEfficiencyConfig=types.DataEfficiencyConfig(dedupEnabled=False, compressionEnabled=vsan.compression),
        dataEncryptionConfig=types.DataEncryptionConfig(encryptionEnabled=vsan.encryption),
        perfsvcConfig=vim.cluster.VsanPerfsvcConfig(enabled=vsan.performance_service),
        unmapConfig=types.VsanUnmapConfig(enable=True) if vsan.unmap else None,
        fileServiceConfig=files if vsan.file_service else None,
    )


def _reconfigure(call: Call, given: Any, spec: Any) -> Any:
    """Without `modify`, whatever the spec leaves out goes back to its default."""
    cluster, state = _cluster(call, given), call.state
    call.require("Host.Inventory.EditCluster")
    vsan, files = cluster.vsan, spec.fileServiceConfig
    if not vsan.enabled:
        raise invalid_state()
    require_idle(call, cluster)
    settings = {
        "unmap": spec.unmapConfig and spec.unmapConfig.enable,
        "file_service": files and files.enabled,
        "compression": spec.dataEfficiencyConfig and spec.dataEfficiencyConfig.compressionEnabled,
        "encryption": spec.dataEncryptionConfig and spec.dataEncryptionConfig.encryptionEnabled,
        "performance_service": spec.perfsvcConfig and spec.perfsvcConfig.enabled,
    }
    if settings["unmap"] is False and vsan.esa and state.switches.esa_needs_unmap:
        raise invalid_argument("unmapConfig")
    if files and files.enabled:
        if files.network is None or call.resolve(files.network).value not in networks_of(state, cluster):
            raise invalid_argument("fileServiceConfig.network")
        problems = [text for key, text in vsan.issues.items() if key.endswith("Issue")]
        if problems or state.file_service_ovf != "installed":
            raise vim.fault.VsanFault(msg=next(iter(problems), "No file service OVF is installed on this vCenter."))

    def work() -> bool:
        vars(vsan).update({key: bool(it) for key, it in settings.items() if it is not None or not spec.modify})
        if files and files.enabled:
            vsan.network = files.network._moId
        if not vsan.file_service and not state.switches.file_service_off_keeps_domain:
            vsan.domain, vsan.shares[:] = None, []
        return True

    return start_task(call, work)


def _ovfs(call: Call) -> list[Any]:
    """One that is still being downloaded is listed too, with its task (VsanFileServiceOvfSpec in the API reference)."""
    state, spec = call.state, vim.vsan.VsanFileServiceOvfSpec
    running = [it for it in state.tasks.values() if (it.method, it.state) == ("VsanDownloadFileServiceOvf", "running")]
    coming = [spec(version=state.version, task=vim.Task(task.moid)) for task in running]
    return [spec(version=state.version)] if state.file_service_ovf == "installed" else coming


def _ovf_url(call: Call, given: Any) -> str:
    _cluster(call, given)
    return "" if call.state.file_service_ovf == "offline" else OVF_URL


def _download(call: Call, url: str) -> Any:
    """The URL that the lab gives out needs the internet. Any other HTTPS one to an OVF stands for a mirror."""
    state = call.state
    unreachable = url == OVF_URL and state.file_service_ovf == "offline"
    if unreachable or not (url.startswith("https://") and url.partition("?")[0].endswith(".ovf")):
        raise invalid_argument("downloadUrl")

    def work() -> bool:
        state.file_service_ovf = "installed"
        return True

    return start_task(call, work)


def _preflight(call: Call, given: Any, config: Any, network: Any, scope: str | None, key: str | None) -> Any:
    cluster = _cluster(call, given)
    if network is not None:
        call.resolve(network)
    found = {"domainConfigIssue": config and _domain_problem(_domain_from(config)), **cluster.vsan.issues}
    installed = call.state.version if call.state.file_service_ovf == "installed" else None
    return vim.vsan.VsanFileServicePreflightCheckResult(ovfInstalled=installed, hostVersion=call.state.version, **found)


def _domains(call: Call, query: Any, given: Any) -> list[Any]:
    domain = _serving(call, given).domain
    return [vim.vsan.FileServiceDomain(uuid=domain.uuid, config=_domain_config(domain))] if domain else []


def _shares(call: Call, query: Any, given: Any) -> Any:
    vsan = _serving(call, given)
    if query.domainName is not None and (vsan.domain is None or query.domainName != vsan.domain.name):
        raise invalid_argument("querySpec.domainName")
    start = int(query.offset or 0)
    end = start + (query.limit or 32)
    page = [vim.vsan.FileShare(uuid=it, config=vim.vsan.FileShareConfig(name=it)) for it in vsan.shares[start:end]]
    onwards = str(end) if end < len(vsan.shares) else None
    result = vim.vsan.FileShareQueryResult(fileShares=page, nextOffset=onwards, totalShareCount=len(vsan.shares))
    return result if page else None


def _create_domain(call: Call, config: Any, given: Any) -> Any:
    call.require(_FILE_SERVICE_PRIVILEGE)
    if _serving(call, given).domain:
        raise invalid_argument("domainConfig")
    return _store_domain(call, replace(_domain_from(config), uuid=new_uuid(call.state)))


def _change_domain(call: Call, key: str, config: Any, given: Any, deleted_fields: list[str]) -> Any:
    """What is unset stays as it is."""
    call.require(_FILE_SERVICE_PRIVILEGE)
    domain = _serving(call, given).domain
    if domain is None or domain.uuid != key or config.name not in (None, domain.name):
        raise invalid_argument("domainUuid")
    return _store_domain(call, replace(domain, **{name: it for name, it in vars(_domain_from(config)).items() if it}))


def _store_domain(call: Call, domain: FileDomain) -> Any:
    cluster = call.this.value
    require_idle(call, cluster)
    if _domain_problem(domain):
        raise invalid_argument("domainConfig")

    def work() -> bool:
        cluster.vsan.domain = domain
        return True

    return start_task(call, work)


def _domain_problem(domain: FileDomain) -> str | None:
    if not (domain.name and domain.dns_servers and domain.dns_suffixes and domain.servers):
        return "A domain needs a name, DNS servers, DNS suffixes and file servers."
    if sum(server.primary for server in domain.servers) != 1:
        return "Exactly one file server has to be the primary."
    if len({server.address for server in domain.servers}) < len(domain.servers):
        return "An address is given twice."
    for server in domain.servers:
        try:
            routed = IPv4Address(server.gateway) in IPv4Interface(f"{server.address}/{server.subnet_mask}").network
        except ValueError:
            routed = False
        if not (routed and server.fqdn):
            return f"The address, mask, gateway or DNS name of {server.address} is not valid."
    return None


def _domain_from(config: Any) -> FileDomain:
    servers = [
        FileServer(it.ipAddress or "", it.subnetMask or "", it.gateway, it.fqdn or "", bool(it.isPrimary))
        for it in config.fileServerIpConfig
    ]
    directory = getattr(config.directoryServerConfig, "activeDirectoryDomainName", None)
    addresses, suffixes = list(config.dnsServerAddresses), list(config.dnsSuffixes)
    return FileDomain("", config.name or "", addresses, suffixes, servers, directory)


def _domain_config(domain: FileDomain) -> Any:
    types = vim.vsan
    servers = [
        types.FileServiceIpConfig(
            ipAddress=it.address, subnetMask=it.subnet_mask, gateway=it.gateway, fqdn=it.fqdn, isPrimary=it.primary
        )
        for it in domain.servers
    ]
    directory = types.ActiveDirectoryServerConfig(activeDirectoryDomainName=domain.active_directory)
    return types.FileServiceDomainConfig(
        name=domain.name,
        dnsServerAddresses=domain.dns_servers,
        dnsSuffixes=domain.dns_suffixes,
        fileServerIpConfig=servers,
        directoryServerConfig=directory if domain.active_directory else None,
    )


READS: dict[str, Callable[..., Any]] = {
    "VsanClusterGetConfig": _configuration,
    "VsanQueryFileServiceOvfs": _ovfs,
    "VsanFindOvfDownloadUrl": _ovf_url,
    "VsanPerformFileServiceEnablePreflightCheck": _preflight,
    "VsanClusterQueryFsDomains": _domains,
    "VsanClusterQueryFileShares": _shares,
    **resync.READS,
}
WRITES: dict[str, Callable[..., Any]] = {
    "VsanClusterReconfig": _reconfigure,
    "VsanDownloadFileServiceOvf": _download,
    "VsanClusterCreateFsDomain": _create_domain,
    "VsanClusterReconfigureFsDomain": _change_domain,
}
