"""Reads and writes VM classes."""

from __future__ import annotations

from ..._core.errors import Unsupported
from ..._core.io.runner import Task
from ..._core.io.waiting import wait_until
from ..._core.plan import require_nothing_left
from ..._core.text import natural_key
from ..._vcenter.io.rest import Rest, segment
from ..._vcenter.io.soap import Soap
from ..vm_class import VmClass, describe
from .vm_class_document import class_body, parse_class

CLASSES = "/vcenter/namespace-management/virtual-machine-classes"
PRIVILEGE = "VirtualMachineClasses.Manage"
CONFIG_SPEC_SINCE = (8, 0, 2)


def read_classes(rest: Rest) -> list[VmClass]:
    return sorted(map(parse_class, rest.get(CLASSES, "list the VM classes")), key=lambda item: natural_key(item.name))


def read_class(rest: Rest, name: str) -> VmClass | None:
    document = rest.find(f"{CLASSES}/{segment(name)}", f"read the VM class '{name}'")
    return parse_class(document) if document else None


def current_class(task: Task, rest: Rest, name: str) -> VmClass | None:
    """A whole list of items is checked with one request."""
    if not task.listed:
        return read_class(rest, name)
    return task.once((rest, CLASSES), lambda: {item.name: item for item in read_classes(rest)}).get(name)


def require_groups_supported(soap: Soap) -> None:
    """Only a class's config_spec can hold a device group."""
    if soap.version < CONFIG_SPEC_SINCE:
        raise Unsupported(
            "A VM class with device_groups needs vCenter 8.0 Update 2 or later, but this vCenter is version "
            f"{soap.about()['version']}. Upgrade vCenter, or remove the option device_groups."
        )


def write_class(rest: Rest, before: VmClass | None, after: VmClass | None) -> None:
    if before and after:
        path = f"{CLASSES}/{segment(before.name)}"
        rest.write("PATCH", path, class_body(before, after), f"change the VM class '{before.name}'", PRIVILEGE)
    elif after:
        body = {"id": after.name, **class_body(None, after)}
        rest.write("POST", CLASSES, body, f"create the VM class '{after.name}'", PRIVILEGE)
    elif before:
        rest.write(
            "DELETE", f"{CLASSES}/{segment(before.name)}", None, f"delete the VM class '{before.name}'", PRIVILEGE
        )


def confirm_class(rest: Rest, name: str, wanted: VmClass | None, timeout: int) -> VmClass | None:
    if wanted is None:
        what = f"the VM class '{name}' to be deleted"
        return wait_until(
            lambda: read_class(rest, name), lambda found: "it is still listed" if found else None, what, timeout
        )
    found = read_class(rest, name)
    require_nothing_left(describe(found, wanted))
    return found
