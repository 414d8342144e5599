"""vSphere Lifecycle Manager: depots, a cluster's image and its drafts, scans and remediation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._core.errors import (
    ConnectionFailed,
    GpuopsError,
    InvalidInput,
    NotFound,
    OutcomeUnknown,
    TaskFailed,
    Unsupported,
)
from ..._core.io.waiting import Transient, in_parallel
from ..._core.text import listing
from ..._core.url import shown
from ..._vcenter.inventory import Entity, HostRef
from ..._vcenter.io.rest import Rest, error_notes, segment
from ..._vcenter.io.rest_tasks import Waiter, finish_rest_task, when_not_busy
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import UNFINISHED
from ..driver import Request
from ..driver_image import Catalog, Compliance, Draft, Image, draft_to_adopt, require_in_catalog

READ_IMAGE = "VcIntegrity.lifecycleSoftwareSpecification.Read"
WRITE_IMAGE = "VcIntegrity.lifecycleSoftwareSpecification.Write"
READ_DEPOTS = "VcIntegrity.lifecycleSettings.Read"
WRITE_DEPOTS = "VcIntegrity.lifecycleSettings.Write"
READ_APPLY = "VcIntegrity.lifecycleSoftwareRemediation.Read"
APPLY = "VcIntegrity.lifecycleSoftwareRemediation.Write"
REMEDIATION_PRIVILEGES = (READ_APPLY, APPLY, "VcIntegrity.lifecycleHealth.Read")
OFFLINE_DEPOTS = "/esx/settings/depots/offline"
COMMIT_MESSAGE = "NVIDIA host driver, set by gpuops.vsphere"


def clusters_with_image(soap: Soap, clusters: Iterable[Entity]) -> set[str]:
    moids = (cluster.moid for cluster in clusters)
    found = soap.properties(vim.ClusterComputeResource, moids, ["lifecycleManaged"], "read the clusters")
    return {key for key, values in found.items() if values.get("lifecycleManaged")}


def standalone_with_image(rest: Rest, hosts: Iterable[HostRef]) -> set[str]:
    def has_image(host: HostRef) -> bool:
        path = f"/esx/settings/hosts/{segment(host.moid)}/enablement/software"
        try:
            return bool(rest.get(path, f"read whether a vLCM image manages {host.name}", READ_DEPOTS)["enabled"])
        except (NotFound, Unsupported):
            # vSphere 7 lacks the route, and later ones may refuse it for a host without an image.
            return False

    standalone = [host for host in hosts if not host.cluster]
    return {host.moid for host, managed in zip(standalone, in_parallel(has_image, standalone)) if managed}


def read_catalog(rest: Rest) -> Catalog:
    found = rest.get("/esx/settings/depot-content/components", "list the components in vCenter's depots", READ_DEPOTS)
    return {item["name"]: [entry["version"] for entry in item["versions"]] for item in found}


def read_depot_locations(rest: Rest) -> list[str]:
    depots = rest.get(OFFLINE_DEPOTS, "list the offline depots", READ_DEPOTS)
    return [depot["location"] for depot in depots.values() if depot.get("location")]


def import_depot(rest: Rest, url: str, waiter: Waiter) -> None:
    doing = f"import the depot {shown(url)}"
    spec = {"source_type": "PULL", "location": url, "description": "NVIDIA host driver"}

    def attempt() -> None:
        task = rest.write("POST", f"{OFFLINE_DEPOTS}?vmw-task=true", spec, doing, WRITE_DEPOTS)
        finish_rest_task(rest, task, doing, WRITE_DEPOTS, waiter)

    try:
        when_not_busy(attempt, doing, waiter)
    except GpuopsError as error:
        if error.error_type != "ALREADY_EXISTS":
            error.message = error.message.replace(url, shown(url))
            raise


def confirm_catalog(rest: Rest, request: Request) -> None:
    require_in_catalog(request, read_catalog(rest))


def read_image(rest: Rest, cluster: Entity) -> Image:
    return _image(rest.get(_software(cluster), f"read the image of cluster '{cluster.name}'", READ_IMAGE))


def find_own_draft(rest: Rest, cluster: Entity, image: Image, request: Request) -> Draft | None:
    """Raises for a draft that holds anyone's other work."""
    path, doing = f"{_software(cluster)}/drafts", f"read the image drafts of cluster '{cluster.name}'"
    drafts = [
        Draft(key, info["metadata"]["owner"], info["metadata"]["status"] == "VALID", _image(info["software"]))
        for key in rest.get(path, doing, READ_IMAGE)
        if (info := rest.find(f"{path}/{segment(key)}", doing, READ_IMAGE))
    ]
    user = rest.get("/session", "read the login")["user"] if drafts else ""
    return draft_to_adopt(cluster, image, drafts, user, request)


