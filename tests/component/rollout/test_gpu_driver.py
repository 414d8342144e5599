from __future__ import annotations

import json
from datetime import datetime

import pytest

from ansible_collections.gpuops.vsphere.tests.support.drivers import (
    BROKEN_VIB,
    COMPONENTS,
    DECLARED,
    DEPOTS,
    NEW,
    NEW_DAEMON,
    OLD,
    OTHER_WAY,
    VIBS,
    drivers,
    fleet,
    in_maintenance,
    journaled,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE = "gpu_driver"
IMAGE, AS_VIBS = DECLARED["image"], DECLARED["vibs"]
HOSTS = ["esx1", "esx2", "esx3"]
HELD = {"in_maintenance": True, "vms": []}

each_method = pytest.mark.parametrize("method", DECLARED)
each_version = pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])
both_ways = pytest.mark.parametrize("switches", [{}, OTHER_WAY], ids=["default", "other way"])


def image_of(vcenter):
    return vcenter.state.cluster("GPU").image


def components_of(vcenter):
    return {name: item.version for name, item in image_of(vcenter).components.items()}


def pending(result):
    return [host["name"] for host in result["hosts"] if host["reboot_required"]]


@both_ways
@each_version
def test_without_permission_the_image_is_saved_and_no_host_is_disturbed(start_vcenter, version, switches):
    theirs = {"NVD-AIE-800": OLD, "nvd-gpu-mgmt-daemon": OLD, "Intel-icen": "1.2-1"}
    vcenter = start_vcenter(fleet("image", image={"components": theirs}), version, **switches)
    result = converges(vcenter, MODULE, **IMAGE)
    assert (components_of(vcenter), image_of(vcenter).drafts) == ({**theirs, **COMPONENTS}, {})
    assert (pending(result), result["reboot_required"], result["hosts"][0]["version"]) == (HOSTS, True, OLD)
    assert (vcenter.events, {write.protocol for write in vcenter.writes}) == ([], {"rest"})


def test_without_permission_vibs_cost_no_write(start_vcenter):
    vcenter = start_vcenter(fleet("vibs", esx2={"driver": NEW}))
    result = succeeds(MODULE, **AS_VIBS)
    assert (result["changed"], pending(result), vcenter.writes) == (False, ["esx1", "esx3"], [])


@both_ways
@each_version
@each_method
def test_hosts_in_service_go_one_at_a_time_and_only_those_in_scope(start_vcenter, method, version, switches):
    vcenter = start_vcenter(fleet(method), version, **switches)
    options = {**DECLARED[method], "esxi_hostname": ["ESX1 ", "esx3"], "allow_reboot": True, "max_unavailable": 3}
    result = converges(vcenter, MODULE, **options)
    assert (drivers(vcenter), vcenter.reboots) == ({"esx1": NEW, "esx2": OLD, "esx3": NEW}, {"esx1": 1, "esx3": 1})
    assert (vcenter.peak_hosts_out("GPU"), in_maintenance(vcenter), journaled(vcenter)) == (1, [], [])
    assert [(host["version"], host["loaded"], host["reboot_required"]) for host in result["hosts"]] == [
        (NEW, True, False)
    ] * 2


@pytest.mark.parametrize(
    "switches", [{}, OTHER_WAY, {"maintenance_survives_reboot": False}], ids=["default", "other way", "forgets"]
)
@each_version
@each_method
def test_a_batch_stays_in_maintenance_and_shares_its_one_reboot(start_vcenter, method, version, switches):
    nic = {"live": False, "devices": ["L4", {"model": "ConnectX-6 Dx", "passthrough": "pending"}]}
    vcenter = start_vcenter(fleet(method, esx1=nic), version, **switches)
    batch = {"esxi_hostname": HOSTS[:2]}
    succeeds(MODULE, **DECLARED[method])
    succeeds("host_maintenance", **batch, purpose="rollout")
    converges(vcenter, MODULE, **DECLARED[method], **batch, allow_reboot=True)
    assert (drivers(vcenter), in_maintenance(vcenter)) == ({"esx1": NEW, "esx2": NEW, "esx3": OLD}, HOSTS[:2])
    assert vcenter.state.host("esx1").devices_of("15b3:101d")[0].passthrough_active
    if method == "vibs":
        acts = [write.call for write in vcenter.writes if write.call.startswith(("Install", "Reboot"))]
        assert acts == ["InstallHostPatchV2_Task"] * 2 + ["RebootHost_Task"] * 2
    else:
        assert [len(write.arguments["hosts"]) for write in vcenter.writes if write.protocol == "rest"] == [2]
    assert not succeeds("host_reboot", **batch, verify_devices=True)["changed"]
    succeeds("host_maintenance", **batch, purpose="rollout", state="absent")
    assert (vcenter.reboots, journaled(vcenter)) == ({"esx1": 1, "esx2": 1}, [])


