"""vLCM images, VIBs and subscribed libraries."""

from __future__ import annotations

import uuid

import pytest
from pyVmomi import vim

ZIP, VIB, FEED = (f"https://files.example.com/{name}" for name in ("driver.zip", "driver.vib", "lib.json"))
DRIVER, VERSION = "NVD-AIE-800", "590.1-1OEM"
LIBRARIES = "/content/subscribed-library"


def fleet(image=True, first=None, feed=None):
    device = {"model": "ConnectX-7", "passthrough": "pending"}
    hosts = [{"name": "a", **(first or {})}, "b"]
    return {
        "host_defaults": {"driver": None, "devices": ["L4", device], "live": False},
        "clusters": [{"name": "c", "image": image, "supervisor": True, "hosts": hosts}],
        "datastores": ["vsan"],
        "depots": [{"url": ZIP, "components": [{"name": DRIVER, "version": VERSION}]}],
        "vibs": [{"url": VIB, "name": "NVD-AIE_ESXi_8.0.0_Driver", "version": VERSION}],
        "feeds": [{"url": FEED, "items": ["ubuntu"], **(feed or {})}],
        "libraries": ["one", "two"],
    }


def software(lab):
    return f"/esx/settings/clusters/{lab.state.cluster('c').moid}/software"


def run(lab, path, body=None):
    status, task = lab.rest("POST", f"{path}{'&' if '?' in path else '?'}vmw-task=true", body)
    assert status == 202, task
    polls = (lab.get(f"/cis/tasks/{task}") for _poll in range(60))
    return next(info for info in polls if info["status"] != "RUNNING")


def draft_driver(lab):
    status, draft = lab.rest("POST", software(lab) + "/drafts")
    path = f"{software(lab)}/drafts/{draft}"
    assert (status, lab.rest("PATCH", path + "/software/components", {"components_to_set": {DRIVER: VERSION}})[0]) == (
        201,
        204,
    )
    return path


def commit_driver(lab):
    run(lab, "/esx/settings/depots/offline", {"source_type": "PULL", "location": ZIP})
    assert run(lab, draft_driver(lab) + "?action=commit", {})["result"] == "2"


def apply(lab, *names, **spec):
    hosts = [lab.state.host(name).moid for name in names]
    return run(lab, software(lab) + "?action=apply", {"hosts": hosts, "accept_eula": True, **spec})


def packages(lab, name):
    return {it.name: it.version for it in lab.host(name).configManager.imageConfigManager.fetchSoftwarePackages()}


def test_a_depot_is_imported_once(start):
    lab = start(fleet())
    spec, path = {"source_type": "PULL", "location": ZIP}, "/esx/settings/depots/offline"
    assert lab.refusal("POST", path, spec) == (404, "OPERATION_NOT_FOUND")
    assert run(lab, path, {**spec, "location": ZIP + "x"})["error"]["error_type"] == "INVALID_ARGUMENT"
    depot = run(lab, path, spec)["result"]["depot"]
    assert run(lab, path, spec)["error"]["data"] == {"depot": depot}
    lab.vc.switches.faults_in_task = False
    assert lab.refusal("POST", path + "?vmw-task=true", spec) == (400, "ALREADY_EXISTS")
    (component,) = lab.get("/esx/settings/depot-content/components")
    assert (component["name"], component["versions"][0]["version"]) == (DRIVER, VERSION)
    assert DRIVER in lab.get(f"{path}/{depot}/content")["metadata_bundles"]["NVIDIA"][0]["independent_components"]


def test_drafts_belong_to_users_and_are_validated(start):
    lab = start(fleet({"drafts": {"other@vsphere.local": {}}}))
    path = draft_driver(lab)
    assert lab.refusal("POST", software(lab) + "/drafts") == (400, "ALREADY_EXISTS")
    assert (
        DRIVER
        in run(lab, path + "?action=validate")["result"]["notifications"]["errors"][0]["message"]["default_message"]
    )
    assert run(lab, path + "?action=commit", {})["error"]["error_type"] == "INVALID_ARGUMENT"
    lab.rest("DELETE", path)
    commit_driver(lab)
    (left,) = lab.get(software(lab) + "/drafts").values()
    assert (left["metadata"]["owner"], left["metadata"]["status"]) == ("other@VSPHERE.LOCAL", "INVALID")


