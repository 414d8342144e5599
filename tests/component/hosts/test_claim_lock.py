"""The lock around the claim of a host, when its holder is killed or a reply is lost."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses, run_module, succeeds

ENTER = {"esxi_hostname": "esx01", "purpose": "rollout", "max_unavailable": 1}


@pytest.fixture
def vcenter(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, devices=[])))
    vcenter.state.set_custom_value(vcenter.state.host("esx02"), "gpuops.journal", "")
    vcenter.state.set_custom_value(vcenter.state.host("esx02"), "gpuops.locker", "someone's own")
    return vcenter


def assert_entered_and_unlocked(vcenter):
    assert drivers.in_maintenance(vcenter) == ["esx01"]
    assert [field.name for field in vcenter.state.custom_fields] == ["gpuops.journal", "gpuops.locker"]


@pytest.mark.parametrize("lose", ["drop_request", "drop_reply"])
@pytest.mark.parametrize("call", ["AddCustomFieldDef", "RenameCustomFieldDef", "RemoveCustomFieldDef"])
def test_a_lost_message_costs_no_wait_and_leaves_nothing(vcenter, clock, call, lose):
    rule = getattr(vcenter, lose)(call)
    succeeds("host_maintenance", **ENTER)
    assert (rule.hits, clock.slept < 5) == (1, True)
    assert_entered_and_unlocked(vcenter)


@pytest.mark.parametrize(("write", "take_over", "waits"), [(1, False, False), (2, False, True), (2, True, False)])
def test_the_next_job_clears_up_after_a_killed_one(vcenter, clock, write, take_over, waits):
    vcenter.cut_at_write(write, lands=True)
    assert run_module("host_maintenance", **ENTER, run_id="dead")["failed"]
    vcenter.restore()
    assert len(vcenter.state.custom_fields) == 3
    before = clock.slept
    succeeds("host_maintenance", **ENTER, run_id="next", take_over=take_over)
    assert (clock.slept - before >= 120) == waits
    assert_entered_and_unlocked(vcenter)


def test_a_job_that_keeps_losing_the_lock_withdraws_its_claim(vcenter):
    vcenter.on_call("SetField", lambda request: vcenter.state.custom_fields.pop(), times=3)
    result = run_module("host_maintenance", **ENTER)
    assert (result["error_code"], result["changed"], "gpuops.lock" in result["msg"]) == ("precondition", False, True)
    assert (drivers.journaled(vcenter), drivers.in_maintenance(vcenter)) == ([], [])


def test_the_privilege_is_asked_for_although_the_journal_is_defined(vcenter):
    user = vcenter.add_user("operator", ["Host.Config.Maintenance", "Global.SetCustomField"])
    assert "Global.ManageCustomFields" in refuses(vcenter, "host_maintenance", "permission", **user, **ENTER)