@each_method
def test_a_first_driver_is_loaded(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, count=2, driver=None))
    assert succeeds(MODULE, check=True, **DECLARED[method])["hosts"][0]["version"] is None
    converges(vcenter, MODULE, **DECLARED[method], allow_reboot=True)
    assert set(drivers(vcenter).values()) == {NEW}


@each_method
def test_hosts_that_run_the_driver_cost_no_write_and_no_scan(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, image={"components": COMPONENTS}, driver=NEW, esx1={"reboot_required": True}))
    for host in vcenter.state.hosts if method == "image" else ():
        host.components = dict(image_of(vcenter).components)
    result = succeeds(MODULE, **DECLARED[method], allow_reboot=True)
    assert (result["changed"], pending(result), vcenter.writes, vcenter.calls("POST /api/esx/*")) == (False, [], [], [])


def test_another_component_of_the_same_version_is_not_the_wanted_driver(start_vcenter):
    other = {"driver": NEW, "components": {"NVD-AIE-800": None, "NVD-VGPU-800": NEW, "nvd-gpu-mgmt-daemon": NEW_DAEMON}}
    vcenter = start_vcenter(fleet("image", image={"components": COMPONENTS}, esx1=other))
    options = {**IMAGE, "esxi_hostname": "esx1", "allow_reboot": True}
    assert "NVD-VGPU-800" in refuses(vcenter, MODULE, "precondition", **options)
    converges(vcenter, MODULE, **options, allow_other_changes=True)
    assert vcenter.state.host("esx1").components.keys() == COMPONENTS.keys()


def test_an_old_daemon_counts_only_when_it_is_declared(start_vcenter):
    start_vcenter(fleet("vibs", driver=NEW, esx2={"components": {"nvd-gpu-mgmt-daemon": OLD}}))
    assert pending(succeeds(MODULE, **AS_VIBS)) == ["esx2"]
    assert pending(succeeds(MODULE, cluster="GPU", vib_urls=VIBS[0], version=NEW)) == []


def test_a_host_without_a_gpu_gets_no_vib(start_vcenter):
    vcenter = start_vcenter(fleet("vibs", count=2, esx2={"devices": [], "driver": None}))
    result = converges(vcenter, MODULE, **AS_VIBS, allow_reboot=True)
    assert [(row["name"], row["reason"]) for row in result["hosts_skipped"]] == [("esx2", "no NVIDIA GPU")]
    assert vcenter.reboots == {"esx1": 1}


@pytest.mark.parametrize(
    ("drift", "named"),
    [
        ({"base_image": "8.0.1-0.1"}, "base image from 8.0.1-0.1"),
        ({"add_on": ["DEL-ESXi", "800-A01"]}, "add-on from DEL-ESXi 800-A01 to none"),
        ({"components": {"backup-agent": "3.1"}}, "component backup-agent from 3.1 to none"),
    ],
)
@both_ways
def test_an_apply_that_would_change_more_needs_permission(start_vcenter, drift, named, switches):
    vcenter = start_vcenter(fleet("image", esx3=drift), **switches)
    for allow_reboot in (False, True):
        assert f"esx3: {named}" in refuses(vcenter, MODULE, "precondition", **IMAGE, allow_reboot=allow_reboot)
    converges(vcenter, MODULE, **IMAGE, esxi_hostname="esx1", allow_reboot=True)
    assert named in refuses(vcenter, MODULE, "precondition", **IMAGE)
    converges(vcenter, MODULE, **IMAGE, esxi_hostname="esx3", allow_reboot=True, allow_other_changes=True)
    assert drivers(vcenter) == {"esx1": NEW, "esx2": OLD, "esx3": NEW}


