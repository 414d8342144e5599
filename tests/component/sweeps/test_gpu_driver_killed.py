"""Cuts gpu_driver off at every write in turn, and lets a run from another machine finish."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.drivers import (
    DECLARED,
    NEW,
    OTHER_WAY,
    drivers,
    fleet,
    in_maintenance,
    journaled,
)
from ansible_collections.gpuops.vsphere.tests.support.faults import one_in
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout

HOSTS = ["esx1", "esx2"]
# Slow enough that what the dead run set off is still under way when the next one looks.
SLOW = {"task_polls": 6, "reboot_stale_polls": 6, "reboot_down_polls": 4}


class Stopped(Exception):
    pass


def step(module, **options):
    result = run_module(module, **options)
    if result.get("failed"):
        raise Stopped(result["msg"])
    return result


def alone(declared, **run):
    step("gpu_driver", **declared, **run, esxi_hostname=HOSTS, allow_reboot=True)


def in_batches(declared, run_id, take_over=False):
    """The role esxi_gpu, each call of which is a new run."""
    driver = {key: value for key, value in declared.items() if key != "cluster"}
    try:
        run_rollout(cluster=declared["cluster"], hosts=HOSTS, driver=driver, max_unavailable=2, take_over=take_over)
    except RolloutFailed as failure:
        raise Stopped(str(failure)) from None


def assert_finished(vcenter, most_out):
    vcenter.settle()
    assert [drivers(vcenter)[name] for name in HOSTS] == [NEW, NEW]
    assert (vcenter.reboots, in_maintenance(vcenter), journaled(vcenter)) == (dict.fromkeys(HOSTS, 1), [], [])
    assert vcenter.peak_hosts_out("GPU") <= most_out
    if image := vcenter.state.cluster("GPU").image:
        assert (image.drafts, image.commit) == ({}, 2)


def own_writes(writes, roll):
    """The numbers of the writes to cut. The second host repeats the first, and other modules have their own sweep."""
    calls = [write.call for write in writes]
    if roll is alone:
        return range(1, calls.index("ExitMaintenanceMode_Task") + 4)
    entered = len(calls) - calls[::-1].index("EnterMaintenanceMode_Task")
    return range(entered + 1, calls.index("ExitMaintenanceMode_Task") + 1)


@pytest.mark.parametrize(
    ("version", "switches", "lands"),
    [("9.0", SLOW, True), ("8.0.3", {}, False), ("7.0.3", OTHER_WAY, True)],
    ids=["slow and landed", "lost", "other way and landed"],
)
@pytest.mark.parametrize(("roll", "most_out"), [(alone, 1), (in_batches, 2)], ids=["alone", "in batches"])
@pytest.mark.parametrize("method", DECLARED)
def test_a_run_killed_at_any_write_is_finished_by_the_next(
    start_vcenter, method, roll, most_out, version, switches, lands
):
    undisturbed = start_vcenter(fleet(method), version, **switches)
    roll(DECLARED[method], run_id="whole")
    assert_finished(undisturbed, most_out)
    numbers = own_writes(undisturbed.writes, roll)
    assert len(numbers) >= 3
    for number in one_in(3, numbers):
        vcenter = start_vcenter(fleet(method), version, **switches)
        cut = vcenter.cut_at_write(number, lands=lands)
        with pytest.raises(Stopped):
            roll(DECLARED[method], run_id="dead")
        vcenter.restore()
        print(f"Killed at write {number}: {cut.request.call} {cut.request.target}")
        roll(DECLARED[method], run_id="next", take_over=True)
        assert_finished(vcenter, most_out)


@pytest.mark.parametrize("method", DECLARED)
def test_one_lost_reply_at_any_write_is_settled_within_the_run(start_vcenter, method):
    options = {**DECLARED[method], "esxi_hostname": HOSTS, "allow_reboot": True}
    undisturbed = start_vcenter(fleet(method), "8.0.3")
    changes = succeeds("gpu_driver", **options)["changes"]
    calls = [request.call for request in undisturbed.requests]
    for index, request in enumerate(undisturbed.requests):
        if request.write and request.target != "esx2":
            vcenter = start_vcenter(fleet(method), "8.0.3")
            rule = vcenter.drop_reply(request.call, nth=calls[: index + 1].count(request.call))
            print(f"Lost the reply to {request.call} {request.target}")
            made = succeeds("gpu_driver", **options)["changes"]
            # Planning again after the host has left maintenance finds its journal entry still to be cleared.
            assert [line for line in made if "clear the journal" not in line] == changes
            assert rule.hits == 1
            assert_finished(vcenter, 1)


@pytest.mark.parametrize("method", DECLARED)
def test_without_take_over_the_next_run_waits_for_the_lease(start_vcenter, method):
    vcenter = start_vcenter(fleet(method))
    vcenter.on_call("EnterMaintenanceMode_Task", lambda request: vcenter.cut_at_write(2, lands=True))
    with pytest.raises(Stopped):
        alone(DECLARED[method], run_id="dead")
    vcenter.restore()
    with pytest.raises(Stopped, match="Another job"):
        alone(DECLARED[method], run_id="next")
    vcenter.clock.advance(601)
    alone(DECLARED[method], run_id="next")
    assert_finished(vcenter, 1)
