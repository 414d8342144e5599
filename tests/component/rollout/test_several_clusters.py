"""esxi_gpu_clusters: one declaration for a whole vCenter."""

from __future__ import annotations

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, host, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, RolloutFailed, run_rollout
from ansible_collections.gpuops.vsphere.tests.support.spelling import problems

DIRECT = {"graphics_type": "shared_direct"}
BOTH = [{"name": "Desktops"}, {"name": "Training", "graphics": {}, "passthrough": [NIC]}]


@pytest.fixture
def vcenter(start_vcenter):
    """CLUSTER is what gpuops_vsphere_cluster names, and is in no list."""
    members = {"Desktops": ["vdi1", "vdi2"], "Training": ["ml1", "ml2"], CLUSTER: ["other"]}
    return start_vcenter(
        {"clusters": [{"name": key, "hosts": [host(name, **BARE) for name in names]} for key, names in members.items()]}
    )


def settings(vcenter):
    return {
        esx.name: (esx.gpus[0].active_graphics_type, esx.devices_of(NIC)[0].passthrough_active)
        for esx in vcenter.state.hosts
    }


def test_each_cluster_gets_its_own_settings_over_the_flat_ones(vcenter):
    training = {**BOTH[1], "overrides": {"ML2": {"graphics": DIRECT}}}
    declared = {"clusters": [BOTH[0], training], "graphics": DIRECT, "overrides": {"vdi2": {"passthrough": [NIC]}}}
    plan = run_rollout(check=True, **declared)
    assert vcenter.writes == []
    assert run_rollout(**declared) == plan
    assert plan["rebooted"] == ["vdi1", "vdi2", "ml1", "ml2"]
    assert settings(vcenter) == {
        "vdi1": ("sharedDirect", False),
        "vdi2": ("sharedDirect", True),
        "ml1": ("shared", True),
        "ml2": ("sharedDirect", True),
        "other": ("shared", False),
    }
    vcenter.clear_log()
    assert (run_rollout(**declared)["changes"], vcenter.writes) == ([], [])


def test_only_the_cluster_with_a_driver_gets_it(start_vcenter):
    site = drivers.fleet("image", count=1, esx1={"vms": []})
    site["clusters"].append({"name": "Desktops", "hosts": [host("vdi1")]})
    vcenter = start_vcenter(site)
    before = vcenter.state.host("vdi1").driver
    driver = {"depots": drivers.DEPOTS, "components": drivers.COMPONENTS}
    run_rollout(clusters=[{"name": "Desktops"}, {"name": "GPU", "driver": driver}])
    assert [esx.driver for esx in vcenter.state.hosts] == [drivers.NEW, before]


@pytest.mark.parametrize(
    ("narrowing", "touched"),
    [
        ({"cluster": " Training"}, ["ml1", "ml2"]),
        ({"hosts": "ML2"}, ["ml2"]),
        ({"hosts": ["vdi1", "ml2"]}, ["ml2", "vdi1"]),
    ],
)
def test_a_run_can_be_narrowed(vcenter, narrowing, touched):
    run_rollout(clusters=BOTH, graphics=DIRECT, overrides={"vdi2": {"graphics": DIRECT}}, **narrowing)
    assert sorted(vcenter.reboots) == sorted({*written_hosts(vcenter)} & {*settings(vcenter)}) == touched


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"clusters": [BOTH[0], {"name": "Trainig"}]}, "Did you mean 'Training'"),
        ({"clusters": [BOTH[0], {"name": "Training", "passthrough": ["10de:2330"]}]}, "10de:2330"),
        ({"clusters": [BOTH[0], BOTH[0]]}, "declares 'Desktops' twice"),
        ({"clusters": [BOTH[0], {"name": "Desktops", "datacenter": "Lab"}]}, "one cluster twice"),
        ({"clusters": [{"graphics": DIRECT}]}, r"esxi_gpu_clusters\[0\].name"),
        ({"clusters": [{"name": "Desktops", "overrides": {"ml1": {}}}]}, "no host 'ml1' in cluster 'Desktops'"),
        ({"cluster": CLUSTER}, "not in esxi_gpu_clusters"),
        ({"hosts": "other"}, "'other', which is in none of the clusters"),
        ({"hosts": "vdi1", "cluster": "Training"}, "'vdi1', which is in none of the clusters"),
        ({"overrides": {"vdi3": {}}}, "esxi_gpu_overrides names 'vdi3'"),
        ({"scope": "play"}, "group_vars"),
        (
            {
                "vgpu_migration": {"enabled": True},
                "clusters": [BOTH[0], {**BOTH[1], "vgpu_migration": {"enabled": "no"}}],
            },
            "both on and off",
        ),
    ],
)
def test_a_mistake_in_any_cluster_stops_the_run_before_the_first_write(vcenter, variables, words):
    with pytest.raises((RolloutFailed, AnsibleFilterError), match=words):
        run_rollout(**{"clusters": BOTH, "graphics": DIRECT, **variables})
    assert vcenter.writes == []


def test_a_misspelt_key_is_found_at_any_depth():
    cluster = {"name": "Training", "overrides": {"ml1": {"graphics": {"graphic_type": "shared"}}}}
    (message,) = problems({"esxi_gpu_clusters": [cluster]})
    assert "esxi_gpu_clusters[0].overrides['ml1'].graphics has no key 'graphic_type'" in message