def test_an_incompatible_host_is_refused_before_the_image_is_saved(start_vcenter):
    vcenter = start_vcenter(fleet("image", esx3={"base_image": "9.5.0-0.1"}))
    options = {**IMAGE, "allow_reboot": True, "allow_other_changes": True}
    assert "esx3 incompatible" in refuses(vcenter, MODULE, "precondition", **options)


def test_an_image_that_changes_during_the_rollout_is_not_applied(start_vcenter):
    vcenter = start_vcenter(fleet("image"))
    vcenter.on_call("ExitMaintenanceMode_Task", lambda request: setattr(image_of(vcenter), "base_image", "9.5.0-0.1"))
    assert "Someone changed the image" in fails(MODULE, "precondition", **IMAGE, allow_reboot=True)["msg"]
    assert (vcenter.reboots, in_maintenance(vcenter)) == ({"esx1": 1}, [])


@pytest.mark.parametrize(
    "changes",
    [{"Intel-icen": "2.0"}, {"NVD-AIE-800": "560.1-1OEM"}, {"NVD-AIE-800": NEW, "nvd-gpu-mgmt-daemon": None}],
    ids=["another component", "another version", "a removal"],
)
@pytest.mark.parametrize("owner", ["own", "colleague@VSPHERE.LOCAL"])
def test_a_draft_with_other_content_is_never_touched(start_vcenter, demo, owner, changes):
    name, domain = demo.connection["username"].split("@")
    owner = f"{name}@{domain.upper()}" if owner == "own" else owner
    vcenter = start_vcenter(fleet("image", image={"drafts": {owner: changes}}))
    assert f"{owner} has an unsaved draft" in refuses(vcenter, MODULE, "precondition", **IMAGE)


def test_a_colleagues_draft_is_not_adopted_even_with_our_content(start_vcenter):
    vcenter = start_vcenter(fleet("image", image={"drafts": {"colleague@VSPHERE.LOCAL": COMPONENTS}}))
    converges(vcenter, MODULE, **IMAGE)
    assert [draft.owner for draft in image_of(vcenter).drafts.values()] == ["colleague@VSPHERE.LOCAL"]


@both_ways
def test_a_draft_that_vlcm_rejects_is_discarded(start_vcenter, switches):
    vcenter = start_vcenter(fleet("image"), **switches)
    result = fails(MODULE, "invalid_input", **{**IMAGE, "components": {"NVD-VGPU-800": NEW}})
    assert "change the image of cluster 'GPU'" in result["msg"]
    assert "NVD-AIE-800 and NVD-VGPU-800 conflict" in result["msg"]
    assert (image_of(vcenter).drafts, image_of(vcenter).commit) == ({}, 1)


def test_a_version_that_no_depot_has_is_named_with_its_neighbours(start_vcenter):
    vcenter = start_vcenter(fleet("image"))
    options = {**IMAGE, "components": {"NVD-AIE-800": NEW.replace("10", "11", 1)}}
    result = fails(MODULE, "not_found", **options)
    assert (result["changed"], len(result["changes"]), image_of(vcenter).drafts) == (True, 2, {})
    assert f"Did you mean '{NEW}'" in refuses(vcenter, MODULE, "not_found", **options)


def test_a_depot_that_cannot_be_fetched_is_named_without_its_signature(start_vcenter):
    start_vcenter(fleet("image"))
    options = {**IMAGE, "depots": "https://depot.example.com/nope.zip?sig=m4rker"}
    predicted = succeeds(MODULE, check=True, **options)
    result = fails(MODULE, "invalid_input", **options)
    assert "nope.zip" in result["msg"]
    assert "m4rker" not in json.dumps([predicted["changes"], result["msg"]])


