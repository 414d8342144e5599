from __future__ import annotations

import json
from dataclasses import replace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, PreconditionFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import GpuNode
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.gpu_operator import (
    target_values,
    wanted_operator,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.guest_driver import (
    cuda_caveat,
    cuda_problem,
    license_state,
    parse_cuda_version,
    unmet_by_hosts,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.helm_release import Chart, Release
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.installation import (
    NETWORK_OPERATOR,
    Installation,
    difference,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.network_operator import (
    NetworkStack,
    plan_policy,
    wanted_network,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.node_upgrades import DriverNode
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.rdma_node import RdmaNode, rdma_nodes
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.sharing import Mig, forecast_layout, with_mig
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.validation import (
    NO_DRIVER_POD,
    Expectation,
    Finding,
    Survey,
    judge,
    license_findings,
    may_be_vgpu,
    node_rows,
)
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import clusters, gpu_stack

DEFAULTS = {
    "operator": {"repository": "nvcr.io/nvidia"},
    "toolkit": {"repository": "nvcr.io/nvidia/k8s"},
    "driver": {"repository": "nvcr.io/nvidia", "image": "driver", "licensingConfig": {"secretName": ""}},
    "mig": {"strategy": "single"},
}
CHART = Chart("gpu-operator", "v26.7.0", DEFAULTS)
VGPU = {"mode": "vgpu", "license_token": "t", "driver": {"repository": "nvcr.io/nvidia/vgpu", "version": "580.95.05"}}
A100 = GpuNode("a100", True, True, {"nvidia.com/gpu": 1}, {}, {"nvidia.com/mig.capable": "true"})


def after(*declarations):
    """The values once these tasks have run, one after the other."""
    release = None
    for options in declarations:
        wanted = wanted_operator({**({} if release else {"mode": "passthrough"}), **options})
        values = target_values(wanted, release, CHART, None, False)[0]
        release = Release("gpu-operator", "gpu-operator", "deployed", CHART.version, values, DEFAULTS)
    return values


@pytest.mark.parametrize(
    ("declarations", "driver"),
    [
        ([{"registry": "b.io"}], "b.io/nvidia"),
        ([{"registry": "a.io/x"}, {"registry": "b.io"}], "b.io/nvidia"),
        ([{"registry": "b.io"}, {}], "b.io/nvidia"),
        ([{"driver": {"repository": "own.io/x"}}, {"registry": "b.io"}], "own.io/x"),
        ([{**VGPU, "registry": "b.io"}], "b.io/nvidia/vgpu"),
        ([{**VGPU, "registry": "a.io"}, {"registry": "b.io"}], "a.io/nvidia/vgpu"),
        ([{**VGPU, "registry": "a.io"}, {**VGPU, "registry": "b.io"}], "b.io/nvidia/vgpu"),
        ([{**VGPU, "registry": "b.io"}, {"mode": "passthrough"}], "b.io/nvidia"),
    ],
)
def test_where_the_images_are(declarations, driver):
    values = after(*declarations)
    assert (values["driver"]["repository"], values["toolkit"]["repository"]) == (driver, "b.io/nvidia/k8s")
    assert after(*declarations, declarations[-1]) == values


def test_a_mirror_of_the_public_driver_is_no_guest_driver():
    for driver in ({"version": "580.95.05"}, {"repository": "nvcr.io/nvidia", "version": "580.95.05"}):
        with pytest.raises(InvalidInput, match="public driver"):
            after({**VGPU, "registry": "b.io", "driver": driver})


def test_omitted_keys_of_a_proxy_and_of_time_slicing_stay():
    own = {"name": "OWN", "value": "1"}
    first = {"proxy": {"http": "a:1", "https": "b:2"}, "time_slicing": {"replicas": 2, "rename": True}}
    values = after(
        {"values": {"driver": {"env": [own]}}}, first, {"proxy": {"http": ""}, "time_slicing": {"replicas": 5}}
    )
    assert values["driver"]["env"] == [
        own,
        *({"name": it, "value": "http://b:2"} for it in ("HTTPS_PROXY", "https_proxy")),
    ]
    slicing = json.loads(values["devicePlugin"]["config"]["data"]["any"])["sharing"]["timeSlicing"]
    assert slicing == {"renameByDefault": True, "resources": [{"name": "nvidia.com/gpu", "replicas": 5}]}
    with pytest.raises(PreconditionFailed, match="of its own"):
        after({"values": {"devicePlugin": {"config": {"name": "mine"}}}}, first)


def test_a_diff_shows_neither_entries_that_stay_nor_a_login():
    kept, proxy = {"name": "KEY", "value": "MARKER"}, {"name": "http_proxy", "value": "http://me:MARKER@old"}
    shown = json.dumps(difference({"env": [kept, proxy]}, {"env": [kept]})[1:])
    assert ("MARKER" in shown, "@old" in shown) == (False, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"registry": "mirror"}, "a dot or a port"),
        ({"proxy": {"http": "http://me:word@proxy"}}, "must not contain a user name"),
        ({"proxy": {"https": "proxy:port"}}, "not an address"),
        ({"mig": {"nodes": "a"}}, "needs mig.layout"),
        ({"mig": {"layout": "balanced"}}, "strategy: mixed"),
        ({**VGPU, "mig": {"layout": "1g.5gb"}}, "cannot be divided"),
        ({"time_slicing": {"rename": True}}, "needs replicas"),
        ({"time_slicing": {"replicas": 0}}, "at least 1"),
        ({"time_slicing": {"replicas": 2, "resources": "cpu"}}, "is not a resource name"),
        ({"host_driver_version": 580.10}, "in quotes"),
        ({"values": {"driver": {"env": {"A": "1"}}}}, "list of mappings"),
    ],
)
def test_bad_declarations(options, words):
    with pytest.raises(InvalidInput, match=words):
        after(options)


def test_only_an_idle_whole_gpu_is_divided_without_permission():
    mig, newcomer = Mig(layout="all-1g.5gb"), replace(A100, name="new", labels={})
    assert forecast_layout([A100], mig, False, True) == [A100]
    assert forecast_layout([A100, newcomer], mig, False, True) is None
    with pytest.raises(PreconditionFailed, match="allow_driver_restart"):
        forecast_layout([replace(A100, used={"nvidia.com/gpu": 1}), newcomer], mig, False, True)


@pytest.mark.parametrize(
    ("guest", "is_refused"),
    [("580.95.05", False), ("570.86.15", True), ("595.58.03-grid", True), ("sha256:99", False)],
)
def test_branches_are_compared_and_not_versions(guest, is_refused):
    assert bool(unmet_by_hosts(guest, {"esx01": "580.65.05", "esx02": "595.58.02"})) is is_refused


@pytest.mark.parametrize(
    ("cuda", "driver", "outcome"),
    [
        ("12.4", "550.54.14", None),
        ("12.4", "550.9.1", "caveat"),
        ("CUDA 12.4.1", "535.54.03", "caveat"),
        ("12.10", "525.60.13", None),
        (13, "575.51.03", "problem"),
        ("14.0", "595.45.04", "problem"),
        ("10.2", "595.45.04", None),
        ("12.0", None, "problem"),
    ],
)
def test_cuda_versions(cuda, driver, outcome):
    version = parse_cuda_version(cuda)
    assert (
        "problem" if cuda_problem(version, driver, "13.2") else cuda_caveat(version, driver) and "caveat"
    ) == outcome


@pytest.mark.parametrize(
    ("report", "state"),
    [
        ("License Status : Licensed (Expiry: N/A)\r\n", "licensed"),
        ("License Status : Licensed\n  License Status : Unlicensed (Restricted)", "unlicensed"),
        ("Virtualization Mode : Pass-Through\nLicense Status : Unlicensed", "not_needed"),
        ("Virtualization Mode : VGPU", "unknown"),
        ("", "unknown"),
    ],
)
def test_licence_states(report, state):
    assert license_state(report)[0] == state


def test_a_vgpu_whose_licence_cannot_be_asked_for_has_not_passed():
    survey = Survey(None, [replace(A100, labels={"nvidia.com/vgpu.present": "true"})])
    findings = [Finding("a100", "probe", "passed", ""), *license_findings({"a100": ("unknown", NO_DRIVER_POD)})]
    rows = node_rows(survey, findings)
    assert (may_be_vgpu(survey), rows[0]["status"]) == (survey.nodes, "not_tested")
    with pytest.raises(PreconditionFailed, match="check_license"):
        judge(rows, findings, Expectation(busy_fails=True))


def test_other_rdma_resources_stay():
    entries = [{"resourceName": name, "selectors": {}} for name in "ab"]
    plugin = {"repository": "own.io", "image": "plugin", "version": "1", "config": json.dumps({"configList": entries})}
    current = NetworkStack(Installation(NETWORK_OPERATOR, "n"), {"spec": {"rdmaSharedDevicePlugin": plugin}})
    assert plan_policy(current, wanted_network({"rdma": True}), CHART, {}).line is None
    spec = plan_policy(current, wanted_network({"rdma_resource": "rdma/c"}), CHART, {}).spec
    assert [it["resourceName"] for it in json.loads(spec["rdmaSharedDevicePlugin"]["config"])["configList"]] == list(
        "abc"
    )
    for options in ({"rdma_devices": "10de:27b8"}, {"rdma_devices": []}, {"rdma_resource": "a b"}):
        with pytest.raises(InvalidInput):
            wanted_network(options)


@pytest.mark.parametrize(
    ("validation", "first_install", "busy_nodes"),
    [({}, True, "fail"), ({}, False, None), ({"busy_nodes": "warn"}, True, "warn")],
)
def test_a_busy_node_fails_only_a_first_install(validation, first_install, busy_nodes):
    assert gpu_stack.validation_options(validation, {"first_install": first_install}).get("busy_nodes") == busy_nodes


def test_the_network_operator_shares_a_login_only_with_a_registry():
    def network(**operator):
        item = {"name": "a", "namespace": "ml", "operator": operator, "network_operator": "yes"}
        stack = clusters.tkg_clusters({"items": [item]})[0]["stack"]
        return clusters.with_expected_nodes(stack, {"node_pools": []})["network_operator"]

    login = {"registry_username": "robot", "registry_password": "word"}
    assert network(**login, allow_driver_restart=True).keys() == {"rdma", "supervisor", "expected_nodes"}
    assert network(**login, registry="b.io").items() >= {**login, "registry": "b.io", "expected_nodes": 0}.items()


@pytest.mark.parametrize("change", [{"nodeAffinity": {"x": 1}}, {"tolerations": [{"operator": "Exists"}]}])
def test_moving_the_nic_drivers_pods_needs_permission(change):
    driver = {"repository": "a.io/x", "image": "doca-driver", "version": "1"}
    nodes = [RdmaNode("worker", True, allocatable=frozenset({"rdma/a"}))]
    current = NetworkStack(Installation(NETWORK_OPERATOR, "network"), {"spec": {"ofedDriver": driver}}, nodes)
    with pytest.raises(PreconditionFailed, match="reloads the NIC driver of worker"):
        plan_policy(current, wanted_network({"policy": change}), CHART, {})
    assert plan_policy(current, wanted_network({"policy": change, "allow_driver_restart": True}), CHART, {}).line


def test_a_failed_nic_upgrade_is_not_retried_on_a_node_that_is_labelled_to_be_skipped():
    driver = {"repository": "a.io/x", "image": "doca-driver", "version": "1", "upgradePolicy": {"autoUpgrade": True}}
    stuck = DriverNode("worker", "upgrade-failed", is_outdated=True)
    current = NetworkStack(
        Installation(NETWORK_OPERATOR, "n"),
        {"spec": {"ofedDriver": driver}},
        [RdmaNode("worker", True)],
        drivers=[stuck],
    )
    with pytest.raises(PreconditionFailed, match="allow_driver_restart"):
        plan_policy(current, wanted_network({}), CHART, {})
    skipped = replace(current, drivers=[replace(stuck, is_skipped=True)])
    assert plan_policy(skipped, wanted_network({}), CHART, {}).line is None


def test_an_rdma_resource_with_a_prefix_of_its_own_is_seen():
    counts = {"example.com/hca": "1", "example.com/other": "1"}
    node = {"metadata": {"name": "worker"}, "status": {"allocatable": counts}}
    pod = {"spec": {"nodeName": "worker", "containers": [{"resources": {"limits": counts}}]}}
    (found,) = rdma_nodes([node], [pod], ["example.com/hca"])
    assert (found.allocatable, found.in_use) == ({"example.com/hca"}, True)


def test_the_mig_manager_may_reboot_a_node_only_while_allow_reboot_is_set():
    own = {"migManager": {"env": [{"name": "OWN", "value": "1"}]}}
    allowed = with_mig(own, Mig(allow_reboot=True))
    assert allowed["migManager"]["env"] == [{"name": "OWN", "value": "1"}, {"name": "WITH_REBOOT", "value": "true"}]
    assert with_mig(allowed, Mig()) == allowed
    assert with_mig(allowed, Mig(allow_reboot=False)) == own
    assert with_mig({}, Mig()) == with_mig({}, Mig(allow_reboot=False)) == {}
