"""Two jobs at once on one namespace, one host cluster and one pool. docs/troubleshooting.md has the guarantees."""

from __future__ import annotations

import os
import random
from functools import partial
from itertools import chain, repeat

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.soap import Soap
from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.concurrent_jobs import head_start, race
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module, succeeds

STRIDE = 1 if os.environ.get("GPUOPS_FAULTS") == "all" else 4
VGPU = "nvidia_l4-12q"
SUPERVISOR = fleet(host(), cluster={"supervisor": True}, vm_classes=[{"name": name} for name in "abc"])


def orders(requests, stride=STRIDE):
    """In step, with each head start up to `requests`, and shuffled."""
    found = {"in step": []}
    found.update({f"{count} ahead": head_start(count % 2, count) for count in range(requests, 1, -stride)})
    found.update({f"seed {seed}": random.Random(seed).choices((0, 1), k=200) for seed in range(8 // stride)})
    return pytest.mark.parametrize("order", found.values(), ids=list(found))


def job(module, **options):
    return partial(run_module, module, **options)


def failures(results):
    return [(result["error_code"], result["msg"]) for result in results if result.get("failed")]


def bind(name):
    return job("supervisor_namespace", name="ml", vm_classes=name)


@orders(8, stride=1)
def test_no_binding_of_a_namespace_is_lost(start_vcenter, order):
    vcenter = start_vcenter({**SUPERVISOR, "namespaces": [{"name": "ml", "vm_classes": ["c"]}]})
    results = race([bind("a"), bind("b")], order)
    assert failures(results) == []
    assert sorted(vcenter.state.namespaces["ml"].vm_classes) == ["a", "b", "c"]
    assert [result["changes"] for result in results] == [[f"Namespace ml: bind VM class {name}"] for name in "ab"]


@orders(5)
def test_both_create_the_namespace_and_one_says_so(start_vcenter, order):
    vcenter = start_vcenter(SUPERVISOR)
    results = race([bind("a"), bind("b")], order)
    assert failures(results) == []
    assert sorted(vcenter.state.namespaces["ml"].vm_classes) == ["a", "b"]
    assert sum("Namespace ml: create" in result["changes"] for result in results) == 1


@pytest.mark.parametrize(("stalls", "bound"), [(False, "abc"), (True, "ac")], ids=["prompt", "beyond the limit"])
def test_a_write_that_is_under_way_while_the_other_job_runs(start_vcenter, stalls, bound):
    # A namespace that took time to configure would make the other job wait anyway.
    vcenter = start_vcenter({**SUPERVISOR, "namespaces": [{"name": "ml", "vm_classes": ["c"]}]}, namespace_polls=0)
    succeeds("supervisor_namespace", name="ml", vm_classes="c", exclusive=True, description="counted")
    before_the_write = vcenter.requests.index(vcenter.writes[0])
    assert failures(race([bind("a"), bind("b")], head_start(0, before_the_write), stalls)) == []
    assert sorted(vcenter.state.namespaces["ml"].vm_classes) == list(bound)
    assert bind("b")()["changed"] == stalls
    assert sorted(vcenter.state.namespaces["ml"].vm_classes) == ["a", "b", "c"]


def enter(names, run_id, limit=1):
    return job("host_maintenance", esxi_hostname=names, max_unavailable=limit, purpose="rollout", run_id=run_id)


def assert_one_went_in(vcenter, results):
    ((code, message),) = failures(results)
    assert code == "precondition", message
    assert [result["changed"] for result in results] == [not result.get("failed") for result in results]
    assert drivers.journaled(vcenter) == drivers.in_maintenance(vcenter) != []


@pytest.mark.parametrize("stalls", [False, True], ids=["prompt", "stalled"])
@orders(24)
def test_of_two_hosts_only_one_goes_down(start_vcenter, order, stalls):
    vcenter = start_vcenter(fleet(hosts(3, devices=[])))
    assert_one_went_in(vcenter, race([enter("esx01", "a"), enter("esx02", "b")], order, stalls))
    assert vcenter.peak_hosts_out(CLUSTER) == 1


@orders(19, stride=STRIDE * 2)
def test_a_batch_counts_whole(start_vcenter, order):
    vcenter = start_vcenter(fleet(hosts(4, devices=[])))
    results = race([enter(["esx01", "esx02"], "b", 2), enter("esx03", "a", 2)], order)
    assert [code for code, message in failures(results)] == ["precondition"]
    assert 1 <= vcenter.peak_hosts_out(CLUSTER) <= 2
    assert drivers.journaled(vcenter) == drivers.in_maintenance(vcenter)


@orders(19)
def test_one_host_gets_one_owner(start_vcenter, order):
    vcenter = start_vcenter(fleet(hosts(2, devices=[])))
    results = race([enter("esx01", "a"), enter("esx01", "b")], order)
    assert_one_went_in(vcenter, results)
    assert len(vcenter.calls("EnterMaintenanceMode_Task")) == 1
    winner = "b" if results[0].get("failed") else "a"
    succeeds("host_maintenance", esxi_hostname="esx01", state="absent", purpose="rollout", run_id=winner)


def test_forks_of_one_run_keep_to_the_budget(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(3, devices=[])))
    assert_one_went_in(vcenter, race([enter("esx01", "play"), enter("esx02", "play")], []))
    assert vcenter.peak_hosts_out(CLUSTER) == 1


def delayed(work, delays):
    """`delays` yields the seconds that each write takes to land, and then its reply. They pass on the race's clock."""

    def slowly():
        write = Soap.write

        def late(soap, call, doing):
            waiting.time.sleep(next(delays))
            try:
                return write(soap, call, doing)
            finally:
                waiting.time.sleep(next(delays))

        # The job is a process of its own.
        Soap.write = late
        return work()

    return slowly


def random_latency(seed, longest):
    chance = random.Random(seed)
    while True:
        whole, share = chance.uniform(0, longest), chance.random()
        yield from (whole * share, whole * (1 - share))


@pytest.mark.parametrize("second", ["esx01", "esx02"])
@pytest.mark.parametrize("seed", range(16 // STRIDE))
def test_the_budget_holds_with_up_to_ten_seconds_of_latency_on_each_write(start_vcenter, seed, second):
    vcenter = start_vcenter(fleet(hosts(3, devices=[])))
    jobs = {"a": enter("esx01", "a"), "b": enter(second, "b")}
    results = race([delayed(work, random_latency(f"{name}{seed}", 10)) for name, work in jobs.items()], [])
    assert_one_went_in(vcenter, results)
    assert (vcenter.peak_hosts_out(CLUSTER), len(vcenter.calls("EnterMaintenanceMode_Task"))) == (1, 1)
    assert [field.name for field in vcenter.state.custom_fields] == ["gpuops.journal"]


def test_the_budget_holds_when_a_claim_takes_so_long_that_its_job_passes_for_dead(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(3, devices=[])))
    # Its fourth write is the claim.
    slow = delayed(enter("esx01", "slow"), chain([0] * 6, [300], repeat(0)))
    results = race([slow, delayed(enter("esx02", "late"), chain([5], repeat(0)))], [])
    assert_one_went_in(vcenter, results)
    assert [request.target for request in vcenter.calls("SetField")][-3:] == ["esx02", "esx01", "esx01"]
    assert (vcenter.peak_hosts_out(CLUSTER), drivers.in_maintenance(vcenter)) == (1, ["esx02"])


@orders(30, stride=STRIDE * 3)
def test_two_driver_rollouts_keep_to_one_host_at_a_time(start_vcenter, order):
    vcenter = start_vcenter(drivers.fleet("vibs", 2, esx1={"vms": []}, esx2={"vms": []}))
    options = {**drivers.DECLARED["vibs"], "allow_reboot": True}
    results = race([job("gpu_driver", **options, esxi_hostname=name, run_id=name) for name in ("esx1", "esx2")], order)
    assert [code for code, message in failures(results)] in ([], ["precondition"])
    assert vcenter.peak_hosts_out("GPU") == 1
    assert (drivers.journaled(vcenter), drivers.in_maintenance(vcenter)) == ([], [])


def pool_lab(start_vcenter, power_state="poweredOff", count=4):
    """Room for four."""
    vms = [{"name": "desk-{n}", "count": count, "vgpus": [VGPU], "power_state": power_state}]
    return start_vcenter(fleet(host(devices=["L4", "L4"], vms=vms)))


def running(vcenter):
    return [vm.name for vm in vcenter.state.vms if vm.running]


@pytest.mark.parametrize("budget", [{"max_running": 2}, {"keep_free": 2}], ids=str)
@orders(30, stride=STRIDE * 2)
def test_one_pool_never_exceeds_its_budget(start_vcenter, order, budget):
    vcenter = pool_lab(start_vcenter)
    results = race([job("gpu_vm_pool", vms="desk-*", **budget)] * 2, order)
    assert failures(results) == []
    assert [(event.kind, event.name) for event in vcenter.events] == [("vm_started", f"desk-{n}") for n in (1, 2)]
    assert sorted(line for result in results for line in result["changes"]) == ["desk-1: start", "desk-2: start"]


@orders(18, stride=STRIDE * 2)
def test_one_pool_is_not_shrunk_twice(start_vcenter, order):
    vcenter = pool_lab(start_vcenter, "poweredOn")
    assert failures(race([job("gpu_vm_pool", vms="desk-*", keep_free=2)] * 2, order)) == []
    assert running(vcenter) == ["desk-1", "desk-2"]
    assert {event.kind for event in vcenter.events} == {"vm_stopped"}


@orders(18, stride=STRIDE * 2)
def test_two_pools_give_back_the_slot_that_both_took(start_vcenter, order):
    vcenter = pool_lab(start_vcenter)
    pools = [job("gpu_vm_pool", vms=names, keep_free=3) for names in (["desk-1", "desk-2"], ["desk-3", "desk-4"])]
    assert failures(race(pools, order)) == []
    assert len(running(vcenter)) <= 1
    assert failures([pool() for pool in pools]) == []
    assert len(running(vcenter)) == 1
