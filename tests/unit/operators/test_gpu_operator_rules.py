from __future__ import annotations

import json
from dataclasses import replace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, PreconditionFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import GpuNode
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.change import GpuStack, plan_operator
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.gpu_operator import wanted_operator
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.health import OperatorState
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.helm_release import Chart, ChartSource, Release
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.installation import GPU_OPERATOR, Installation
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.io.steps import release_steps

PUBLIC = {"repository": "nvcr.io/nvidia", "image": "driver", "version": "595.91.07"}
CHART = Chart("gpu-operator", "v26.7.0", {"driver": {**PUBLIC, "licensingConfig": {"secretName": ""}}})
GUEST = {"repository": "registry.example.com/nvidia", "image": "guest", "version": "580.95.05"}
VGPU_VALUES = {"driver": {**GUEST, "licensingConfig": {"secretName": "mine"}, "imagePullSecrets": ["theirs"]}}
POLICY = OperatorState({"metadata": {"name": "cluster-policy"}}, "gpu-operator")
EMPTY = GpuStack(Installation(GPU_OPERATOR, "gpu-operator"))


def working(values, status="deployed"):
    release = Release("gpu-operator", "gpu-operator", status, CHART.version, values, CHART.values)
    return GpuStack(
        replace(EMPTY.installation, release=release), POLICY, [GpuNode("a", True, True, {"nvidia.com/gpu": 1}, {}, {})]
    )


def planned(current, **options):
    return plan_operator(current, wanted_operator(options), CHART)


@pytest.mark.parametrize(
    "values",
    [
        {"driver": {"rdma": {"enabled": True}}},
        {"daemonsets": {"tolerations": []}},
        {"nfd": {"enabled": False}},
        {"driver": {"version": None}},
    ],
)
def test_values_that_restart_drivers(values):
    current = working({"driver": {"version": "580.95.05"}})
    with pytest.raises(PreconditionFailed, match="allow_driver_restart"):
        planned(current, values=values)
    assert planned(current, values=values, allow_driver_restart=True).release_line
    assert planned(replace(current, nodes=()), values=values).release_line


@pytest.mark.parametrize(
    "values",
    [{"driver": {"upgradePolicy": {"autoUpgrade": False}}}, {"driver": PUBLIC}, {"gfd": {"enabled": False}}],
)
def test_values_that_do_not(values):
    assert planned(working({}), values=values).release_line


@pytest.mark.parametrize("used", [{"nvidia.com/gpu": 1}, {}])
def test_a_new_mig_strategy_is_an_outage_where_pods_use_the_slices(used):
    node = GpuNode("a", True, True, {"nvidia.com/gpu": 7}, used, {"nvidia.com/mig.config": "all-1g.5gb"})
    change = planned(replace(working({}), nodes=[node]), mig={"strategy": "mixed"}, allow_driver_restart=True)
    assert change.release_line.endswith("takes the MIG slices from the pods on a") is bool(used)
    deploy = list(release_steps(None, None, EMPTY.installation, CHART, change, 1))[-1]
    assert list(deploy.disruptions) == ([change.release_line] if used else [])


def test_leaving_vgpu_drops_its_driver_and_licence_and_keeps_the_rest():
    change = planned(working({**VGPU_VALUES, "gfd": {"enabled": False}}), mode="passthrough", allow_driver_restart=True)
    assert change.values == {"driver": {"imagePullSecrets": ["theirs"]}, "gfd": {"enabled": False}}


def test_the_public_driver_is_refused_for_a_release_that_is_already_vgpu():
    with pytest.raises(InvalidInput, match="public driver"):
        planned(working(VGPU_VALUES), driver=PUBLIC, allow_driver_restart=True)


def test_the_public_driver_is_refused_when_the_image_comes_from_the_chart():
    with pytest.raises(InvalidInput, match="public driver"):
        planned(EMPTY, mode="vgpu", license_token="t", driver={"repository": "nvcr.io/nvidia", "version": "1"})