@pytest.mark.parametrize(
    ("method", "options", "code", "cause"),
    [
        ("image", {"cluster": "GPU"}, "invalid_input", "Give either"),
        ("image", {**IMAGE, "version": "1"}, "invalid_input", "Give either"),
        ("image", {**IMAGE, "cluster": None}, "invalid_input", "Name the hosts"),
        ("image", {**IMAGE, "components": {}}, "invalid_input", "must map"),
        ("image", {**IMAGE, "components": {"NVD-AIE-800": 550.5}}, "invalid_input", "quotes"),
        ("image", {**IMAGE, "depots": "https://me:pw@depot.example.com/a.zip"}, "invalid_input", "must not contain"),
        ("image", {**IMAGE, "depots": None}, "not_found", "have no version"),
        ("image", AS_VIBS, "precondition", "next remediation would remove"),
        ("vibs", IMAGE, "precondition", "No cluster image manages cluster 'GPU'"),
        ("vibs", {**AS_VIBS, "version": 550.5}, "invalid_input", "quotes"),
        ("vibs", {**AS_VIBS, "version": None}, "invalid_input", "Give both vib_urls and version"),
        ("vibs", {**AS_VIBS, "vib_urls": []}, "invalid_input", "empty list"),
        ("vibs", {**AS_VIBS, "vib_urls": DEPOTS}, "invalid_input", "offline bundle"),
    ],
)
def test_bad_input_is_refused_before_any_write(start_vcenter, method, options, code, cause):
    assert cause in refuses(start_vcenter(fleet(method)), MODULE, code, **options, allow_reboot=True)


@each_method
def test_an_unreachable_host_stops_everything_unless_skipped(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, esx3={"connection_state": "disconnected"}))
    options = {**DECLARED[method], "allow_reboot": True}
    assert "esx3" in refuses(vcenter, MODULE, "precondition", **options)
    assert "Already unavailable: esx3" in refuses(vcenter, MODULE, "precondition", **options, on_unreachable="skip")
    converges(vcenter, MODULE, **options, on_unreachable="skip", max_unavailable=2)
    assert vcenter.reboots == {"esx1": 1, "esx2": 1}


@each_version
@each_method
def test_someone_elses_maintenance_is_left_alone_and_counted(start_vcenter, method, version):
    vcenter = start_vcenter(fleet(method, count=4, esx2=HELD), version)
    succeeds("host_maintenance", esxi_hostname="esx4", run_id="another-day")
    options = {**DECLARED[method], "allow_reboot": True, "take_over": True}
    assert "Already unavailable: esx2" in refuses(vcenter, MODULE, "precondition", **options, max_unavailable=2)
    result = converges(vcenter, MODULE, **options, max_unavailable=3)
    assert (in_maintenance(vcenter), vcenter.reboots) == (["esx2", "esx4"], {"esx1": 1, "esx3": 1})
    assert pending(result) == [row["name"] for row in result["hosts_skipped"]] == ["esx2", "esx4"]


def test_a_host_that_goes_out_meanwhile_stops_the_rollout(start_vcenter):
    vcenter = start_vcenter(fleet("vibs"))
    third = vcenter.state.host("esx3")
    vcenter.on_call("ExitMaintenanceMode_Task", lambda request: setattr(third, "connection_state", "disconnected"))
    result = fails(MODULE, "precondition", **AS_VIBS, allow_reboot=True)
    assert (result["changes"][-1], vcenter.reboots) == ("esx1: exit maintenance mode", {"esx1": 1})


@each_method
def test_a_vm_that_cannot_leave_the_last_host_stops_the_first(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, esx3={"vms": [{"name": "desk", "vgpus": ["nvidia_l4-3b"]}]}))
    assert "desk" in refuses(vcenter, MODULE, "precondition", **DECLARED[method], allow_reboot=True)


@each_method
def test_a_live_job_is_left_alone(start_vcenter, method):
    vcenter = start_vcenter(fleet(method))
    succeeds("host_maintenance", esxi_hostname="esx1", purpose="rollout", run_id="busy")
    for allow_reboot in (False, True):
        assert "run busy" in refuses(vcenter, MODULE, "precondition", **DECLARED[method], allow_reboot=allow_reboot)


@pytest.mark.parametrize("switches", [{}, OTHER_WAY, {"vib_errors_in_result": False}])
@each_method
def test_a_host_that_fails_stays_in_maintenance_until_a_rerun_finishes_it(start_vcenter, method, switches):
    vcenter = start_vcenter(fleet(method, esx1={"remediation_fails": method == "image"}), **switches)
    broken = IMAGE if method == "image" else {**AS_VIBS, "vib_urls": BROKEN_VIB}
    result = fails(MODULE, "task_failed", **broken, allow_reboot=True, run_id="first")
    assert ("Remediation of host 'esx1' failed" if method == "image" else "No space left") in result["msg"]
    assert "Left in maintenance mode: esx1" in result["msg"]
    assert (result["changes"][-1], in_maintenance(vcenter)) == ("esx1: enter maintenance mode", ["esx1"])
    assert vcenter.reboots == {}

    vcenter.state.host("esx1").remediation_fails = False
    converges(vcenter, MODULE, **DECLARED[method], allow_reboot=True, run_id="second")
    assert (vcenter.reboots, in_maintenance(vcenter)) == (dict.fromkeys(HOSTS, 1), [])