def commit_components(rest: Rest, cluster: Entity, request: Request, waiter: Waiter) -> None:
    """Each attempt starts from a new read, because the commit of a killed run may land at any moment."""
    doing = f"change the image of cluster '{cluster.name}'"
    drafts = f"{_software(cluster)}/drafts"

    def attempt() -> None:
        image = read_image(rest, cluster)
        if not image.lacks(request.components):
            return
        draft = find_own_draft(rest, cluster, image, request)
        path = f"{drafts}/{segment(draft.id if draft else rest.write('POST', drafts, None, doing, WRITE_IMAGE))}"
        try:
            if edit := (draft.image if draft else image).lacks(request.components):
                rest.write("PATCH", f"{path}/software/components", {"components_to_set": edit}, doing, WRITE_IMAGE)
            spec = {"message": COMMIT_MESSAGE}
            task = rest.write("POST", f"{path}?action=commit&vmw-task=true", spec, doing, WRITE_IMAGE)
            finish_rest_task(rest, task, doing, WRITE_IMAGE, waiter)
        except (NotFound, InvalidInput, TaskFailed):
            if read_image(rest, cluster).lacks(request.components):
                # Left behind, it would block this user in the vSphere Client, and a run with another version.
                with suppress(GpuopsError):
                    rest.write("DELETE", path, None, f"discard our draft in cluster '{cluster.name}'", WRITE_IMAGE)
                raise

    when_not_busy(attempt, doing, waiter)


def scan(rest: Rest, cluster: Entity, waiter: Waiter) -> dict[str, Compliance]:
    """By host MOID. A stored result may be older than the hosts' software, so this always scans."""
    doing = f"check cluster '{cluster.name}' against its image"

    def attempt() -> None:
        task = rest.query(f"{_software(cluster)}?action=scan&vmw-task=true", None, doing, READ_IMAGE)
        try:
            finish_rest_task(rest, task, doing, READ_IMAGE, waiter)
        except OutcomeUnknown as error:
            raise ConnectionFailed(error.message) from None

    when_not_busy(attempt, doing, waiter)
    hosts = rest.get(f"{_software(cluster)}/compliance", doing, READ_IMAGE).get("hosts") or {}
    return {key: _compliance(result) for key, result in hosts.items()}


def read_components(rest: Rest, host: HostRef) -> dict[str, str] | None:
    path = f"/esx/hosts/{segment(host.moid)}/software/installed-components"
    try:
        found = rest.get(path, f"list the components of {host.name}", READ_IMAGE)
    except (NotFound, Unsupported):
        return None
    except TaskFailed as error:
        raise Transient(error.message) from None
    return {name: info["version"] for name, info in found.items()}


