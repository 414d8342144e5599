"""A vCenter whose GPUs have owners of every kind."""

from __future__ import annotations

from .fleets import L4, NIC, SECOND, fleet, host

C12, Q4 = "nvidia_l4-12c", "nvidia_l4-4q"


def card(*load, **settings):
    """An L4 with these percentages for its last hours."""
    return {"model": "L4", "load": list(load), **settings}


def vm(name, profile=C12, **settings):
    return {"name": name, "vgpus": [profile], **settings}


def start_owned(start_vcenter, **options):
    """Running: 24 GB in ml/training, 12 in ml, 8 in a folder on an idle card, and a whole card in passthrough."""
    off = {"power_state": "poweredOff"}
    whole = {"model": "L4", "passthrough": True}
    desks = [
        vm("desk-{n}", Q4, count=2, folder="Teams/R&D <VDI>"),
        vm("desk-asleep", Q4, folder="Teams/R&D <VDI>", power_state="suspended"),
        vm("golden", Q4, template=True),
        {"name": "plain"},
        {"name": "plain-off", "directpath_devices": [NIC], **off},
    ]
    renderers = [
        {"name": "render", "directpath_devices": [L4], "folder": "Render"},
        {"name": "render-dynamic", "directpath_devices": [L4], "folder": "Render", **off},
        {"name": "render-fixed", "fixed_devices": [SECOND], "folder": "Render", **off},
    ]
    site = fleet(
        host("esx01", [card(70), card(40)]),
        host("esx02", [card(0.4)], vms=desks),
        host("esx03", [whole, whole], vms=renderers),
        host("cpu", [], vms=[vm("parked", **off)]),
        cluster={"supervisor": True},
        vm_classes=[{"name": "half", "vgpus": [C12]}],
        namespaces=[{"name": "ml", "vm_classes": ["half"]}],
    )
    vcenter = start_vcenter(site, **options)
    for name, cluster in (("node-1", "training"), ("node-2", "training"), ("notebook", None)):
        vcenter.state.place_supervisor_vm(name, "ml", "half", cluster)
    return vcenter