@pytest.mark.parametrize(
    ("options", "host"),
    [
        ({}, "registry.example.com"),
        ({"driver": {"repository": "mirror:5000/nvidia"}}, "mirror:5000"),
        ({"driver": {"repository": "someone"}}, "docker.io"),
        ({"registry": "https://Mirror.example.com/v2/"}, "mirror.example.com"),
        ({"registry": "mirror.example.com:4430"}, "mirror.example.com:4430"),
    ],
)
def test_the_pull_secret_is_added_for_the_right_registry(options, host):
    login = {"registry_username": "robot", "registry_password": "word\n", "allow_driver_restart": True}
    change = planned(working(VGPU_VALUES), **login, **options)
    auths = json.loads(change.credentials[0][1].content[".dockerconfigjson"])["auths"]
    assert auths == {host: {"username": "robot", "password": "word", "auth": "cm9ib3Q6d29yZA=="}}
    assert change.values["driver"]["imagePullSecrets"] == ["theirs", "gpu-operator-registry"]


def test_the_diff_shows_no_value_that_stays():
    change = planned(working({"toolkit": {"env": [{"value": "MARKER"}]}}), values={"gfd": {"enabled": False}})
    assert change.after["values"] == {"gfd.enabled": False}
    assert "MARKER" not in json.dumps([change.before, change.after, change.lines])


def test_an_existing_node_feature_discovery_is_left_alone():
    assert planned(GpuStack(replace(EMPTY.installation, has_other_nfd=True)), mode="passthrough").values == {
        "nfd": {"enabled": False}
    }
    assert planned(EMPTY, mode="passthrough").values == {}


@pytest.mark.parametrize(
    ("current", "words"),
    [(replace(EMPTY, state=POLICY), "not a Helm release"), (working({}, "pending-upgrade"), "helm rollback")],
)
def test_installations_that_are_not_ours_to_change(current, words):
    with pytest.raises(PreconditionFailed, match=words):
        planned(current, mode="passthrough")


def test_a_deleted_cluster_policy_is_restored():
    assert "restore the missing ClusterPolicy" in planned(replace(working({}), state=None)).release_line


def test_an_oci_repository_becomes_part_of_the_reference():
    source = wanted_operator({"chart_repository": "oci://registry.example.com/charts/"}).release.source
    assert source == ChartSource("oci://registry.example.com/charts/gpu-operator")


def test_a_byte_order_mark_is_no_part_of_a_token_or_a_password():
    def stored(mark):
        secrets = {"license_token": f"{mark}eyJ.token\r\n", "registry_password": f"{mark}word\r\n"}
        change = planned(EMPTY, mode="vgpu", driver=GUEST, registry_username="robot", **secrets)
        return change.values, [credential.data for line, credential in change.credentials]

    assert stored("\ufeff") == stored("")


@pytest.mark.parametrize("token", ["\ufeff\n", "\udcff\udcfee\0y\0J\0"])
def test_a_token_file_that_is_empty_or_utf_16_is_refused(token):
    with pytest.raises(InvalidInput, match=r"license_token is (empty|not UTF-8)"):
        wanted_operator({"license_token": token})


@pytest.mark.parametrize(
    "options",
    [
        {"driver": {"version": "550.54.15"}},
        {"driver": {"version": "595.9.1-grid"}},
        {"values": {"driver": {"version": "550"}}},
    ],
)
def test_an_older_driver_needs_allow_downgrade(options):
    with pytest.raises(PreconditionFailed, match=r"driver.version 595.91.07 -> 5.*allow_downgrade"):
        planned(working({}), **options, allow_driver_restart=True)
    line = planned(working({}), **options, allow_driver_restart=True, allow_downgrade=True).release_line
    assert "driver.version 595.91.07 -> 5" in line


@pytest.mark.parametrize("version", ["595.105.01", "595", "sha256:0123", "latest"])
def test_a_newer_driver_or_one_without_an_order_is_no_downgrade(version):
    line = planned(working({}), driver={"version": version}, allow_driver_restart=True).release_line
    assert f"driver.version 595.91.07 -> {version}" in line


def test_an_older_chart_needs_allow_downgrade():
    older, allowed = replace(CHART, version="v25.3.4"), {"allow_driver_restart": True}
    with pytest.raises(PreconditionFailed, match=r"chart v26.7.0 -> v25.3.4.*allow_downgrade"):
        plan_operator(working({}), wanted_operator(allowed), older)
    change = plan_operator(working({}), wanted_operator({**allowed, "allow_downgrade": True}), older)
    assert "chart v26.7.0 -> v25.3.4" in change.release_line