def test_compliance_is_stale_until_scanned_and_names_all_drift(start):
    lab = start(fleet(first={"base_image": "9.0.0-0.1", "components": {"stray": "1"}}))
    commit_driver(lab)
    assert lab.get(software(lab) + "/compliance")["compliant_hosts"] == [lab.state.host("b").moid]
    scanned = run(lab, software(lab) + "?action=scan")["result"]
    assert (scanned["compliant_hosts"], scanned["impact"], lab.vc.requests[-1].write) == ([], "REBOOT_REQUIRED", False)
    host = scanned["hosts"][lab.state.host("a").moid]
    assert (host["base_image"]["status"], host["add_on"]["status"]) == ("NON_COMPLIANT", "COMPLIANT")
    assert [("current" in it, "target" in it) for it in map(host["components"].get, ("stray", DRIVER))] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("held", [False, True])
def test_apply_installs_the_whole_image_on_the_listed_hosts(start, held):
    lab = start(fleet(first={"in_maintenance": held, "base_image": "9.0.0-0.1", "components": {"stray": "1"}}))
    commit_driver(lab)
    assert apply(lab, "a", accept_eula=False)["error"]["error_type"] == "ERROR"
    host = lab.state.host("a")
    assert apply(lab, "a")["result"]["successful_hosts"] == [host.moid]
    assert packages(lab, "a") == {**packages(lab, "b"), "NVD-VMware_ESXi_9.0.0_Driver": VERSION}
    assert (host.in_maintenance, lab.vc.reboots, lab.vc.peak_hosts_out("c")) == (held, {"a": 1}, 1)
    assert host.devices_of("15b3:1021")[0].passthrough_active
    assert [it.graphicsType for it in lab.host("a").config.graphicsInfo] == ["shared"]
    assert apply(lab, "a")["error"]["error_type"] == "ALREADY_IN_DESIRED_STATE"


@pytest.mark.parametrize(
    ("first", "in_maintenance"),
    [
        ({"maintenance_stalls": True}, False),
        ({"base_image": "9.1.0-0.1"}, False),
        ({"remediation_fails": True}, True),
        ({"returns_from_reboot": False}, True),
    ],
)
def test_apply_stops_at_a_host_that_fails(start, first, in_maintenance):
    lab = start(fleet(first=first))
    commit_driver(lab)
    assert apply(lab)["status"] == "FAILED"
    report, (a, b) = lab.get(software(lab) + "/reports/last-apply-result"), lab.state.hosts
    assert (report["failed_hosts"], report["skipped_hosts"]) == ([a.moid], [b.moid])
    assert (a.in_maintenance, a.driver, b.reboots) == (in_maintenance, None, 0)


def test_an_abandoned_apply_goes_on_and_blocks_another(start):
    lab = start(fleet(), faults_in_task=False)
    commit_driver(lab)
    call = ("POST", software(lab) + "?action=apply&vmw-task=true", {"accept_eula": True})
    lab.rest(*call)
    assert lab.refusal(*call) == (400, "NOT_ALLOWED_IN_CURRENT_STATE")
    assert lab.refusal("GET", software(lab) + "/reports/last-apply-result") == (404, "NOT_FOUND")
    (task,) = lab.cluster("c").recentTask
    assert (task.info.state, task.info.descriptionId.startswith("com.vmware.vcIntegrity.")) == ("running", True)
    lab.vc.settle()
    assert task.info.state == "success"
    assert ([host.driver for host in lab.state.hosts], lab.vc.peak_hosts_out("c")) == ([VERSION] * 2, 1)


@pytest.mark.parametrize("listed_at_once", [False, True])
def test_a_vib_needs_maintenance_and_a_reboot(start, listed_at_once):
    lab = start(fleet(None, {"in_maintenance": True}), vib_listed_before_reboot=listed_at_once)

    def install(name, **urls):
        return lab.finish(lab.host(name).configManager.patchManager.InstallHostPatchV2_Task(**urls))

    assert isinstance(install("b", vibUrls=[VIB]).error, vim.fault.InvalidState)
    for urls in ({"bundleUrls": [ZIP]}, {"vibUrls": [VIB, VIB + "x"]}):
        assert "<error " in install("a", **urls).result.xmlResult
    assert lab.state.host("a").staged_components is None
    info = install("a", vibUrls=[VIB])
    assert (info.descriptionId, "<error " in info.result.xmlResult) == ("host.PatchManager.InstallV2", False)
    assert (VERSION in packages(lab, "a").values(), lab.state.host("a").driver) == (listed_at_once, None)
    lab.host("a").RebootHost_Task(False)
    lab.vc.settle()
    assert packages(lab, "a")["NVD-AIE_ESXi_8.0.0_Driver"] == lab.state.host("a").driver == VERSION


