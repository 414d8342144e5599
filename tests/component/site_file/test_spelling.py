from __future__ import annotations

import re

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import shifts
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file import shapes
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.spelling import (
    blank_targets,
    judged_near_misses,
    misspelt_keys,
)
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER
from ansible_collections.gpuops.vsphere.tests.support.modules import fails
from ansible_collections.gpuops.vsphere.tests.support.spelling import near_misses

SHAPES = shapes.all_variables()
OURS = list(SHAPES)


def errors(variable, text):
    return list(misspelt_keys(yaml.safe_load(text), SHAPES[variable], variable))


@pytest.mark.parametrize(
    ("variable", "text", "place", "meant"),
    [
        ("esxi_gpu_graphics", "{graphic_type: shared}", "", "graphics_type"),
        ("esxi_gpu_overrides", "{esx: {passthrough: [x, {lable: x}]}}", "['esx'].passthrough[1]", "label"),
        ("gpu_vm_class_classes", "[{directpath_devices: {Device: x}}]", "[0].directpath_devices", "device"),
        ("gpu_shift_shifts", "{day: {node_pools: [{replica: 1}]}}", "['day'].node_pools[0]", "replicas"),
        ("tkg_gpu_cluster_clusters", "[{operator: {licence_token: SECRET}}]", "[0].operator", "license_token"),
        (
            "tkg_gpu_cluster_clusters",
            "[{node_pools: [{volumes: [{mountpath: /x}]}]}]",
            "[0].node_pools[0].volumes[0]",
            "mount_path",
        ),
        ("gpu_operator_clusters", "[{supervisor: {pasword: SECRET}}]", "[0].supervisor", "password"),
    ],
)
def test_a_misspelt_key_is_named_with_its_place_and_the_right_one(variable, text, place, meant):
    (message,) = errors(variable, text)
    assert message.startswith(f"{variable}{place} has no key")
    assert (f"Did you mean '{meant}'" in message, "SECRET" in message) == (True, False)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[{registry_password:SECRET}]", "'registry_password' needs a colon and a space"),
        ("[{registry_password=SECRET}]", "'registry_password' needs a colon and a space"),
        ("[{registry_pasword:SECRET}]", "Did you mean 'registry_password'"),
        ("[{registry_password: abc,SECRET}]", "put quotes around a value that contains a comma"),
        ("[{registry_password: abc,SECRET: rest}]", "put quotes around a value that contains a comma"),
    ],
)
def test_a_secret_that_yaml_took_for_a_key_is_not_shown(text, advice):
    (message,) = errors("gpu_operator_clusters", text)
    assert (advice in message, "SECRET" in message) == (True, False)


def test_free_mappings_and_aliases_pass():
    text = (
        "[{config: {ANY: 1}, node_pools: [{labels: {a: b}}], supervisor: {user: x}, operator: {values: {a: {b: 1}}}}]"
    )
    assert errors("tkg_gpu_cluster_clusters", text) == []


@pytest.mark.parametrize(
    ("module", "options", "option", "variable"),
    [
        ("gpu_passthrough", {"cluster": CLUSTER}, "devices", "esxi_gpu_passthrough"),
        ("vm_class_pci", {"name": "a"}, "directpath_devices", "gpu_vm_class_classes"),
        ("supervisor_namespace", {"name": "a"}, "storage_policies", "gpu_namespace_namespaces"),
        ("supervisor_namespace", {"name": "a"}, "access", "gpu_namespace_namespaces"),
        ("dpp", {"name": "a"}, "directpath_device", "gpu_report_profiles"),
        ("dpp", {"name": "a"}, "dvx", "gpu_report_profiles"),
    ],
)
def test_the_keys_of_an_option_that_a_module_parses_itself_are_the_modules(module, options, option, variable):
    message = fails(module, "invalid_input", **options, **{option: {"?": 1}})["msg"]
    shape = SHAPES[variable]["options"].get(option, SHAPES[variable])
    assert set(re.findall(r"'(\w+)'", message.partition("Known:")[2])) == set(shape["options"])


