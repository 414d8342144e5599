"""What the roles make of their inputs before they call a module."""

from __future__ import annotations

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from jinja2 import ChainableUndefined

from ansible_collections.gpuops.vsphere.plugins.filter import role_logic as plugin
from ansible_collections.gpuops.vsphere.plugins.plugin_utils import _old_cores
from ansible_collections.gpuops.vsphere.tests.support.rollout import ROLE


def esxi_inputs(**given):
    defaults = yaml.safe_load((ROLE / "defaults/main.yml").read_text())
    inputs = {name.removeprefix("esxi_gpu_"): value for name, value in defaults.items()}
    return {**inputs, "vcenter": None, "datacenter": None, "cluster": None, "hostname": "esx01", **given}


def test_esxi_gpu_hosts_narrows_a_play_but_must_name_one_of_its_hosts():
    def declared(hosts):
        return plugin.role_logic(
            esxi_inputs(hosts=hosts, play_hosts=["esx01", "esx02"]), "esxi_gpu.declaration", "esx01"
        )

    assert (declared("ESX01")["hosts"], declared(["esx02", "esx09"])) == (["esx01"], {})
    with pytest.raises(AnsibleFilterError, match="Did you mean 'esx02'"):
        declared("esx2")


@pytest.mark.parametrize(("core", "scope"), [("2.16.14", {}), ("2.19.0", {"cluster": ""})])
def test_an_old_core_hands_null_over_as_an_empty_string(monkeypatch, core, scope):
    monkeypatch.setattr(_old_cores, "CORE_VERSION", core)
    inputs = {"cluster": "", "datacenter": None, "items": [{"name": "gpu", "namespace": "ml"}]}
    assert plugin.role_logic(inputs, "clusters.tkg_clusters")[0]["cluster"]["supervisor"] == scope


def test_on_an_old_core_a_secret_that_was_not_given_is_named_and_no_other_is_shown():
    inputs = ChainableUndefined(hint="[{'password': 'MARKER', 'token': '{{ vault_a }}'}]: 'vault_a' is undefined")
    with pytest.raises(AnsibleFilterError, match=r"^The variable 'vault_a' is undefined\.$"):
        plugin.role_logic(inputs, "kubeflow.calls")


@pytest.mark.parametrize(
    ("items", "words"),
    [([{"name": "a"}, {"name": " a "}], "twice"), ([{"cpu_count": 2}], r"\[0\].name"), ("a", "list of mappings")],
)
def test_a_list_of_declarations_is_checked(items, words):
    with pytest.raises(AnsibleFilterError, match=words):
        plugin.role_logic({"policies": items}, "vsan_storage.calls")


@pytest.mark.parametrize(
    ("stage", "kind", "name", "hosts"),
    [
        ("classes", "vgpu", "nvidia_l4-12c", {"prepares_vgpu": True}),
        (
            "classes",
            "device",
            "15b3:101d (rdma)",
            {"changes": ["x"], "passthrough_devices": [{"device": "15b3:101d", "label": "rdma"}]},
        ),
    ],
)
def test_site_accepts_a_missing_prerequisite_only_if_the_host_stage_brings_it(stage, kind, name, hosts):
    stages = {stage: {"unmet": [{"kind": kind, "name": name, "message": "It is missing."}]}}
    assert plugin.role_logic({**stages, "hosts": hosts}, "site.unexplained") == []
    assert plugin.role_logic({**stages, "hosts": {"changes": ["x"]}}, "site.unexplained") == ["It is missing."]


@pytest.mark.parametrize(
    "item",
    [
        {"operator": {"kubeconfig": "edge", "mode": "passthrough"}},
        {"kubeconfig": "edge", "supervisor": None, "mode": "passthrough"},
    ],
)
def test_every_module_of_a_stack_and_the_audit_go_to_the_one_cluster(item):
    items = [{**item, "network_operator": True}]
    (stack,) = plugin.role_logic({"cluster": "GPU", "items": items}, "clusters.operator_clusters")
    inputs = {**dict.fromkeys(("clusters", "skip", "dest", "formats", "name", "discover")), "fail_on": "never"}
    inputs.update(check_license=True, fail_on_unexamined=False)
    audited = plugin.role_logic(inputs, "gpu_audit.call", {"gpu_operator_clusters": items})["clusters"]
    calls = [*(stack[module] for module in ("network_operator", "operator", "validation")), *audited]
    assert [(call.get("kubeconfig"), call.get("supervisor")) for call in calls] == [("edge", None)] * 4
