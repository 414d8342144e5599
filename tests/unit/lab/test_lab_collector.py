"""The PropertyCollector and the inventory behind it."""

from __future__ import annotations

import pytest
from pyVmomi import vim, vmodl

PC = vmodl.query.PropertyCollector
NESTED = {
    "datacenters": [
        {"name": "East", "folder": "sites", "clusters": [{"name": "a/b%\\", "folder": "x/y", "hosts": ["e1"]}]},
        {"name": "West", "hosts": [{"name": "solo", "vms": [{"name": "v", "folder": "apps"}]}]},
    ]
}


def through_view(lab, kind, *paths):
    view = lab.content.viewManager.CreateContainerView(lab.content.rootFolder, [kind], True)
    step = PC.TraversalSpec(type=vim.view.ContainerView, path="view")
    start = PC.ObjectSpec(obj=view, skip=True, selectSet=[step])
    return PC.FilterSpec(objectSet=[start], propSet=[PC.PropertySpec(type=kind, pathSet=list(paths))])


def retrieve(lab, spec, **options):
    return lab.content.propertyCollector.RetrievePropertiesEx([spec], PC.RetrieveOptions(**options))


def rows(result):
    return [{it.name: it.val for it in content.propSet} for content in result.objects]


def test_recursive_traversal_with_cycles_finds_each_object_once(start):
    lab = start(NESTED)
    edges = [
        (vim.Folder, "childEntity"),
        (vim.Datacenter, "hostFolder"),
        (vim.Datacenter, "vmFolder"),
        (vim.ComputeResource, "host"),
        (vim.HostSystem, "vm"),
        (vim.ManagedEntity, "parent"),
    ]
    again = [PC.SelectionSpec(name=path) for _kind, path in edges]
    steps = [PC.TraversalSpec(name=path, type=kind, path=path, selectSet=again) for kind, path in edges]
    wanted = [PC.PropertySpec(type=kind, pathSet=["name"]) for kind in (vim.ComputeResource, vim.VirtualMachine)]
    wanted.append(PC.PropertySpec(type=vim.VirtualMachine, pathSet=["runtime.host"]))
    spec = PC.FilterSpec(objectSet=[PC.ObjectSpec(obj=lab.content.rootFolder, selectSet=steps)], propSet=wanted)
    found = sorted(rows(retrieve(lab, spec)), key=lambda row: row["name"])
    assert found == [{"name": "a%2fb%25%5c"}, {"name": "solo"}, {"name": "v", "runtime.host": lab.host("solo")}]
    logged = lab.http("GET", "/lab/requests")[1]["requests"][-1]["arguments"]["specSet"][0]
    assert (logged["objectSet"][0]["obj"], logged["propSet"][0]["type"]) == ("group-d1", "ComputeResource")


def test_a_large_fleet_can_be_walked_in_both_directions(start):
    lab = start({"clusters": [{"name": "c", "hosts": [{"name": "h{n}", "count": 1200}]}]})
    again = [PC.SelectionSpec(name="up"), PC.SelectionSpec(name="down")]
    steps = [
        PC.TraversalSpec(name="up", type=vim.HostSystem, path="parent", selectSet=again),
        PC.TraversalSpec(name="down", type=vim.ComputeResource, path="host", selectSet=again),
    ]
    start_at = PC.ObjectSpec(obj=lab.host("h1"), selectSet=steps)
    spec = PC.FilterSpec(objectSet=[start_at], propSet=[PC.PropertySpec(type=vim.HostSystem)])
    first = retrieve(lab, spec, maxObjects=5000)
    rest = lab.content.propertyCollector.ContinueRetrievePropertiesEx(first.token)
    assert (len(first.objects), len(rest.objects), rest.token) == (1000, 200, None)


@pytest.mark.parametrize(("limit", "pages"), [(None, [100, 50]), (60, [60, 60, 30])])
def test_pages_and_their_tokens(start, limit, pages):
    lab = start({"hosts": [{"name": "h{n:03}", "count": 150}]})
    collector = lab.content.propertyCollector
    results = [retrieve(lab, through_view(lab, vim.HostSystem, "name"), maxObjects=limit)]
    while results[-1].token:
        results.append(collector.ContinueRetrievePropertiesEx(results[-1].token))
    assert [len(result.objects) for result in results] == pages
    assert rows(results[-1])[-1] == {"name": "h150"}
    with pytest.raises(vmodl.fault.InvalidArgument):
        collector.ContinueRetrievePropertiesEx(results[0].token)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        (vim.HostSystem, "config.graphics"),
        (vim.HostSystem, "parent.name"),
        (vim.HostSystem, "hardware.pciDevice.id"),
        (vim.ClusterComputeResource, "configurationEx.drsConfig"),
    ],
)
def test_invalid_paths(start, kind, path):
    lab = start()
    with pytest.raises(vmodl.query.InvalidProperty) as refused:
        retrieve(lab, through_view(lab, kind, path))
    assert refused.value.name == path


