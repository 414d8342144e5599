"""Claims in a workload cluster of the lab, which bind only if vCenter was really set up for them."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.io import probe_objects
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import manifest, name_of
from ansible_collections.gpuops.vsphere.tests.lab.kube.volumes import DRIVER
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.lab.lab import READY_FLEET, Lab
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.storage import Vsan
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, run_playbook
from ansible_collections.gpuops.vsphere.tests.support.vsan import EVERYTHING, FILE_SERVICE, SCOPE

MODULE = "volume_validate"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
TRAINING = {"supervisor": {"namespace": "ml", "workload_cluster": "training"}}
PLAY = [{"hosts": "localhost", "gather_facts": False, "roles": ["gpuops.vsphere.vsan_storage"]}]
SITE = {
    "gpuops_vsphere_cluster": CLUSTER,
    "vsan_storage_policies": [{"name": "Shared data", "stripes": 2, "namespaces": ["ml"]}],
    "vsan_storage_services": EVERYTHING,
    "vsan_storage_validation": {**TRAINING, "storage_class": "shared-data", "timeout": 90},
}


@pytest.fixture(scope="module")
def own_lab():
    with Lab(READY_FLEET) as started:
        started.supervisor.create_cluster("ml", "training", {})
        yield started
        assert started.supervisor.errors == []


@pytest.fixture
def lab(own_lab, monkeypatch):
    cluster = own_lab.vcenter.state.cluster(CLUSTER)
    cluster.vsan, cluster.supervisor.file_volumes = Vsan(enabled=True), False
    eventually(lambda: not own_lab.supervisor.workload("ml", "training").storage.read_write_many)
    own_lab.vcenter.clear_log()
    own_lab.supervisor.clear_logs()
    for name, value in own_lab.env.items():
        monkeypatch.setenv(name, value)
    return own_lab


@pytest.fixture
def workload(lab):
    return lab.supervisor.workload("ml", "training")


def test_the_role_in_check_mode_and_for_real(lab, workload, tmp_path):
    assert changed_tasks(run_playbook(PLAY, tmp_path, lab.env, "--check", variables=SITE)) == 2
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])

    assert changed_tasks(run_playbook(PLAY, tmp_path, lab.env, variables=SITE)) == 2
    created, deleted = workload.log.writes
    assert (created.path, deleted.method) == (CLAIMS, "DELETE")
    eventually(lambda: not workload.api.items("/api/v1/persistentvolumes"))
    assert (workload.api.items(CLAIMS), lab.vcenter.state.cluster(CLUSTER).vsan.shares) == ([], [])
    assert lab.vcenter.open_sessions == 0


def test_a_misspelt_workload_cluster_stops_the_role_before_any_write(lab, tmp_path):
    validation = {"supervisor": {"namespace": "ml", "workload_cluster": "trainig"}}
    variables = {**SITE, "vsan_storage_policies": [], "vsan_storage_validation": validation}
    output = run_playbook(PLAY, tmp_path, lab.env, variables=variables, succeeds=False)
    assert ("Nothing was changed" in output, "trainig" in output, lab.vcenter.writes) == (True, True, [])


def test_the_file_service_alone_is_not_enough(lab, workload):
    succeeds("vsan_services", **SCOPE, **FILE_SERVICE)
    target = {**TRAINING, "storage_class": "vsan-r1"}
    result = fails(MODULE, "timeout", **target, timeout=3)
    assert "ProvisioningFailed" in result["msg"]
    assert (result["changed"], workload.api.items(CLAIMS)) == (False, [])
    assert succeeds(MODULE, **target, access_mode="ReadWriteOnce")["volume"]["status"] == "passed"
    succeeds("vsan_services", **SCOPE, file_volumes=True)
    assert succeeds(MODULE, **target)["volume"]["status"] == "passed"


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ({"storage_class": "vsan-r2"}, "not_found", "Did you mean 'vsan-r1'"),
        ({}, "not_found", "no default storage class"),
        ({"storage_class": "late"}, "precondition", "only once a pod uses it"),
        ({"storage_class": "kept"}, "precondition", "would leave one behind"),
        ({"namespace": "nowhere"}, "not_found", "no namespace 'nowhere'"),
        ({"size": "1"}, "invalid_input", "with a unit"),
    ],
)
def test_refusals(workload, options, code, text):
    classes = {"late": {"volumeBindingMode": "WaitForFirstConsumer"}, "kept": {"reclaimPolicy": "Retain"}}
    for name, settings in classes.items():
        workload.api.apply(manifest("storage.k8s.io/v1", "StorageClass", name, provisioner=DRIVER, **settings))
    assert text in fails(MODULE, code, kubeconfig=workload.kubeconfig, timeout=1, **options)["msg"]
    assert workload.log.writes == []


def test_the_claim_of_a_killed_run_goes_once_it_is_overdue_and_no_other_does(workload, monkeypatch):
    probe = {"kubeconfig": workload.kubeconfig, "storage_class": "vsan-r1", "access_mode": "ReadWriteOnce"}
    workload.fail_requests("DELETE", "persistentvolumeclaims", status=403)
    assert "may be left" in succeeds(MODULE, **probe)["warnings"][0]
    (left,) = workload.api.items(CLAIMS)
    spec = {"accessModes": ["ReadWriteOnce"], "resources": left["spec"]["resources"]}
    workload.api.create(CLAIMS, {"metadata": {"name": "notebook"}, "spec": spec})
    succeeds(MODULE, **probe)
    assert len(workload.api.items(CLAIMS)) == 2

    class Later(datetime):
        @classmethod
        def now(cls, tz=timezone.utc):
            return datetime.now(tz) + timedelta(hours=1)

    monkeypatch.setattr(probe_objects, "datetime", Later)
    succeeds(MODULE, **probe)
    eventually(lambda: list(map(name_of, workload.api.items(CLAIMS))) == ["notebook"])
    workload.api.delete(f"{CLAIMS}/notebook")
    eventually(lambda: not workload.api.items(CLAIMS))


def test_a_removal_that_did_not_land_is_sent_again(workload):
    workload.fail_requests("DELETE", "persistentvolumeclaims", status=503)
    result = succeeds(MODULE, kubeconfig=workload.kubeconfig, storage_class="vsan-r1", access_mode="ReadWriteOnce")
    assert (result["warnings"], workload.api.items(CLAIMS)) == ([], [])
