"""A cluster's vLCM image: reading it, scanning, checking and applying."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

from .. import progress, remediation
from ..model import Cluster, Host, Job
from ..packages import Image
from ..state import State
from . import image_data, jobs
from .protocol import ApiError, Call, Json, Route, checked, invalid, message

BASE = "/api/esx/settings/clusters/{}/software"
READ = "VcIntegrity.lifecycleSoftwareSpecification.Read"
_REMEDIATION, _HEALTH = "VcIntegrity.lifecycleSoftwareRemediation", "VcIntegrity.lifecycleHealth.Read"
_APPLY = "clusters.software.apply"


def managed(state: State, moid: str) -> tuple[Cluster, Image]:
    """Asking about a cluster is one poll of the tasks that run on it."""
    cluster = _cluster(state, moid)
    if cluster.image is None:
        raise invalid(f"Cluster {moid} is not managed with a single image.")
    progress.poll(state, _running(state, cluster))
    return cluster, cluster.image


def require_no_apply(state: State, cluster: Cluster) -> None:
    if any(job.operation == _APPLY for job in _running(state, cluster)):
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", "Another operation is in progress on the cluster.")


def _running(state: State, cluster: Cluster) -> list[Job]:
    return [job for job in state.jobs.values() if job.cluster is cluster and job.status == "RUNNING"]


def _cluster(state: State, moid: str) -> Cluster:
    cluster = state.entities.get(moid)
    if not isinstance(cluster, Cluster) or cluster.standalone:
        raise ApiError("NOT_FOUND", f"Cluster {moid} was not found.")
    return cluster


def _host(state: State, moid: str) -> Host:
    host = state.entities.get(moid)
    if not isinstance(host, Host):
        raise ApiError("NOT_FOUND", f"Host {moid} was not found.")
    return host


def _enablement(call: Call, moid: str) -> Json:
    return {"enabled": _cluster(call.state, moid).image is not None}


def _host_enablement(call: Call, moid: str) -> Json:
    host = _host(call.state, moid)
    if not host.cluster.standalone:
        raise ApiError("UNSUPPORTED", f"Host {moid} is part of a cluster.")
    return {"enabled": host.cluster.image is not None}


def _software(call: Call, moid: str) -> Json:
    image = managed(call.state, moid)[1]
    return image_data.software_info(image, image.components)


def _installed(call: Call, moid: str) -> Json:
    host = _host(call.state, moid)
    if not host.reachable:
        raise ApiError("INTERNAL_SERVER_ERROR", f"Host {host.name} cannot be reached.")
    return {
        name: {"display_name": name, "version": it.version, "display_version": it.version.partition("-")[0]}
        for name, it in image_data.with_base(host.base_image, host.installed).items()
    }


def _compliance(call: Call, moid: str) -> Json:
    cluster, image = managed(call.state, moid)
    return image.compliance or image_data.scan(call.state, cluster, image)


def _scan(call: Call, moid: str) -> str:
    cluster, image = managed(call.state, moid)
    return jobs.start(
        call, "clusters.software.scan", lambda: image_data.scan(call.state, cluster, image), cluster=cluster
    )


def _chosen_hosts(cluster: Cluster, image: Image, spec: Json) -> list[Host]:
    if spec.get("commit", "1") not in map(str, range(1, image.commit + 1)):
        raise invalid(f"Commit {spec['commit']} does not exist.")
    strangers = set(spec.get("hosts", [])) - {host.moid for host in cluster.hosts}
    if strangers:
        raise invalid(f"Host {min(strangers)} is not part of the cluster.")
    return [host for host in cluster.hosts if not spec.get("hosts") or host.moid in spec["hosts"]]


def _times(state: State) -> Json:
    return dict.fromkeys(("start_time", "end_time"), jobs.timestamp(state.clock.now()))


def _check(call: Call, moid: str) -> str:
    state = call.state
    cluster, image = managed(state, moid)
    hosts = _chosen_hosts(cluster, image, checked(call.body, {"commit?": str, "hosts?": [str]}))

    def work() -> Json:
        results = [_host_check(host, image) for host in hosts]
        status = "ERROR" if any(it["status"] == "ERROR" for it in results) else "OK"
        about = {"commit": str(image.commit), "host_info": image_data.host_info(hosts), **_times(state)}
        return {"status": status, "entity_results": results, **about}

    return jobs.start(call, "clusters.software.check", work, lambda: require_no_apply(state, cluster), cluster)


def _host_check(host: Host, image: Image) -> Json:
    status = remediation.status(host, image)
    issues = [f"Host '{host.name}' is {status.lower()}."] if status in ("UNAVAILABLE", "INCOMPATIBLE") else []
    issues += [
        f"VM '{vm.name}' has a passthrough device, which prevents the host from entering maintenance mode."
        for vm in host.running_vms
        if not vm.managed_by and any(device.kind != "vgpu" for device in vm.devices)
    ]
    check = {"check": "lab.check", "name": message("Host health"), "description": message("Host health")}
    failures = [
        {"check": check, "status": "ERROR", "issues": [message(it)], "check_issues": [{"description": message(it)}]}
        for it in issues
    ]
    return {"type": "HOST", "host": host.moid, "status": "ERROR" if issues else "OK", "check_statuses": failures}


def _apply(call: Call, moid: str) -> str:
    state = call.state
    cluster, image = managed(state, moid)
    spec = checked(call.body, {"commit?": str, "hosts?": [str], "accept_eula?": bool})
    hosts = _chosen_hosts(cluster, image, spec)
    about = {"commit": str(image.commit), "host_info": image_data.host_info(hosts), "host_status": {}}
    result = {**about, "successful_hosts": [], "failed_hosts": [], "skipped_hosts": []}

    def accept() -> None:
        require_no_apply(state, cluster)
        if not (image.eula_accepted or spec.get("accept_eula")):
            raise ApiError("ERROR", "The end user license agreement has not been accepted.")
        if all(remediation.status(host, image) == "COMPLIANT" for host in hosts):
            raise ApiError("ALREADY_IN_DESIRED_STATE", "The hosts are already compliant with the image.")
        image.eula_accepted = True

    return jobs.start(call, _APPLY, lambda: _remediate(state, cluster, image, hosts, result), accept, cluster)


def _remediate(
    state: State, cluster: Cluster, image: Image, hosts: list[Host], result: Json
) -> Generator[None, None, Json]:
    def outcome(status: str, errors: list[str]) -> Json:
        return {"status": status, "notifications": image_data.notifications(state, errors), **_times(state)}

    desired, errors = replace(image), []
    for host in hosts:
        if errors or remediation.status(host, desired) == "COMPLIANT":
            group, result["host_status"][host.moid] = "skipped_hosts", outcome("SKIPPED", [])
        else:
            problem = yield from remediation.remediate(state, host, desired)
            errors = [problem] if problem else []
            group = "failed_hosts" if errors else "successful_hosts"
            result["host_status"][host.moid] = outcome("ERROR" if errors else "OK", errors)
        result[group].append(host.moid)
    result["status"] = outcome("ERROR" if errors else "OK", errors)
    # The report's type has no state for an apply that is still under way.
    image.last_apply = result
    image_data.scan(state, cluster, image)
    if errors and not state.switches.apply_failure_in_result:
        raise ApiError("ERROR", errors[0])
    return result


def _last_apply(call: Call, moid: str) -> Json:
    image = managed(call.state, moid)[1]
    if image.last_apply is None:
        raise ApiError("NOT_FOUND", "The image has never been applied.")
    return image.last_apply


ROUTES = [
    Route(
        "GET", "/api/esx/settings/clusters/{}/enablement/software", _enablement, "VcIntegrity.lifecycleSettings.Read"
    ),
    Route(
        "GET",
        "/api/esx/settings/hosts/{}/enablement/software",
        _host_enablement,
        "VcIntegrity.lifecycleSettings.Read",
        since=(8, 0, 0),
    ),
    Route("GET", "/api/esx/hosts/{}/software/installed-components", _installed, READ),
    Route("GET", BASE, _software, READ),
    Route("GET", BASE + "/components", lambda call, moid: _software(call, moid)["components"], READ),
    Route("GET", BASE + "/compliance", _compliance, READ),
    Route("GET", BASE + "/reports/last-apply-result", _last_apply, f"{_REMEDIATION}.Read"),
    Route("POST", BASE, _scan, READ, action="scan", task=True, reads=True),
    Route("POST", BASE, _check, f"{_REMEDIATION}.Read {_HEALTH}", action="check", task=True, reads=True),
    Route("POST", BASE, _apply, f"{_REMEDIATION}.Write {_HEALTH}", action="apply", task=True),
]
