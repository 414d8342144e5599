"""docs/privileges.md is true: each row's privileges suffice, and each of them is needed."""

from __future__ import annotations

import re
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.module_kinds import VCENTER_READERS
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.vsan import EVERYTHING, vsan_fleet

PAGE = (Path(__file__).parents[2] / "docs/privileges.md").read_text()
ROWS = {
    (module, when): re.findall(r"`([\w.]+)`", privileges)
    for module, when, privileges in re.findall(r"^\| `(\w+)` \| (.+) \| (.+) \|$", PAGE, re.MULTILINE)
}
ESX = {"esxi_hostname": "esx01"}
SCOPE = {"cluster": CLUSTER}
IN_AND_OUT = [{**ESX, "pinned_vms": "shutdown"}, {**ESX, "state": "absent"}]
FEED = "https://content.example.com/lib.json"
DESKTOP = {"name": "desktop-{host}", "vgpus": ["nvidia_l4-4q"]}
PLAIN = fleet(
    host(vms=[{"name": "spare", "power_state": "poweredOff"}, {**DESKTOP, "power_state": "poweredOff"}]),
    cluster={"supervisor": True},
    storage_policies=["gold"],
    datastores=["vsan"],
    feeds=[{"url": FEED, "items": ["ubuntu"]}],
)
BUSY = fleet(host(vms=[DESKTOP]), host("esx02", vms=[DESKTOP]), settings={"vgpu.hotmigrate.enabled": True})
USES = {
    ("gpu_info", "with `driver_packages`"): (PLAIN, [{"driver_packages": True}]),
    ("gpu_graphics", "always"): (PLAIN, [{**SCOPE, "graphics_type": "shared"}]),
    ("gpu_passthrough", "always"): (PLAIN, [{**SCOPE, "devices": [NIC]}]),
    ("host_maintenance", "always"): (PLAIN, IN_AND_OUT),
    ("host_maintenance", "with `pinned_vms: shutdown`"): (BUSY, IN_AND_OUT),
    ("host_reboot", "after `host_maintenance`"): (PLAIN, [ESX]),
    ("gpu_driver", "with VIBs"): (
        drivers.fleet("vibs", 1, esx1={"vms": []}),
        [{**drivers.DECLARED["vibs"], "allow_reboot": True}],
    ),
    ("gpu_driver", "with an image"): (
        drivers.fleet("image", 1, esx1={"vms": []}),
        [{**drivers.DECLARED["image"], "allow_reboot": True}],
    ),
    ("vgpu_migration", "always"): (PLAIN, [{**SCOPE, "enabled": True, "drs_automation": True}]),
    ("vm_class_pci", "always"): (PLAIN, [{"name": "gpu", "cpu_count": 2, "memory_mb": 4096, "vgpus": "nvidia_l4-4q"}]),
    ("supervisor_namespace", "always"): (PLAIN, [{"name": "ml", "storage_policies": "gold"}]),
    ("supervisor_library", "to subscribe"): (
        PLAIN,
        [{**SCOPE, "name": "Releases", "subscription_url": FEED, "datastore": "vsan"}],
    ),
    ("dpp", "always"): (PLAIN, [{"name": "L4 4Q", "vgpu_profile": "nvidia_l4-4q"}]),
    ("vm_gpu", "on a VM that is off"): (PLAIN, [{"name": "spare", "vgpus": "nvidia_l4-12c"}]),
    ("gpu_vm_pool", "always"): (PLAIN, [{"vms": "desktop-*"}, {"vms": "desktop-*", "state": "stopped"}]),
    ("vgpu_consolidate", "always"): (BUSY, [{**SCOPE, "vgpu_profile": "nvidia_l4-4q"}]),
    ("vsan_policy", "always"): (vsan_fleet(), [{"name": "gold"}]),
    ("vsan_policy", "with `namespaces`"): (vsan_fleet(), [{"name": "gold", "namespaces": "ml"}]),
    ("vsan_services", "with `unmap`"): (vsan_fleet(), [{**SCOPE, "unmap": True}]),
    ("vsan_services", "for ReadWriteMany"): (vsan_fleet(), [{**SCOPE, **EVERYTHING}]),
}


def failures(start_vcenter, row, privileges):
    module, (site, calls) = row[0], USES[row]
    user = start_vcenter(site).add_user("operator", privileges)
    if module == "host_reboot":
        succeeds("host_maintenance", **ESX)
    return [result for options in calls if (result := run_module(module, **user, **options)).get("failed")]


def test_every_row_is_tried():
    assert ROWS.keys() == USES.keys()


@pytest.mark.parametrize("row", USES, ids=" ".join)
def test_the_listed_privileges_suffice_and_each_is_needed(start_vcenter, row):
    assert failures(start_vcenter, row, ROWS[row]) == []
    for missing in ROWS[row]:
        found = failures(start_vcenter, row, [name for name in ROWS[row] if name != missing])
        assert found, missing
        assert (found[0]["error_code"], missing in found[0]["msg"]) == ("permission", True), found[0]["msg"]


@pytest.mark.parametrize("module", VCENTER_READERS)
def test_read_modules_need_only_the_read_only_role(demo, module):
    assert not succeeds(module, **demo.add_user("reader"), **SCOPE)["changed"]
    assert demo.writes == []
