"""When DRS evacuates a host, which privileges a call needs, and a client that dies at a write."""

from __future__ import annotations

from http.client import HTTPException

import pytest
from pyVmomi import vim, vmodl

HOT = "vgpu.hotmigrate.enabled"
OLD, NEW = {"VgpuMMAutomationTimeoutSecs": -1}, {"PassthroughDrsAutomation": 1}
Option = vim.option.OptionValue


def fleet(vm=None, hot=True, spare=None, **cluster):
    devices = ["L4", {"model": "ConnectX-7", "passthrough": True}]
    hosts = [{"name": "h", "vms": [{"name": "v", "vgpus": ["nvidia_l4-4q"], **(vm or {})}]}]
    hosts.append({"name": "spare", **(spare or {})})
    return {
        "settings": {HOT: hot},
        "host_defaults": {"graphics": "sharedDirect", "devices": devices},
        "clusters": [{"name": "c", "hosts": hosts, "drs_options": NEW, **cluster}],
    }


@pytest.mark.parametrize(
    ("version", "changes", "moves"),
    [
        ("9.0", {}, True),
        ("8.0.3", {}, True),
        ("7.0.3", {}, False),
        ("7.0.3", {"drs_options": OLD}, True),
        ("8.0.3", {"drs_options": OLD}, False),
        ("9.0", {"hot": False}, False),
        ("9.0", {"drs": "partiallyAutomated"}, False),
        ("9.0", {"drs": "manual", "vm": {"drs": "fullyAutomated"}}, True),
        ("9.0", {"drs": False, "vm": {"drs": "fullyAutomated"}}, False),
        ("9.0", {"vm": {"drs": "disabled"}}, False),
        ("9.0", {"vm": {"drs": "manual"}, "drs_overrides": False}, True),
        ("9.0", {"vm": {"directpath_devices": ["15b3:1021"]}}, False),
        ("9.0", {"spare": {"in_maintenance": True}}, False),
        ("9.0", {"spare": {"vms": [{"name": "other", "vgpus": ["nvidia_l4-3b"]}]}}, False),
    ],
)
def test_when_drs_moves_a_vgpu_vm(start, version, changes, moves):
    lab = start(fleet(**changes), version)
    info = lab.finish(lab.host("h").EnterMaintenanceMode_Task(0))
    assert (info.state, lab.state.vm("v").host.name) == (("success", "spare") if moves else ("running", "h"))


@pytest.mark.parametrize("stops", [True, False])
def test_the_supervisor_alone_powers_its_vms(start, stops):
    extra_config = {"maintenance.vm.evacuation.poweroff": True} if stops else {}
    lab = start(fleet({"managed_by": "com.vmware.vcenter.wcp", "extra_config": extra_config}, hot=False))
    for method in ("PowerOffVM_Task", "ShutdownGuest", "SuspendVM_Task"):
        with pytest.raises(vim.fault.NoPermission):
            getattr(lab.vm("v"), method)()
    assert lab.finish(lab.host("h").EnterMaintenanceMode_Task(0)).state == ("success" if stops else "running")
    assert lab.state.vm("v").running != stops
    lab.finish(lab.host("h").ExitMaintenanceMode_Task(0))
    assert lab.state.vm("v").running


@pytest.mark.parametrize(
    ("as_string", "off", "on", "wrong"), [(False, False, True, "true"), (True, "false", "true", True)]
)
def test_a_setting_keeps_its_type_and_its_neighbours(start, as_string, off, on, wrong):
    lab = start(hot_migration_as_string=as_string)
    manager, before = lab.content.setting, dict(lab.state.settings)
    assert [it.value for it in manager.QueryOptions("vgpu.")] == [off]
    with pytest.raises(vmodl.fault.InvalidArgument):
        manager.UpdateOptions([Option(key=HOT, value=wrong)])
    with pytest.raises(vim.fault.InvalidName):
        manager.QueryOptions("vgpu")
    manager.UpdateOptions([Option(key=HOT, value=on)])
    assert {it.key: it.value for it in manager.setting} == {**before, HOT: on}


@pytest.mark.parametrize(
    ("modify", "replaces", "enabled", "keys", "overrides"),
    [(True, True, True, {"New"}, 1), (True, False, True, {"New", *NEW}, 1), (False, False, False, {"New"}, 0)],
)
def test_reconfiguring_drs(start, modify, replaces, enabled, keys, overrides):
    lab = start(fleet({"drs": "manual"}), drs_options_replace=replaces)
    spec = vim.cluster.ConfigSpecEx(drsConfig=vim.cluster.DrsConfigInfo(option=[Option(key="New", value="1")]))
    assert lab.finish(lab.cluster("c").ReconfigureComputeResource_Task(spec, modify)).state == "success"
    config = lab.cluster("c").configurationEx
    assert (config.drsConfig.enabled, {it.key for it in config.drsConfig.option}) == (enabled, keys)
    assert [(it.key.name, it.behavior) for it in config.drsVmConfig] == [("v", "manual")] * overrides