def test_vibs_of_another_version_than_declared_are_found_out(start_vcenter):
    vcenter = start_vcenter(fleet("vibs"))
    result = fails(MODULE, "task_failed", **{**AS_VIBS, "version": "550.54.14"}, allow_reboot=True)
    assert f"it lists NVD-AIE_ESXi_8.0.0_Driver {NEW}" in result["msg"]
    assert (in_maintenance(vcenter), vcenter.reboots) == (["esx1"], {"esx1": 1})


@each_method
def test_a_gpu_that_does_not_return_keeps_its_host_out_on_every_run(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, esx1={"devices": [{"model": "L4", "after_reboot": "vanishes"}]}))
    for run_id in ("first", "second"):
        result = fails(MODULE, "task_failed", **DECLARED[method], allow_reboot=True, run_id=run_id)
        assert "did not come back" in result["msg"]
    assert (in_maintenance(vcenter), vcenter.reboots) == (["esx1"], {"esx1": 1})


@each_method
def test_the_lease_outlasts_a_long_wait(start_vcenter, method):
    switches = {"reboot_down_polls": 400, "apply_wait_polls": 1000}
    vcenter = start_vcenter(fleet(method, count=2), **switches)
    host, margins = vcenter.state.host("esx1"), []

    def note_margin(request):
        if text := vcenter.state.custom_value(host, "gpuops.journal"):
            until = datetime.fromisoformat(json.loads(text)["lease_until"].replace("Z", "+00:00"))
            margins.append((until - vcenter.clock.now()).total_seconds())

    vcenter.on_call("*", note_margin, times=None)
    started = vcenter.clock.now()
    succeeds(MODULE, **DECLARED[method], esxi_hostname="esx1", allow_reboot=True)
    assert (vcenter.clock.now() - started).total_seconds() > 600
    assert min(margins) > 300


def test_a_host_that_never_returns_times_out_with_its_last_state(start_vcenter):
    start_vcenter(fleet("vibs", esx1={"returns_from_reboot": False}))
    result = fails(MODULE, "timeout", **AS_VIBS, allow_reboot=True, timeout=60)
    assert "esx1 is not_responding" in result["msg"]


TAKEDOWN = ["Host.Config.Image", "Host.Config.Maintenance", "Global.SetCustomField", "Global.ManageCustomFields"]
PRIVILEGES = {
    "vibs": ["Host.Config.Patch"],
    "image": [
        f"VcIntegrity.lifecycle{name}"
        for name in (
            *("SoftwareSpecification.Read", "SoftwareSpecification.Write", "Settings.Read", "Settings.Write"),
            *("SoftwareRemediation.Read", "SoftwareRemediation.Write", "Health.Read"),
        )
    ],
}


@each_method
def test_the_documented_privileges_suffice_and_each_is_missed_before_a_host_goes_down(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, count=2))
    documented = TAKEDOWN + PRIVILEGES[method]
    options = {**DECLARED[method], "allow_reboot": True}
    for lacking in sorted(documented, key=lambda name: not name.endswith("Settings.Write")):
        user = vcenter.add_user(f"without-{lacking}", [name for name in documented if name != lacking])
        assert lacking in fails(MODULE, "permission", **options, **user)["msg"]
        assert vcenter.events == []
    converges(vcenter, MODULE, **options, **vcenter.add_user("operator", documented))


def test_a_host_that_cannot_be_read_is_skipped_like_one_out_of_reach(start_vcenter):
    vcenter = start_vcenter(fleet("vibs", count=2))
    vcenter.state.host("esx2").devices = []
    result = succeeds(MODULE, **AS_VIBS, on_unreachable="skip")
    assert (pending(result), [row["reason"] for row in result["hosts_skipped"]]) == (["esx1"], ["unreadable"])
