"""Whether the GPUs are busy, by the lab's performance counters."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._usage.counters import by_address
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.usage import C12, card, vm

MODULE = "gpu_usage_info"
WHOLE = "nvidia_l4-24c"
BROKEN = vmodl.fault.SystemError(reason="stats", msg="The statistics service is down.")
WORKED_THIS_MORNING = [0] * 12 + [90] * 4 + [0] * 8


def filled(name, *cards):
    """A host with one VM on each card."""
    return host(name, cards, vms=[vm(f"{name}-{{n}}", WHOLE, count=len(cards))])


def column(result, key="state"):
    return [gpu[key] for gpu in result["gpus"]]


@pytest.mark.parametrize("instances", ["decimal", "padded_hex", "address"])
def test_each_card_gets_its_own_samples(start_vcenter, instances):
    site = fleet(filled("a", card(0.42), card(9.41), card(None), card(1.99), card(2)), host("b", ["L4"]))
    vcenter = start_vcenter(site, gpu_instances=instances)
    result = succeeds(MODULE)
    assert column(result) == ["idle", "busy", "unknown", "idle", "busy", "free"]
    assert column(result, "peak_percent") == [0.42, 9.41, None, 1.99, 2, 0]
    assert column(result, "idle_hours") == [1, None, None, 1, None, None]
    assert result["gpus"][2]["load_problem"] == "vCenter has no samples of this GPU"
    on_idle = {vm["name"] for gpu in result["gpus"] if gpu["state"] == "idle" for vm in gpu["vms"]}
    assert {row["name"] for row in result["idle"]} == on_idle
    assert column(succeeds(MODULE, idle_percent=10))[:2] == ["idle", "idle"]
    assert vcenter.writes == []


def test_counters_that_name_no_card_are_used_only_where_there_is_one(start_vcenter):
    start_vcenter(fleet(filled("a", card(0), card(50)), filled("b", card(0))), gpu_instances="opaque")
    result = succeeds(MODULE)
    assert column(result) == ["unknown", "unknown", "idle"]
    assert "(gpu0, gpu1) do not show" in result["gpus"][0]["load_problem"]


def test_an_instance_that_fits_two_cards_fits_none():
    addresses = ["0000:11:00.0", "0000:17:00.0"]
    assert by_address({"000:017:00.0": "series"}, addresses) == {}
    assert by_address({"000:017:00.0": 1, "000:023:00.0": 2}, addresses) == dict(zip(addresses, (1, 2)))


def test_the_default_level_keeps_a_day_only_of_a_card_that_is_alone(start_vcenter):
    start_vcenter(fleet(filled("a", card(*WORKED_THIS_MORNING), card(0)), filled("b", card(*WORKED_THIS_MORNING))))
    result = succeeds(MODULE)
    assert (column(result), column(result, "history_hours")) == (["idle", "idle", "busy"], [1, 1, 24])
    assert result["statistics_note"] == (
        "vCenter keeps a GPU's load for only 1 hour, except on hosts with a single GPU. "
        "For a longer history, raise the statistics level of the interval 'Past day' from 1 to 3."
    )


@pytest.mark.parametrize("options", [{"version": "7.0.3"}, {"gpu_total_instance": False}])
def test_without_a_hosts_total_there_is_the_last_hour(start_vcenter, options):
    start_vcenter(fleet(filled("a", card(*WORKED_THIS_MORNING))), **options)
    (gpu,) = succeeds(MODULE)["gpus"]
    assert (gpu["state"], gpu["idle_hours"], gpu["history_hours"]) == ("idle", 1, 1)


def test_level_3_gives_each_card_its_history(start_vcenter):
    vcenter = start_vcenter(fleet(filled("a", card(*WORKED_THIS_MORNING), card(None, None, 0, 0))))
    vcenter.state.statistics_levels[300] = 3
    result = succeeds(MODULE)
    worked, patchy = result["gpus"]
    assert (worked["state"], worked["average_percent"], worked["history"]) == ("busy", 15, WORKED_THIS_MORNING)
    assert (patchy["state"], patchy["idle_hours"], patchy["history"][-4:]) == ("idle", 12, [None, None, 0, 0])
    assert result["statistics_note"] is None
    assert column(succeeds(MODULE, load_hours=8), "idle_hours") == [8, 4]

    week = succeeds(MODULE, load_hours=168)
    assert column(week, "history_hours") == [24, 24]
    assert "only 24 hours" in week["statistics_note"]
    assert "'Past week' from 1 to 3" in week["statistics_note"]
    vcenter.state.statistics_levels[1800] = 3
    assert column(succeeds(MODULE, load_hours=168), "history_hours") == [168, 168]


def test_a_quiet_past_is_not_enough(start_vcenter):
    start_vcenter(fleet(filled("a", card(*[0] * 23, None))))
    (gpu,) = succeeds(MODULE)["gpus"]
    assert (gpu["state"], gpu["peak_percent"]) == ("unknown", 0)
    assert "less than 30 minutes of the last hour" in gpu["load_problem"]


def test_a_vm_is_not_idle_for_longer_than_it_has_run(start_vcenter):
    vcenter = start_vcenter(fleet(host("a", [card(0)], vms=[vm("old"), vm("new", power_state="poweredOff")])))
    vcenter.state.power_on(vcenter.state.vm("new"), vcenter.state.hosts)
    assert "started less than 30 minutes ago" in succeeds(MODULE)["gpus"][0]["load_problem"]
    vcenter.clock.advance(2 * 3600)
    assert [(row["name"], row["idle_hours"]) for row in succeeds(MODULE)["idle"]] == [("new", 2), ("old", 2)]


def test_passthrough_and_mig_are_never_idle(start_vcenter):
    whole = host("a", [card(0, passthrough=True)], vms=[{"name": "whole", "directpath_devices": [L4]}])
    mig = host("b", [{"model": "A30", "mig": True, "load": [0]}], vms=[vm("slice", "nvidia_a30-1-6c")])
    start_vcenter(fleet(whole, mig))
    result = succeeds(MODULE)
    assert (column(result), result["idle"]) == (["unknown", "unknown"], [])
    assert ["passthrough" in result["gpus"][0]["load_problem"], "MIG" in result["gpus"][1]["load_problem"]] == [1, 1]


def test_a_vm_that_works_on_its_other_card_is_marked(start_vcenter):
    start_vcenter(fleet(host("a", [card(0), card(80)], vms=[{"name": "big", "vgpus": [WHOLE] * 2}])))
    (row,) = succeeds(MODULE)["idle"]
    assert (row["name"], row["memory_gb"], row["holds_other_gpus"]) == ("big", 24, True)


@pytest.mark.parametrize(
    ("switches", "options", "words"),
    [({"gpu_counters": False}, {}, "has no counter gpu.utilization.average"), ({}, {"load_hours": 0}, "load_hours is")],
)
def test_without_counters_the_owners_are_still_known(start_vcenter, switches, options, words):
    vcenter = start_vcenter(fleet(filled("a", card(0)), host("b", ["L4"])), **switches)
    result = succeeds(MODULE, **options)
    assert (column(result), vcenter.calls("QueryPerf")) == (["unknown", "free"], [])
    assert words in result["gpus"][0]["load_problem"]
    assert [(row["allocated_gb"], row["idle_gb"]) for row in result["usage"]] == [(24, None)]


def many(start_vcenter, count):
    return start_vcenter(fleet(hosts(count, devices=[card(0)], vms=[vm("on-{host}", C12)])), version="8.0.3")


def test_hosts_are_asked_in_batches_that_shrink_to_the_query_limit(start_vcenter):
    vcenter = many(start_vcenter, 70)
    assert set(column(succeeds(MODULE, load_hours=2), "idle_hours")) == {2}
    assert [len(request.arguments["querySpec"]) for request in vcenter.calls("QueryPerf")] == [64, 6, 64, 6]

    vcenter.state.settings["config.vpxd.stats.maxQueryMetrics"] = 20
    vcenter.clear_log()
    assert set(column(succeeds(MODULE, load_hours=2), "idle_hours")) == {2}
    assert [len(request.arguments["querySpec"]) for request in vcenter.calls("QueryPerf") if request.fault] == [64, 32]


def test_one_host_whose_counters_fail_costs_only_its_own_load(start_vcenter):
    many(start_vcenter, 8).state.host("esx03").statistics_fault = BROKEN
    result = succeeds(MODULE)
    assert column(result) == ["idle"] * 2 + ["unknown"] + ["idle"] * 5
    assert "statistics service is down" in result["gpus"][2]["load_problem"]


def test_a_history_that_fails_makes_no_card_idle(start_vcenter):
    many(start_vcenter, 1).fail("QueryPerf", fault=BROKEN, nth=2)
    assert column(succeeds(MODULE)) == ["unknown"]


def test_broken_statistics_are_not_asked_host_by_host(start_vcenter):
    vcenter = many(start_vcenter, 70)
    vcenter.fail("QueryPerf", fault=BROKEN, times=None)
    assert set(column(succeeds(MODULE, load_hours=1))) == {"unknown"}
    assert len(vcenter.calls("QueryPerf")) < 60