def test_an_override_is_added_once_and_removed(start):
    lab = start(fleet())

    def change(operation, **fields):
        spec = vim.cluster.ConfigSpecEx(drsVmConfigSpec=[vim.cluster.DrsVmConfigSpec(operation=operation, **fields)])
        return lab.finish(lab.cluster("c").ReconfigureComputeResource_Task(spec, True)).state, lab.state.vm("v").drs

    info = vim.cluster.DrsVmConfigInfo(key=lab.vm("v"), enabled=False)
    assert [change("add", info=info), change("add", info=info)] == [("success", "disabled"), ("error", "disabled")]
    assert change("remove", removeKey=lab.vm("v")) == ("success", None)


def test_a_user_can_ask_what_they_may_do(start):
    lab = start()
    lab.connection = lab.vc.add_user("ops@vsphere.local", ["Global.SetCustomField"])
    manager, key = lab.content.authorizationManager, lab.content.sessionManager.currentSession.key
    asked = ["Global.SetCustomField", "Global.Settings"]
    assert list(manager.HasPrivilegeOnEntity(lab.host(), key, asked)) == [True, False]
    assert list(manager.HasPrivilegeOnEntity(lab.host(), "nobody", asked)) == [False, False]
    (answer,) = manager.HasPrivilegeOnEntities([lab.host()], key, asked)
    assert [it.isGranted for it in answer.privAvailability] == [True, False]


def test_a_reader_is_refused_every_write(start):
    lab = start(fleet())
    lab.connection = lab.vc.add_user("reader@vsphere.local")
    vm, datacenter = lab.vm("v"), lab.content.rootFolder.childEntity[0]
    calls = {
        "Global.Settings": lambda: lab.content.setting.UpdateOptions([Option(key=HOT, value=False)]),
        "Host.Inventory.EditCluster": lambda: lab.cluster("c").ReconfigureEx(vim.cluster.ConfigSpecEx(), True),
        "Host.Config.Patch": lab.host("h").configManager.patchManager.InstallHostPatchV2_Task,
        "Resource.HotMigrate": lambda: vm.MigrateVM_Task(host=lab.host("spare"), priority="defaultPriority"),
        "VirtualMachine.Interact.PowerOn": lambda: datacenter.PowerOnMultiVM_Task([vm]),
        "VirtualMachine.Config.Resource": lambda: vm.Reconfigure(vim.vm.ConfigSpec(memoryReservationLockedToMax=False)),
    }
    for privilege, call in calls.items():
        with pytest.raises(vim.fault.NoPermission) as caught:
            call()
        assert caught.value.privilegeId == privilege
    for method, path in [
        ("GET", "/vcenter/storage/policies"),
        ("GET", "/esx/settings/clusters/c/software"),
        ("POST", "/esx/settings/clusters/c/software?action=apply&vmw-task=true"),
        ("POST", "/content/subscribed-library"),
        ("PATCH", "/vcenter/namespace-management/clusters/c"),
    ]:
        assert lab.refusal(method, path) == (403, "UNAUTHORIZED")


@pytest.mark.parametrize("lands", [True, False])
def test_a_cut_client_stays_dead_and_its_task_goes_on(start, lands):
    lab = start(fleet())
    host, cut = lab.host("h"), lab.vc.cut_at_write(2, lands=lands)
    lab.content.setting.UpdateOptions([Option(key="task.maxAge", value=7)])
    for call in (lambda: host.EnterMaintenanceMode_Task(0), lab.si.CurrentTime, lab.log_in):
        with pytest.raises((OSError, HTTPException)):
            call()
    assert cut.request is lab.vc.requests[-1]
    assert (cut.request.call, lab.vc.open_sessions) == ("EnterMaintenanceMode_Task", 1)
    lab.vc.restore()
    lab.vc.settle()
    assert (lab.vc.open_sessions, lab.state.host("h").in_maintenance, lab.log_in()[0]) == (0, lands, 201)


def test_the_old_opt_in_can_outlive_its_release(start):
    lab = start(fleet(drs_options=OLD), old_drs_opt_in_works=True)
    assert lab.finish(lab.host("h").EnterMaintenanceMode_Task(0)).state == "success"
