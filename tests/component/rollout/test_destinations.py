"""Where a host's VMs can go: what DRS's simulation says, and which hosts have a driver that is new enough."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout

ESX, SIMULATION = {"esxi_hostname": "esx01"}, "ClusterEnterMaintenanceMode"
WHOLE = "nvidia_l4-24q"
APART = {"drs_rules": [{"name": "apart", "vms": ["db-esx01", "db-esx02"]}]}


def reserving(gigabytes, **more):
    return [{"name": "db-{host}", "memory_mb": gigabytes << 10, "memory_locked": True, **more}]


def allow_migration(cluster="GPU Cluster"):
    succeeds("vgpu_migration", cluster=cluster, enabled=True, drs_automation=True)


def verdict(**options):
    return succeeds("host_evacuation_info", **ESX, **options)["hosts"][0]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("vms", "cluster", "words"),
    [
        (reserving(300), {}, "sufficient memory"),
        (reserving(200), {"ha": True}, "failover level"),
        (reserving(4), APART, "anti-affinity rule apart"),
        (reserving(4, vgpus=[WHOLE]), APART, "anti-affinity rule apart"),
    ],
)
def test_what_only_drs_knows_is_refused_before_the_first_write(start_vcenter, vms, cluster, words, wrapped):
    vcenter = start_vcenter(fleet(hosts(2, vms=vms), cluster=cluster), drs_simulation_wraps_faults=wrapped)
    allow_migration()
    assert words in refuses(vcenter, "host_maintenance", "precondition", **ESX)
    assert [(item["vm"]["name"], item["reason"]) for item in verdict()["blockers"]] == [("db-esx01", "drs_refuses")]
    assert verdict(drs_check=False)["can_evacuate"] is True


def test_the_hosts_of_a_batch_are_simulated_together(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(3, vms=reserving(200), live=False)))
    with pytest.raises(RolloutFailed, match="db-esx02: DRS finds no other host"):
        run_rollout(passthrough=[NIC], max_unavailable=2)
    assert vcenter.writes == []
    assert run_rollout(passthrough=[NIC])["rebooted"] == ["esx01", "esx02", "esx03"]


def test_drs_is_not_held_to_vgpu_settings_that_the_run_will_write(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, vms=reserving(4, vgpus=[WHOLE]), live=False)))
    run_rollout(passthrough=[NIC], vgpu_migration={"enabled": True, "drs_automation": True})
    assert (vcenter.reboots, len(vcenter.calls(SIMULATION)) > 0) == ({"esx01": 1, "esx02": 1}, True)


def test_a_cluster_that_cannot_be_asked_is_asked_once_and_gives_a_note(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(3, vms=["app-{host}"])))
    rows = succeeds("host_evacuation_info", **vcenter.add_user("reader"))["hosts"]
    assert [(row["can_evacuate"], "Host.Config.Maintenance" in row["notes"][0]) for row in rows] == [(True, True)] * 3
    assert len(vcenter.calls(SIMULATION)) == 1
    vcenter.fail(SIMULATION, vmodl.fault.NotSupported(msg="Not now"))
    assert "were not checked" in succeeds("host_maintenance", **ESX)["warnings"][0]


def on_driver(name, driver, busy=False):
    return host(name, devices=["L4"], driver=driver, vms=[{"name": "desk-{host}", "vgpus": [WHOLE]}] * busy)


@pytest.mark.parametrize("version", ["8.0.3", "9.1"])
def test_only_upgraded_hosts_are_destinations_for_the_vms_of_an_upgraded_one(start_vcenter, version):
    members = (
        on_driver("esx01", drivers.NEW, True),
        on_driver("esx02", drivers.OLD),
        on_driver("esx03", drivers.NEW, True),
    )
    vcenter = start_vcenter(fleet(*members), version, vgpu_moves_to_older_driver=False)
    allow_migration()
    assert "older driver that esx02" in refuses(vcenter, "host_maintenance", "precondition", **ESX)
    assert [item["reason"] for item in verdict()["blockers"]] == ["older_driver"]
    assert bool(vcenter.calls("fetchSoftwarePackages")) == (version != "9.1")
    vcenter.state.power_off(vcenter.state.vm("desk-esx03"))
    succeeds("host_maintenance", **ESX)
    assert vcenter.state.vm("desk-esx01").host.name == "esx03"


def test_the_vms_of_an_older_host_may_go_to_an_upgraded_one(start_vcenter):
    start_vcenter(fleet(on_driver("esx01", drivers.OLD, True), on_driver("esx02", drivers.NEW)))
    allow_migration()
    assert verdict()["can_evacuate"] is True


def test_packages_are_listed_only_until_the_vms_fit(start_vcenter):
    vcenter = start_vcenter(fleet(on_driver("esx01", drivers.NEW, True), hosts(20, start=2, driver=drivers.NEW)))
    allow_migration()
    assert (verdict()["can_evacuate"], len(vcenter.calls("fetchSoftwarePackages"))) == (True, 9)
    assert "Host.Config.Image" in verdict(**vcenter.add_user("reader"))["notes"][0]


def test_a_downgrade_names_up_front_the_vms_that_could_not_migrate(start_vcenter):
    busy = {"vms": [{"name": "desk", "vgpus": [WHOLE]}]}
    site = drivers.fleet("vibs", 2, driver="580.65.05-1OEM.800.1.0.20613240", esx1=busy)
    vcenter = start_vcenter(site, vgpu_moves_to_older_driver=False)
    allow_migration("GPU")
    driver = {"vib_urls": drivers.VIBS, "version": "550.54.10", "allow_downgrade": True}
    assert "older driver" in refuses(vcenter, "gpu_driver", "precondition", cluster="GPU", allow_reboot=True, **driver)
    with pytest.raises(RolloutFailed, match="desk: no other host with driver 580"):
        run_rollout(cluster="GPU", driver=driver)
    assert vcenter.writes == []
    declared = {"cluster": "GPU", "driver": driver, "pinned_vms": "shutdown"}
    plan, result = run_rollout(check=True, **declared), run_rollout(**declared)
    assert [[row["name"] for row in item["outages"]] for item in (plan, result)] == [["desk"]] * 2
    assert (set(drivers.drivers(vcenter).values()), vcenter.state.vm("desk").running) == ({drivers.NEW}, True)