def test_a_subscribed_library(start):
    lab = start(fleet(feed={"thumbprint": "AA:BB"}))
    (datastore,) = lab.cluster("c").datastore
    info = {
        "subscription_url": FEED,
        "authentication_method": "NONE",
        "automatic_sync_enabled": True,
        "on_demand": True,
    }
    spec = {
        "name": "k8s",
        "storage_backings": [{"type": "DATASTORE", "datastore_id": datastore._moId}],
        "subscription_info": info,
    }
    assert datastore.summary.accessible
    assert lab.refusal("POST", LIBRARIES, spec) == (400, "RESOURCE_INACCESSIBLE")
    probe = lab.rest("POST", LIBRARIES + "?action=probe", {"subscription_info": info})[1]
    assert (probe["status"], probe["ssl_thumbprint"]) == ("CERTIFICATE_ERROR", "AA:BB")
    info["ssl_thumbprint"] = "AA:BB"
    headers = {"vmware-api-session-id": lab.token, "Client-Token": str(uuid.uuid4())}
    (answer,) = {lab.http("POST", "/api" + LIBRARIES, spec, headers) for _attempt in range(2)}
    path = f"{LIBRARIES}/{answer[1]}"
    assert ["last_sync_time" in lab.get(path) for _poll in range(2)] == [False, True]
    (item,) = lab.get(f"/content/library/item?library_id={answer[1]}")
    assert lab.get(f"/content/library/item/{item}")["name"] == "ubuntu"
    assert lab.rest("PATCH", path, {"subscription_info": {"on_demand": False}})[0] == 204
    assert lab.get(path)["subscription_info"] == {**info, "on_demand": False}
    assert lab.refusal("PATCH", path, {"version": "1"}) == (409, "CONCURRENT_CHANGE")
    lab.rest("POST", path + "?action=sync")
    lab.vc.settle()
    assert lab.state.library("k8s").syncs == 2


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])
def test_the_supervisors_release_library(start, version):
    lab = start(fleet(), version)
    path, old = (
        f"/vcenter/namespace-management/clusters/{lab.state.cluster('c').moid}",
        "default_kubernetes_service_content_library",
    )
    one, two = (library.id for library in lab.state.libraries)
    assert lab.refusal("PATCH", path, {old: "gone"}) == (400, "INVALID_ARGUMENT")
    lab.rest("PATCH", path, {old: one})
    assert [lab.get(path)["config_status"] for _poll in range(2)] == ["CONFIGURING", "RUNNING"]
    assert len(lab.get(path).get("content_libraries", [])) == (version != "7.0.3")
    lab.rest(
        "PATCH",
        path,
        {"content_libraries": [{"content_library": two, "supervisor_services": ["kubernetes.vmware.com"]}]},
    )
    assert lab.get(path)[old] == (two if version == "9.0" else one)


@pytest.mark.parametrize("usual", [True, False])
def test_the_other_ways_of_an_apply(start, usual):
    switches = {"apply_reboots_held_hosts": usual, "commit_scans": not usual, "apply_failure_in_result": not usual}
    lab = start(fleet(first={"in_maintenance": True}), **switches)
    lab.state.host("b").remediation_fails = True
    commit_driver(lab)
    assert lab.get(software(lab) + "/compliance")["commit"] == ("1" if usual else "2")
    assert (apply(lab)["status"], lab.vc.reboots) == (("FAILED", {"a": 1}) if usual else ("SUCCEEDED", {}))


@pytest.mark.parametrize(("resets", "graphics"), [(False, "sharedDirect"), (True, "shared")])
def test_graphics_after_the_first_driver(start, resets, graphics):
    lab = start(fleet(first={"graphics": "sharedDirect"}), first_driver_resets_graphics=resets)
    commit_driver(lab)
    apply(lab, "a")
    assert [it.graphicsType for it in lab.host("a").config.graphicsInfo] == [graphics]


def test_a_failed_vib_can_be_a_fault(start):
    lab = start(fleet(None, {"in_maintenance": True}), vib_errors_in_result=False)
    task = lab.host("a").configManager.patchManager.InstallHostPatchV2_Task(vibUrls=[ZIP])
    assert "VibDownloadError" in lab.finish(task).error.text


def test_vcenter_9_can_drop_the_old_library_field(start):
    lab = start(fleet(), old_library_field_works=False)
    path = f"/vcenter/namespace-management/clusters/{lab.state.cluster('c').moid}"
    body = {"default_kubernetes_service_content_library": lab.state.library("one").id}
    assert lab.refusal("PATCH", path, body) == (400, "INVALID_ARGUMENT")
