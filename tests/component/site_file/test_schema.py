"""schemas/site.json, as an editor applies it."""

from __future__ import annotations

import json
import shutil

import jsonschema
import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file import shapes
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT
from ansible_collections.gpuops.vsphere.tests.support.spelling import problems
from ansible_collections.gpuops.vsphere.tools import schema


class EditorLoader(yaml.SafeLoader):
    """With the custom tag `!vault scalar`, an editor sees the cipher text."""


EditorLoader.add_constructor("!vault", EditorLoader.construct_scalar)
SHIPPED = json.loads(schema.PATH.read_text())
SITE_FILES = [
    ROOT / "examples/site.yml",
    ROOT / "examples/shifts.yml",
    *ROOT.glob("examples/kubeflow*.yml"),
    *ROOT.glob("examples/**/*_vars/**/*.yml"),
]


def faults(text, against=SHIPPED):
    found = jsonschema.Draft7Validator(against).iter_errors(yaml.load(text, EditorLoader))
    return sorted({error.json_path for error in found})


def test_the_shipped_schema_is_current():
    jsonschema.Draft7Validator.check_schema(SHIPPED)
    is_current = schema.PATH.read_text() == schema.text()
    assert is_current, "Run `make docs`."


@pytest.mark.parametrize("path", SITE_FILES, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_examples_fit_and_draw_no_warning(path):
    assert faults(path.read_text()) == []
    assert problems(yaml.load(path.read_text(), EditorLoader)) == []


def test_templates_vault_values_and_every_form_of_an_option_fit():
    text = """
        my_own_variable: {anything: 1}
        gpuops_vcenter_port: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          3662
        esxi_gpu_graphics: "{{ common_graphics }}"
        esxi_gpu_allow_reboot: "yes"
        esxi_gpu_max_unavailable: "2"
        esxi_gpu_pinned_vms: "{% if night %}shutdown{% else %}fail{% endif %}"
        esxi_gpu_passthrough: ["15b3:101d", {device: "10de:27b8", count: 1, state: present}]
        esxi_gpu_driver: {depots: [https://depot.example.com/a.zip], components: {NVD-AIE-800: 550.54.10-1OEM}}
        esxi_gpu_overrides: {esx04.example.com: {passthrough: {device: "10de:27b8"}, graphics: null}}
        gpu_vm_class_classes: ["{{ small }}", {name: big, cluster_name: GPU, cpu_count: "{{ 2 * 4 }}"}]
        tkg_gpu_cluster_clusters:
          - {name: a, platform: supervisor, validation: false, network_operator: true, operator: {values: {a: 1}}}
          - {name: b, platform: aws, control_plane: {instance_type: t3.large}, validation: {load_test: false}}
    """
    assert faults(text) == []


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("esxi_gpu_allow_reboot: maybe", "esxi_gpu_allow_reboot"),
        ("esxi_gpu_graphics: {graphics_type: direct}", "esxi_gpu_graphics.graphics_type"),
        ("esxi_gpu_overrides: {esx: {passthrough: [{lable: x}]}}", "esxi_gpu_overrides.esx.passthrough[0]"),
        ("gpu_vm_class_classes: {name: x}", "gpu_vm_class_classes"),
        ("gpu_vm_class_classes: [{cpu_count: many}]", "gpu_vm_class_classes[0].cpu_count"),
        ("tkg_gpu_cluster_clusters: [{operator: {driver: {tag: x}}}]", "tkg_gpu_cluster_clusters[0].operator.driver"),
    ],
)
def test_a_mistake_is_marked_where_it_is(text, place):
    assert faults(text) == [f"$.{place}"]


def test_a_new_role_is_picked_up(tmp_path, monkeypatch):
    meta = tmp_path / "roles/extra/meta"
    meta.mkdir(parents=True)
    options = {"extra_items": {"type": "list", "elements": "dict"}}
    (meta / "argument_specs.yml").write_text(json.dumps({"argument_specs": {"main": {"options": options}}}))
    (meta / "shapes.yml").write_text("extra_items: {module: dpp}")
    shutil.copytree(ROOT / "plugins/modules", tmp_path / "plugins/modules")
    monkeypatch.setattr(shapes, "ROOT", tmp_path)
    assert faults("extra_items: [{name: a}, {nmae: a}]", schema.site_schema()) == ["$.extra_items[1]"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/meta/shapes.yml")), ids=lambda path: path.parents[1].name)
def test_shapes_describe_only_variables_that_the_role_has(path):
    assert set(yaml.safe_load(path.read_text())) <= set(shapes.argument_spec(path.parents[1].name))