def test_the_keys_that_a_role_parses_itself_are_the_roles():
    shift = SHAPES["gpu_shift_shifts"]["values"]["options"]
    assert set(shift["vm_pools"]["options"]) == set(shifts.VM_POOL_KEYS)
    assert set(shift["node_pools"]["options"]) == set(shifts.NODE_POOL_KEYS)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("esxi_gpu_alow_reboot", "esxi_gpu_allow_reboot"),
        ("esxi_gpu_reboot_allow", "esxi_gpu_allow_reboot"),
        ("esx_gpu_graphics", "esxi_gpu_graphics"),
        ("esxi_gpu_pass_through", "esxi_gpu_passthrough"),
        ("esxi_gpu_passthru", "esxi_gpu_passthrough"),
        ("esxi_gpu_host", "esxi_gpu_hosts"),
        ("ESXI-GPU-DRIVER", "esxi_gpu_driver"),
        ("gpu_vm_classes", "gpu_vm_class_classes"),
        ("tkg_gpu_clusters", "tkg_gpu_cluster_clusters"),
        ("tgk_gpu_cluster_clusters", "tkg_gpu_cluster_clusters"),
        ("gpu_report_format", "gpu_report_formats"),
        ("gpuops_vcenter_user", "gpuops_vcenter_username"),
        ("gpuops_vcenter_host", "gpuops_vcenter_hostname"),
        ("gpuops_vcenter_cluster", "gpuops_vsphere_cluster"),
        ("gpuops_vsphere_password", "gpuops_vcenter_password"),
        ("gpuops_cluster", "gpuops_vsphere_cluster"),
    ],
)
def test_a_near_miss_gets_the_right_name(typed, meant):
    (warning,) = near_misses({typed: 1}, OURS)
    assert warning.endswith(f"'{typed}' has no effect in gpuops.vsphere. Did you mean '{meant}'?")


def test_other_variables_draw_no_warning():
    theirs = """
        vcenter_hostname vcenter_password vsphere_cluster esxi_hostname esxi_hosts esxi_gpu_count gpu_operator_version
        gpu_operator_namespace gpu_report_date gpu_report_dest2 gpu_report_mail_to cpu_report_dest kubeflow_version
        gpu_hosts gpu_host gpuops gpuops_lab_chart_repository gpuops_vcenter_site my_esxi_gpu_hosts lab_env
        vault_gpuops_vcenter_password survey_esxi_gpu_hosts survey_allow_reboot __esxi_gpu_hosts esxi_gpu_results
    """.split()  # noqa: SIM905
    results = [f"{role}_result" for role in shapes.role_names()]
    assert near_misses(dict.fromkeys([*theirs, *results, *OURS]), OURS) == []


def test_a_variable_that_one_of_ours_is_made_from_is_the_users_own():
    variables = {"gpu_vm_classes": [], "gpu_vm_class_classes": [{"name": "{{\n gpu_vm_classes[0] }}"}]}
    assert near_misses(variables, OURS) == []


@pytest.mark.parametrize(
    "typed",
    [
        *("esxi_gpu_host", "esxi_gpu_host_list", "esxi_gpu_limit", "gpuops_vsphere_hosts", "esxi_gpu_overides"),
        *("esxi_gpu_clustres", "gpuops_vsphere_datacentre", "gpuops_vcenter_host"),
    ],
)
def test_a_near_miss_of_what_chooses_the_target_is_an_error(typed):
    errors, warnings = judged_near_misses({typed: "x", "esxi_gpu_alow_reboot": True}, OURS, OURS)
    assert ([typed in text for text in errors], len(warnings)) == ([True], 1)


def test_a_near_miss_for_a_role_that_does_not_run_is_a_warning():
    errors, warnings = judged_near_misses({"esxi_gpu_host": "x"}, OURS, shapes.argument_spec("gpu_report"))
    assert (errors, len(warnings)) == ([], 1)


def test_an_empty_host_list_never_means_all_hosts():
    assert blank_targets({"esxi_gpu_hosts": "", "gpu_report_dest": ""}, OURS) == [
        "esxi_gpu_hosts is empty. Give a value or leave the variable out."
    ]