def is_applying(soap: Soap, rest: Rest, cluster: Entity) -> bool:
    """vLCM's last result covers only a remediation that has ended or waits for a retry, so tasks are read too."""
    doing = f"read the remediations of cluster '{cluster.name}'"
    own = soap.properties(vim.ClusterComputeResource, [cluster.moid], ["recentTask"], doing).get(cluster.moid, {})
    tasks = soap.properties(vim.Task, map(moid, own.get("recentTask", ())), ["info.state", "info.descriptionId"], doing)
    for info in tasks.values():
        if info["info.state"] in UNFINISHED and info["info.descriptionId"].startswith("com.vmware.vcIntegrity."):
            return True
    result = rest.find(f"{_software(cluster)}/reports/last-apply-result", doing, READ_APPLY)
    return result is not None and (result.get("status") or {}).get("status") in (None, "RUNNING", "RETRY_PENDING")


def apply_image(rest: Rest, cluster: Entity, hosts: Sequence[HostRef], accept_eula: bool, waiter: Waiter) -> None:
    if not hosts:
        # To vLCM an empty list means every host.
        return
    doing = f"remediate {listing(host.name for host in hosts)}"
    spec = {"hosts": [host.moid for host in hosts], "accept_eula": accept_eula}

    def attempt() -> Any:
        task = rest.write("POST", f"{_software(cluster)}?action=apply&vmw-task=true", spec, doing, APPLY)
        return finish_rest_task(rest, task, doing, APPLY, waiter)

    try:
        result = when_not_busy(attempt, doing, waiter) or {}
    except GpuopsError as error:
        if error.error_type == "ALREADY_IN_DESIRED_STATE":
            return
        raise
    if failed := [host.name for host in hosts if host.moid in (result.get("failed_hosts") or ())]:
        raise TaskFailed(" ".join([f"vLCM could not remediate {listing(failed)}.", *error_notes(result)]))


def _software(cluster: Entity) -> str:
    return f"/esx/settings/clusters/{segment(cluster.moid)}/software"


def _image(software: Mapping[str, Any]) -> Image:
    def versions(entries: Mapping[str, Any] | None) -> dict[str, str]:
        return {name: _version(entry) for name, entry in (entries or {}).items()}

    groups = {
        "solution": software.get("solutions"),
        "firmware": (software.get("hardware_support") or {}).get("packages"),
        "removed": software.get("removed_components"),
    }
    rest = {f"{kind} {name}": text for kind, group in groups.items() for name, text in versions(group).items()}
    for name, alternative in (software.get("alternative_images") or {}).items():
        rest[f"alternative {name}"] = repr(_image({"base_image": None, **alternative}))
    rest.update({"base image": _version(software["base_image"]), "add-on": _version(software.get("add_on"))})
    return Image(versions(software.get("components")), rest)


def _version(entry: Mapping[str, Any] | None) -> str:
    return " ".join(str(entry[key]) for key in ("name", "pkg", "version") if entry and entry.get(key))


def _compliance(result: Mapping[str, Any]) -> Compliance:
    def side(part: Mapping[str, Any], key: str) -> str:
        return _version(part.get(key)) or "none"

    def differences(parts: Mapping[str, Any] | None, kind: str) -> dict[str, str]:
        return {
            name: f"{kind}{name} from {side(part, 'current')} to {side(part, 'target')}"
            for name, part in (parts or {}).items()
            if part and part["status"] != "COMPLIANT"
        }

    rest = [
        differences({"base image": result.get("base_image"), "add-on": result.get("add_on")}, ""),
        differences(result.get("solutions"), "solution "),
        differences(result.get("hardware_support"), "firmware "),
        differences(result.get("removed_components"), "component "),
    ]
    if (result.get("data_processing_units_compliance") or {}).get("status") not in (None, "COMPLIANT"):
        rest.append({"dpu": "the software of its DPUs"})
    return Compliance(
        status=result["status"],
        components=differences(result.get("components"), "component "),
        rest=[text for group in rest for text in group.values()],
        notes=error_notes(result),
        base_image_fits=(result.get("base_image") or {}).get("status") != "INCOMPATIBLE",
    )
