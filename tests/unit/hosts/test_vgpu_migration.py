from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._hosts.io.vgpu_migration import read_migration
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.options import vcenter_connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vcenter import vcenter_session
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

MODULE = "vgpu_migration"
KEY = "vgpu.hotmigrate.enabled"
OPT_INS = {
    "7.0.3": {"VgpuMMAutomationTimeoutSecs": "-1"},
    "8.0.3": {"PassthroughDrsAutomation": "1", "LBMaxVmotionPerHost": "1"},
    "9.0": {"PassthroughDrsAutomation": "1", "LBMaxVmotionPerHost": "1"},
}
THEIRS = {"MaxVcpusPerCore": "4"}


def fleet(settings=None, **cluster):
    vms = [{"name": "desk", "vgpus": ["nvidia_l4-3b"]}, {"name": "pet", "drs": "manual", "power_state": "poweredOff"}]
    hosts = [{"name": "esx1", "vms": vms}, {"name": "esx2"}]
    defaults = {"graphics": "sharedDirect", "devices": ["L4"]}
    gpu = {"name": "GPU", "drs_options": dict(THEIRS), "host_defaults": defaults, "hosts": hosts, **cluster}
    return {"clusters": [gpu, {"name": "Other"}], "settings": settings or {}}


def options_of(vcenter, cluster="GPU"):
    return {key: value for key, value in vcenter.state.cluster(cluster).drs_options.items() if value}


@pytest.mark.parametrize("as_string", [False, True])
@pytest.mark.parametrize("version", OPT_INS)
def test_exactly_one_key_is_written(start_vcenter, version, as_string):
    vcenter = start_vcenter(fleet(), version, hot_migration_as_string=as_string)
    others = {key: value for key, value in vcenter.state.settings.items() if key != KEY}
    assert others
    for enabled in (True, False):
        result = converges(vcenter, MODULE, cluster="GPU", enabled=enabled)
        (write,) = vcenter.writes
        assert [item.key for item in write.arguments["changedValue"]] == [KEY]
        assert result["enabled"] == vcenter.state.hot_migration == enabled
    assert {key: value for key, value in vcenter.state.settings.items() if key != KEY} == others


def test_a_vcenter_without_the_key_reads_as_off(start_vcenter):
    vcenter = start_vcenter(fleet({KEY: None}))
    result = succeeds(MODULE, enabled=False)
    assert (result["changed"], result["enabled"], result["cluster"], vcenter.writes) == (False, False, None, [])


@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("version", OPT_INS)
def test_the_opt_in_follows_the_version_and_keeps_other_options(start_vcenter, version, replaces):
    vcenter = start_vcenter(fleet(), version, drs_options_replace=replaces)
    result = converges(vcenter, MODULE, cluster="GPU", enabled=True, drs_automation=True)
    assert (options_of(vcenter), options_of(vcenter, "Other")) == ({**THEIRS, **OPT_INS[version]}, {})
    assert (vcenter.state.cluster("GPU").drs, vcenter.state.vm("pet").drs) == ("fullyAutomated", "manual")
    assert (result["cluster"]["drs_automation"], result["warnings"]) == (True, [])

    succeeds("host_maintenance", esxi_hostname="esx1")
    assert vcenter.state.vm("desk").host.name == "esx2"

    result = converges(vcenter, MODULE, cluster="GPU", drs_automation=False)
    assert options_of(vcenter).keys() - {"LBMaxVmotionPerHost"} == THEIRS.keys()
    assert (result["enabled"], result["cluster"]["drs_automation"]) == (True, False)


def test_what_an_administrator_set_stays_in_their_spelling(start_vcenter):
    vcenter = start_vcenter(fleet(drs_options={"passthroughdrsautomation": "0", "LBMaxVmotionPerHost": "2"}))
    result = converges(vcenter, MODULE, cluster="GPU", drs_automation=True, stun_time_limit="180")
    expected = {"passthroughdrsautomation": "1", "LBMaxVmotionPerHost": "2", "VmDevicesStunTimeTolerated": "180"}
    assert (options_of(vcenter), result["cluster"]["stun_time_limit"]) == (expected, 180)


@pytest.mark.parametrize(("drs", "cause"), [(False, "DRS is off"), ("manual", "not fully automated")])
def test_an_opt_in_that_will_move_nothing_warns(start_vcenter, drs, cause):
    vcenter = start_vcenter(fleet(drs=drs))
    (warning,) = converges(vcenter, MODULE, cluster="GPU", drs_automation=True)["warnings"]
    assert cause in warning
    assert "set enabled to true" in warning
    assert vcenter.state.cluster("GPU").drs == (drs or None)


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"cluster": "GPU"}, "invalid_input", "nothing to set"),
        ({"drs_automation": True}, "invalid_input", "Give cluster"),
        ({"cluster": "GPU", "stun_time_limit": 0}, "invalid_input", "at least 1"),
        ({"cluster": "GPUs", "enabled": True}, "not_found", "Did you mean 'GPU'"),
        ({"cluster": "GPU", "enabled": True, "stun_time_limit": 200}, "unsupported", "8.0 Update 2"),
    ],
)
def test_refusals_come_before_any_write(start_vcenter, options, code, cause):
    assert cause in refuses(start_vcenter(fleet(), "7.0.3"), MODULE, code, **options)


def test_the_documented_privileges_suffice(start_vcenter):
    vcenter = start_vcenter(fleet())
    user = vcenter.add_user("operator", ["Global.Settings", "Host.Inventory.EditCluster"])
    converges(vcenter, MODULE, cluster="GPU", enabled=True, drs_automation=True, **user)


@pytest.mark.parametrize("call", ["UpdateOptions", "ReconfigureComputeResource_Task"])
def test_a_lost_reply_is_settled_by_reading_again(start_vcenter, call):
    vcenter = start_vcenter(fleet())
    vcenter.drop_reply(call)
    result = succeeds(MODULE, cluster="GPU", enabled=True, drs_automation=True)
    assert (len(result["changes"]), options_of(vcenter)) == (3, {**THEIRS, **OPT_INS["9.0"]})


@pytest.mark.parametrize(("overrides", "level"), [(True, "manual"), (False, "fully_automated")])
def test_overrides_count_only_where_the_cluster_allows_them(start_vcenter, overrides, level):
    vcenter = start_vcenter(fleet(drs_overrides=overrides, drs_options=OPT_INS["7.0.3"]))
    moid = vcenter.state.cluster("GPU").moid
    with vcenter_session(vcenter_connection({}, print)) as session:
        migration = read_migration(session.soap, [moid])[moid]
    assert migration.automation_of(vcenter.state.vm("pet").moid) == level
    assert not migration.drs_opt_in