def test_no_match_and_no_object(start):
    lab = start({"hosts": ["h"]})
    spec = through_view(lab, vim.VirtualMachine, "name")
    assert retrieve(lab, spec) is None
    assert spec.objectSet[0].obj.view == []
    spec.objectSet[0].obj.DestroyView()
    with pytest.raises(vmodl.fault.ManagedObjectNotFound):
        retrieve(lab, spec)


def test_an_expired_login_as_a_fault_and_in_the_missing_set(start):
    lab = start()
    spec = through_view(lab, vim.HostSystem, "name")
    lab.vc.expire_sessions()
    with pytest.raises(vim.fault.NotAuthenticated):
        retrieve(lab, spec)
    lab.vc.switches.expired_login_in_missing_set = True
    [content] = retrieve(lab, spec).objects
    assert [type(missing.fault) for missing in content.missingSet] == [vim.fault.NotAuthenticated]


@pytest.mark.parametrize("version", ["7.0.3", "9.1"])
@pytest.mark.parametrize("kind", [vim.HostSystem, vim.VirtualMachine, vim.ClusterComputeResource, vim.Datacenter])
def test_whole_objects_serialize(start, kind, version):
    lab = start(version=version)
    spec = through_view(lab, kind)
    spec.propSet[0].all = True
    assert all(row["name"] and row["parent"] for row in rows(retrieve(lab, spec)))


def test_an_unreachable_host_has_no_config(start):
    lab = start(host={"connection_state": "notResponding"}, empty_lists_left_out=False)
    spec = through_view(lab, vim.HostSystem, "runtime.connectionState", "config.pciPassthruInfo", "vm")
    assert rows(retrieve(lab, spec)) == [{"runtime.connectionState": "notResponding", "vm": []}]
    with pytest.raises(vmodl.fault.HostCommunication):
        lab.host("h").configManager.graphicsManager.RefreshGraphicsManager()


def test_signed_ids_uplinks_and_packages(start):
    host = start(host={"devices": ["L4", "ConnectX-7", {"model": "ConnectX-6", "uplink": "dvs"}]}).host("h")
    devices = {device.id: device for device in host.hardware.pciDevice}
    assert (devices["0000:01:00.0"].vendorId, devices["0000:86:00.0"].bus) == (-32634, -122)
    network = host.config.network
    addresses = {nic.key: nic.pci for nic in network.pnic}
    uplinks = [addresses[key] for switch in (*network.vswitch, *network.proxySwitch) for key in switch.pnic]
    assert (uplinks, len(addresses)) == (["0000:01:00.0", "0000:86:00.0"], 3)
    assert "NVIDIA" in {package.vendor for package in host.configManager.imageConfigManager.FetchSoftwarePackages()}


def test_vm_backings(start):
    vm = {
        "name": "v",
        "vgpus": ["nvidia_l4-4q"],
        "directpath_devices": ["15b3:1021"],
        "fixed_devices": ["0000:5e:00.0"],
    }
    devices = ["L4", {"model": "ConnectX-7", "count": 2, "passthrough": True}]
    lab = start(host={"graphics": "sharedDirect", "devices": devices, "vms": [vm]})
    vgpu, dynamic, fixed = (it.backing for it in lab.vm("v").config.hardware.device if it.backing)
    assert (vgpu.vgpu, dynamic.assignedId, fixed.id) == ("nvidia_l4-4q", "0000:86:00.0", "0000:5e:00.0")
    lab.finish(lab.vm("v").PowerOffVM_Task())
    assert lab.vm("v").config.hardware.device[-2].backing.assignedId is None


def test_custom_fields(start):
    lab = start(field_length_limit=8)
    manager, host = lab.content.customFieldsManager, lab.host()
    key = manager.AddCustomFieldDef("note", vim.HostSystem).key
    assert [(it.name, it.managedObjectType) for it in manager.field] == [("note", vim.HostSystem)]
    with pytest.raises(vim.fault.DuplicateName):
        manager.AddCustomFieldDef("note")
    for entity, value in ((lab.vm("desktop-1"), "x"), (host, "nine long")):
        with pytest.raises(vmodl.fault.InvalidArgument):
            manager.SetField(entity, key, value)
    manager.SetField(host, key, '{"a":1}')
    assert [(it.key, it.value) for it in host.customValue] == [(key, '{"a":1}')]
    manager.SetField(host, key, "")
    assert lab.state.custom_value(lab.state.host("esx01.example.com"), "note") is None
