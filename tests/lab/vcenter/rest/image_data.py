"""An image, and a cluster's compliance with it, in the shapes of com.vmware.esx.settings."""

from __future__ import annotations

from .. import remediation
from ..model import Cluster, Host
from ..packages import Component, Image
from ..state import State
from .jobs import timestamp
from .protocol import Json, message

# Worst first: a cluster has the status of its worst host.
_STATUSES = ("INCOMPATIBLE", "UNAVAILABLE", "NON_COMPLIANT", "COMPLIANT")


def notifications(state: State, errors: list[str]) -> Json:
    common = {"type": "ERROR", "id": "lab.message", "time": timestamp(state.clock.now())}
    return {"errors": [{**common, "message": message(text)} for text in errors] or None}


def component_info(component: Component | None) -> Json | None:
    if component is None:
        return None
    details = {"display_name": component.name, "vendor": component.vendor_name}
    return {
        "version": component.version,
        "details": {**details, "display_version": component.version.partition("-")[0]},
    }


def software_info(image: Image, components: dict[str, Component]) -> Json:
    return {
        "base_image": _base_image(image.base_image),
        "add_on": _add_on(image.add_on),
        "components": {name: component_info(it) for name, it in components.items()},
        "solutions": {},
    }


def with_base(base_image: str, components: dict[str, Component]) -> dict[str, Component]:
    return {"ESXi": Component("ESXi", base_image), **components}


def host_info(hosts: list[Host]) -> Json:
    return {host.moid: {"name": host.name, "is_vsan_witness": False} for host in hosts}


def scan(state: State, cluster: Cluster, image: Image) -> Json:
    common = {"notifications": {}, "scan_time": timestamp(state.clock.now()), "commit": str(image.commit)}
    hosts = {host.moid: {**_host_compliance(host, image), **common} for host in cluster.hosts}
    members = {status: [moid for moid, it in hosts.items() if it["status"] == status] for status in _STATUSES}
    image.compliance = {
        "status": next((status for status in _STATUSES if members[status]), "COMPLIANT"),
        "impact": "REBOOT_REQUIRED" if members["NON_COMPLIANT"] else "NO_IMPACT",
        **{f"{status.lower()}_hosts": moids for status, moids in members.items()},
        "hosts": hosts,
        "host_info": host_info(cluster.hosts),
        **common,
    }
    return image.compliance


def _host_compliance(host: Host, image: Image) -> Json:
    status = remediation.status(host, image)
    known = status != "UNAVAILABLE"
    have, want = with_base(host.base_image, host.installed), with_base(image.base_image, image.components)
    base_image = _difference(_base_image(host.base_image if known else ""), _base_image(image.base_image))
    add_on = _difference(_add_on(host.add_on if known else None), _add_on(image.add_on))
    return {
        "status": status,
        "impact": {"COMPLIANT": "NO_IMPACT", "NON_COMPLIANT": "REBOOT_REQUIRED"}.get(status, "UNKNOWN"),
        "base_image": {**base_image, "status": remediation.base_image_status(host, image) if known else status},
        "add_on": add_on if known else {**add_on, "status": status},
        "components": {name: _component(name, have.get(name), want.get(name)) for name in {**have, **want} if known},
        "solutions": {},
        "hardware_support": {},
    }


def _component(name: str, current: Component | None, target: Component | None) -> Json:
    source = "BASE_IMAGE" if name == "ESXi" else "USER"
    sources = {"current_source": source if current else None, "target_source": source if target else None}
    return {**_difference(component_info(current), component_info(target)), **sources}


def _difference(current: Json | None, target: Json | None) -> Json:
    have, want = ((it and (it.get("name"), it["version"])) for it in (current, target))
    status = "COMPLIANT" if have == want else "NON_COMPLIANT"
    return {"status": status, "current": current, "target": target, "notifications": {}}


def _base_image(version: str) -> Json:
    details = {"display_name": "ESXi", "display_version": version, "release_date": "2025-01-01T00:00:00.000Z"}
    return {"version": version, "details": details}


def _add_on(add_on: tuple[str, str] | None) -> Json | None:
    if add_on is None:
        return None
    name, version = add_on
    return {
        "name": name,
        "version": version,
        "details": {"display_name": name, "vendor": "Lab", "display_version": version},
    }
