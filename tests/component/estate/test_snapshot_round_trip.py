"""A lab that starts from a snapshot answers as the vCenter did that the snapshot was taken of."""

from __future__ import annotations

import json
import re

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.estate.document import read_snapshot
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.random_fleets import ODD_NAMES, VERSIONS, random_fleet
from ansible_collections.gpuops.vsphere.tests.support.snapshots import answers, state_from, write_snapshot

SEEDS = range(4)
# Each name and text that a person could have chosen has this in it.
MARK = "acme"
MARKED_FLEET = {
    "datacenters": [
        {
            "name": "Acme site",
            "folder": "Acme region",
            "hosts": [lab_host("10.77.0.9")],
            "clusters": [
                {
                    "name": "Acme cluster",
                    "folder": "Acme clusters",
                    "drs_options": {"PassthroughDrsAutomation": 1, "AcmeNote": 5, "VmDevicesStunTimeTolerated": "acme"},
                    "drs_rules": [{"name": "Acme apart", "vms": ["acme-vm"]}],
                    "image": {"components": {"NVD-AIE-800": "580.65.05-1OEM.800.1.0.1", "acme-agent": "1.0-acme"}},
                    "vsan": {"file_service": True},
                    "supervisor": {"zones": {"acme-zone": ["Acme cluster"], "acme-zone-2": ["Acme second"]}},
                    "hosts": [
                        lab_host(
                            "esx.acme.invalid",
                            "nvidia_l4-12c",
                            devices=["L4", {"model": "ConnectX-6 Dx", "passthrough": True, "label": "acme-rdma"}],
                            vms=[
                                {
                                    "name": "acme-vm",
                                    "folder": "Acme VMs",
                                    "managed_by": "com.acme.backup",
                                    "directpath_devices": [{"device": "15b3:101d", "label": "acme-rdma"}],
                                    "extra_config": {"guestinfo.userdata": "s3cret"},
                                },
                                {"name": "acme-off", "vgpus": ["acme-4c"], "power_state": "poweredOff"},
                            ],
                        )
                    ],
                },
                {"name": "Acme second"},
            ],
        }
    ],
    "profiles": [
        {"name": "Acme profile", "description": "For Acme", "vgpu": "nvidia_l4-12c"},
        {"name": "Acme NIC", "device": "15b3:101d", "label": "acme-rdma"},
        {"name": "Acme DVX", "dvx": "com.acme.dvx", "params": {"acme": "acme"}},
        {"name": "Acme group", "device_group": "acme-pair"},
    ],
    "vm_classes": [
        {
            "name": "best-effort-acme",
            "description": "For Acme",
            "vgpus": ["nvidia_l4-12c"],
            "form": "config_spec",
            "config_spec": {"extraConfig": [{"_typeName": "OptionValue", "key": "guestinfo.token", "value": "s3cret"}]},
        }
    ],
    "storage_policies": [{"name": "Acme Gold", "description": "For Acme"}],
    "libraries": [{"name": "Acme library", "url": "https://user:s3cret@library.invalid/lib.json"}],
    "namespaces": [
        {
            "name": "acme-team",
            "description": "For Acme",
            "vm_classes": ["best-effort-acme"],
            "libraries": ["Acme library"],
            "storage_policies": ["Acme Gold"],
            "access_list": [{"subject_type": "USER", "subject": "acme", "domain": "acme.invalid", "role": "EDIT"}],
        }
    ],
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "snapshot.json"


def figures(found):
    keys = ("host_moid", "cluster_moid", "consumed", "remaining", "max")
    return sorted(repr([row[key] for key in keys]) for row in found["dpp_capacity"]["capacity"])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_copy_of_a_random_fleet_gives_the_same_answers_and_the_same_snapshot(start_vcenter, file, seed, version):
    original = start_vcenter(random_fleet(seed, version), version)
    copy = start_vcenter(state_from(write_snapshot(original.connection, file)))

    assert copy.state.release == original.state.release
    assert answers(copy) == answers(original)
    again = read_snapshot(write_snapshot(copy.connection, file.with_name("again.json")))
    assert {**again, "unread": []} == {**read_snapshot(file), "unread": []}
    assert {request.call for request in original.writes} <= {"POST /wcp/login"}


def test_an_account_with_the_read_only_role_gets_a_copy_with_the_same_capacity(start_vcenter, file):
    original = start_vcenter(random_fleet(1, "8.0.3"), "8.0.3")
    copy = start_vcenter(state_from(write_snapshot(original.add_user("reader@vsphere.local"), file)))

    assert figures(answers(copy)) == figures(answers(original))
    assert any("host driver" in sentence for sentence in read_snapshot(file)["unread"])
    assert any("driver of these hosts was unreadable" in guess for guess in copy.state.guesses)


def test_reserved_gpus_and_the_vms_that_vsphere_treats_apart_are_copied(start_vcenter, file):
    node = {"managed_by": "com.vmware.vcenter.wcp", "extra_config": {"maintenance.vm.evacuation.poweroff": "true"}}
    vms = [
        {"name": "node", **node},
        {"name": "vCLS", "managed_by": "com.vmware.vim.eam"},
        {"name": "fixed", "fixed_devices": ["0000:5e:00.0"], "directpath_devices": ["10de:27b8"]},
        {"name": "asleep", "vgpus": ["nvidia_l4-12c"], "power_state": "suspended"},
        {"name": "lost", "connection_state": "inaccessible"},
        {"name": "template", "template": True},
    ]
    devices = ["L4", {"model": "L4", "passthrough": True, "count": 2}]
    busy = lab_host("busy", devices=devices, vms=vms, reservations={"nvidia_l4-12c": 1})
    rules = [
        {"name": "apart", "together": False, "enabled": True, "vms": ["node", "fixed"]},
        {"name": "stay", "together": True, "enabled": False, "vms": ["node"], "hosts": ["busy"]},
    ]
    original = start_vcenter(
        lab_fleet(busy, lab_host("idle"), profiles=["nvidia_l4-12c"], cluster={"drs_rules": rules})
    )
    original.state.host("idle").memory_mb = 1536 << 10
    copy = start_vcenter(state_from(write_snapshot(original.connection, file)))

    found = answers(copy)
    assert found == answers(original)
    assert found["dpp_capacity"]["capacity"][0]["unused_reservation"] == 1
    reasons = [blocker["reason"] for blocker in found["host_evacuation_info"]["hosts"][0]["blockers"]]
    assert reasons == ["passthrough", "powered_off_for_maintenance"]
    assert copy.state.cluster("GPU").drs_rules == rules
    assert copy.state.host("idle").memory_mb == 1536 << 10
    assert copy.state.vm("fixed").devices == original.state.vm("fixed").devices


def test_device_groups_limits_and_zones_are_copied(start_vcenter, file):
    pair = {"name": "NVIDIA:2@nvidia_h100-80c%NVLink", "vgpus": ["nvidia_h100-80c"] * 2, "partitions": [[0, 2], [1, 3]]}
    linked = {"devices": [{"model": "H100", "count": 4}], "device_groups": [pair]}
    hosts = [
        lab_host("one", vms=[{"name": "trainer", "device_groups": [pair["name"]]}], **linked),
        lab_host("two", **linked),
    ]
    space = {"name": "ml", "vm_classes": ["pair"], "resource_spec": {"cpu_limit": 4000, "memory_limit": 8192}}
    fleet = lab_fleet(
        *hosts,
        cluster={"supervisor": {"zones": {"zone-a": ["GPU"]}}},
        profiles=[{"name": "Pair", "device_group": pair["name"]}],
        vm_classes=[{"name": "pair", "device_groups": [pair["name"]]}],
        namespaces=[space],
    )
    original = start_vcenter(fleet)
    copy = start_vcenter(state_from(write_snapshot(original.connection, file)))

    assert answers(copy) == answers(original)
    for module, key in (("vm_class_info", "vm_classes"), ("supervisor_namespace_info", "namespaces")):
        assert succeeds(module, **copy.connection)[key] == succeeds(module, **original.connection)[key]
    assert copy.state.host("one").device_groups[0].partitions == [(0, 2), (1, 3)]
    assert copy.state.vm("trainer").devices[1].group.name == pair["name"]
    assert copy.state.namespaces["ml"].resource_spec == space["resource_spec"]
    assert [zone["name"] for zone in copy.state.namespaces["ml"].zones] == ["zone-a"]


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_a_card_that_the_lab_has_never_heard_of_serves_its_profiles(start_vcenter, file, version):
    hosts = [
        lab_host("one", "nvidia_z9-16c", devices=["Z9"]),
        lab_host("two", devices=["Z9", {"model": "Z9", "mig": True}]),
    ]
    idle = {"name": "idle", "vgpus": ["nvidia_z9-16c"], "power_state": "poweredOff"}
    hosts[0]["vms"].append(idle)
    write_snapshot(start_vcenter(lab_fleet(*hosts), version).connection, file)
    renamed = file.read_text().replace("nvidia_z9", "nvidia_q77").replace("Z9", "Q77").replace("10de:3f09", "10de:4d77")
    file.write_text(renamed)
    copy = start_vcenter(state_from(file))

    succeeds("gpu_vm_pool", vms=["idle"])

    rows = succeeds("dpp_capacity", vgpu_profiles=["nvidia_q77-16c", "nvidia_q77-3-32c"])["capacity"]
    assert {row["vgpu_profile"]: (row["consumed"], row["max"]) for row in rows}["nvidia_q77-16c"] == (2, 8)
    assert {device["name"] for host in succeeds("gpu_info")["hosts"] for device in host["devices"]} >= {"NVIDIA Q77"}
    assert copy.state.vm("idle").devices[0].address
    assert ["NVIDIA Q77"] in copy.state.guesses.values()


def test_odd_names_stay_as_they_are(start_vcenter, file):
    names = [*ODD_NAMES, "{host} {n}", "%25", " padded "]
    hosts = [lab_host("esx", vms=[{"name": "plain", "count": len(names)}])]
    original = start_vcenter(lab_fleet(*hosts, profiles=[{"name": ODD_NAMES[0], "vgpu": "nvidia_l4-4c"}]))
    for vm, name in zip(original.state.vms, names):
        vm.name = name
    original.state.cluster("GPU").name = "a/b {{ c }}"

    copy = state_from(write_snapshot(original.connection, file))

    assert [vm.name for vm in copy.vms] == names
    assert (copy.clusters[0].name, copy.profiles[0].name) == ("a/b {{ c }}", ODD_NAMES[0])


def test_a_snapshot_holds_no_secret_and_an_anonymous_one_no_name_or_address(start_vcenter, file):
    original = start_vcenter(MARKED_FLEET)
    original.state.place_supervisor_vm("acme-node", "acme-team", "best-effort-acme")
    named = write_snapshot(original.connection, file).read_text()
    anonymous = write_snapshot(original.connection, file, anonymize=True).read_text()

    assert named.lower().count(MARK) > 30
    for text in (named, anonymous):
        assert "s3cret" not in text and original.connection["password"] not in text
    assert re.findall(rf"(?i).{{0,30}}(?:{MARK}|example|vsphere\.local|10\.77\.|127\.0\.|192\.0\.2)", anonymous) == []
    assert json.loads(anonymous)["anonymized"] is True
    assert figures(answers(start_vcenter(state_from(file)))) == figures(answers(original))


def test_the_requests_for_a_snapshot_grow_only_by_the_packages_of_each_host(start_vcenter, file):
    def requests(count):
        vcenter = start_vcenter(lab_fleet(lab_host("esx{n}", "nvidia_l4-4c", count=count, vms=["plain"])))
        write_snapshot(vcenter.connection, file)
        return [request.call for request in vcenter.requests if request.call != "fetchSoftwarePackages"]

    assert sorted(requests(2)) == sorted(requests(12))


def test_an_unchanged_estate_gives_the_same_bytes(start_vcenter, file):
    connection = start_vcenter(DEMO_FLEET).connection
    assert write_snapshot(connection, file).read_bytes() == write_snapshot(connection, file).read_bytes()
