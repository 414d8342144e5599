"""Which versions gpu_driver goes between, and where VIBs are the wrong way."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.packages import Image
from ansible_collections.gpuops.vsphere.tests.support.drivers import (
    BROKEN_VIB,
    COMPONENTS,
    DECLARED,
    NEW,
    VIBS,
    drivers,
    fleet,
    in_maintenance,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout

MODULE = "gpu_driver"
NEWER = "580.65.05-1OEM.800.1.0.20613240"
FOLDER = "https://depot.example.com/7.8/"
DRIVER_VIB = FOLDER + "NVD_bootbank_NVD-AIE_ESXi_9.0.0_Driver_580.178.05-1OEM.900.0.24580437.vib"
DAEMON_VIB = FOLDER + "NVD_bootbank_nvdgpumgmtdaemon_580.65.05-1OEM.700.1.0.15843807.vib"

each_method = pytest.mark.parametrize("method", DECLARED)


def in_role(method):
    return {key: value for key, value in DECLARED[method].items() if key != "cluster"}


def ai_enterprise_7_8(driver_url, daemon_url, **hosts):
    vibs = [
        {"url": driver_url, "name": "NVD-AIE_ESXi_9.0.0_Driver", "version": "580.178.05-1OEM.900.0.24580437"},
        {"url": daemon_url, "name": "nvdgpumgmtdaemon", "version": "580.65.05-1OEM.700.1.0.15843807"},
    ]
    return {**fleet("vibs", count=2, **hosts), "vibs": vibs}


@each_method
def test_an_older_driver_needs_allow_downgrade(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, count=2, driver=NEWER))
    for allow_reboot in (False, True):
        message = refuses(vcenter, MODULE, "precondition", **DECLARED[method], allow_reboot=allow_reboot)
        assert "580.65.05 -> 550.54.10 on esx1, esx2" in message and "allow_downgrade" in message
    with pytest.raises(RolloutFailed, match="allow_downgrade"):
        run_rollout(cluster="GPU", driver=in_role(method))
    assert vcenter.writes == []
    run_rollout(cluster="GPU", driver={**in_role(method), "allow_downgrade": True})
    assert drivers(vcenter) == {"esx1": NEW, "esx2": NEW}


def test_the_image_is_not_downgraded_for_the_sake_of_one_old_host(start_vcenter):
    vcenter = start_vcenter(fleet("image", count=2, driver=NEWER, esx2={"driver": "535.54.06-1OEM"}))
    message = refuses(vcenter, MODULE, "precondition", **DECLARED["image"], esxi_hostname="esx2")
    assert "580.65.05 -> 550.54.10 on the image of cluster 'GPU'" in message


def test_a_daemon_of_another_branch_that_would_stay_is_named(start_vcenter):
    start_vcenter(fleet("vibs", count=1, driver=NEWER))
    result = succeeds(MODULE, cluster="GPU", vib_urls=VIBS[0], version="550.54.10", allow_downgrade=True)
    assert "The management daemon stays at 580.65.05 on esx1" in result["warnings"][0]


@each_method
def test_every_version_change_reads_from_to(start_vcenter, method):
    start_vcenter(fleet(method, count=2, esx2={"driver": None}))
    daemon = "550.54.10" if method == "image" else "550.x"
    lines = [
        f"esx1: host driver 535.54.06 -> 550.54.10, management daemon 535.54.06 -> {daemon}",
        f"esx2: host driver none -> 550.54.10, management daemon none -> {daemon}",
    ]
    if method == "image":
        lines.append(f"GPU: image: nvd-gpu-mgmt-daemon 535.54.06-0.0.0000 -> {COMPONENTS['nvd-gpu-mgmt-daemon']}")
    alone = succeeds(MODULE, check=True, **DECLARED[method], allow_reboot=True)["changes"]
    plan = run_rollout(check=True, cluster="GPU", driver=in_role(method))["changes"]
    assert set(lines) <= set(alone) & set(plan)
    assert run_rollout(cluster="GPU", driver=in_role(method))["changes"] == plan


@pytest.mark.parametrize("urls", [(DRIVER_VIB, DAEMON_VIB), VIBS], ids=["as shipped", "renamed"])
def test_the_daemon_has_a_version_of_its_own(start_vcenter, urls):
    vcenter = start_vcenter(ai_enterprise_7_8(*urls))
    converges(vcenter, MODULE, cluster="GPU", vib_urls=list(urls), version="580.178.05", allow_reboot=True)
    assert (vcenter.reboots, in_maintenance(vcenter)) == ({"esx1": 1, "esx2": 1}, [])


@pytest.mark.parametrize(
    "options", [{"vib_urls": [DRIVER_VIB, DAEMON_VIB]}, {"vib_urls": VIBS, "daemon_version": "580.65.05"}]
)
def test_an_older_daemon_of_the_same_branch_is_replaced(start_vcenter, options):
    current = {"driver": "580.178.05-1OEM", "components": {"nvd-gpu-mgmt-daemon": "580.65.05-0.0.0000"}}
    behind = {**current, "components": {"nvd-gpu-mgmt-daemon": "580.10.01-0.0.0000"}}
    start_vcenter(ai_enterprise_7_8(*options["vib_urls"], esx1=current, esx2=behind))
    result = succeeds(MODULE, cluster="GPU", version="580.178.05", **options)
    assert [row["change"] for row in result["hosts"]] == [None, "esx2: management daemon 580.10.01 -> 580.65.05"]


def test_a_version_that_the_files_name_contradicts_is_refused(start_vcenter):
    vcenter = start_vcenter(ai_enterprise_7_8(DRIVER_VIB, DAEMON_VIB))
    options = {"cluster": "GPU", "vib_urls": [DRIVER_VIB, DAEMON_VIB], "version": "580.65.05", "allow_reboot": True}
    assert "580.178.05" in refuses(vcenter, MODULE, "invalid_input", **options)


def test_vibs_that_a_host_has_already_do_not_reboot_it_on_every_run(start_vcenter):
    vcenter = start_vcenter(fleet("vibs", count=2))
    options = {**DECLARED["vibs"], "version": "550.54.14", "allow_reboot": True}
    fails(MODULE, "task_failed", **options, run_id="first")
    assert "are installed already" in fails(MODULE, "task_failed", **options, run_id="second")["msg"]
    assert vcenter.reboots == {"esx1": 1}


def solo_host(start_vcenter, version):
    site = {**fleet("vibs"), "clusters": [], "hosts": [{"name": "solo", "devices": ["L4"], "driver": None}]}
    return start_vcenter(site, version)


@each_method
def test_a_standalone_host_with_an_image_is_refused(start_vcenter, method):
    vcenter = solo_host(start_vcenter, "8.0.3")
    host = vcenter.state.host("solo")
    host.cluster.image = Image(host.base_image)
    message = refuses(vcenter, MODULE, "precondition", **in_role(method), esxi_hostname="solo", allow_reboot=True)
    assert "own vLCM image manages solo" in message


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
def test_a_standalone_host_without_an_image_takes_vibs(start_vcenter, version):
    vcenter = solo_host(start_vcenter, version)
    converges(vcenter, MODULE, **in_role("vibs"), esxi_hostname="solo", allow_reboot=True)
    assert drivers(vcenter) == {"solo": NEW}


@each_method
def test_a_daemon_that_the_host_lists_is_stopped_in_maintenance_mode_before_the_update(start_vcenter, method):
    vcenter = start_vcenter(fleet(method, count=2), daemon_is_service=True)
    converges(vcenter, MODULE, **DECLARED[method], esxi_hostname="esx1", allow_reboot=True)
    calls = [write.call for write in vcenter.writes]
    assert calls.count("StopService") == 1 and calls.index("EnterMaintenanceMode_Task") < calls.index("StopService")


def test_the_daemon_runs_again_after_an_update_that_failed(start_vcenter):
    vcenter = start_vcenter(fleet("vibs", count=2), daemon_is_service=True)
    fails(MODULE, "task_failed", **{**DECLARED["vibs"], "vib_urls": BROKEN_VIB}, allow_reboot=True)
    assert [write.call for write in vcenter.calls("St*Service")] == ["StopService", "StartService"]
