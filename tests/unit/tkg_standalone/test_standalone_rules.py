from __future__ import annotations

import os

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io.yaml import dump_quoted
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.change import plan_creation
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.cluster import (
    ConfigFile,
    wanted_standalone,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.instance_types import (
    gpu_count,
    instance_type,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.io.tanzu_files import read_config_file
from ansible_collections.gpuops.vsphere.tests.support.modules import fails
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS, AZURE, VSPHERE, with_workers


@pytest.mark.parametrize(
    ("platform", "typed", "name", "gpus"),
    [
        ("aws", " G4DN.xlarge ", "g4dn.xlarge", 1),
        ("aws", "g4dn.12xlarge", "g4dn.12xlarge", 4),
        ("aws", "g4dn.16xlarge", "g4dn.16xlarge", 1),
        ("aws", "g6e.48xlarge", "g6e.48xlarge", 8),
        ("aws", "g4ad.xlarge", "g4ad.xlarge", 0),
        ("aws", "inf2.xlarge", "inf2.xlarge", 0),
        ("aws", "p6-b200.48xlarge", "p6-b200.48xlarge", None),
        ("azure", "standard_nc64as_t4_v3", "Standard_NC64as_T4_v3", 4),
        ("azure", "STANDARD_D2S_V3", "Standard_D2s_v3", 0),
        ("azure", "Standard_NV8as_v4", "Standard_NV8as_v4", 0),
        ("azure", "Standard_ND96isr_MI300X_v5", "Standard_ND96isr_MI300X_v5", 0),
        ("azure", "Standard_NV36ads_A10_v5", "Standard_NV36ads_A10_v5", None),
    ],
)
def test_gpus_of_an_instance_type(platform, typed, name, gpus):
    assert (instance_type(typed, platform, "type"), gpu_count(platform, name)) == (name, gpus)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (with_workers(AWS, instance_type="m5.large"), "m5.large has no NVIDIA GPU"),
        (with_workers(AWS, instance_type="g5g.xlarge"), "Arm"),
        (with_workers(AWS, instance_type="Standard_NC6s_v3"), "not an instance type on aws"),
        (with_workers(AZURE, instance_type="Standard_NV8as_v4"), "no NVIDIA GPU"),
        (with_workers(AWS, replicas=0), "at least 1"),
        (with_workers(AWS, gpus_per_node=4), "these workers have 1"),
        (with_workers(AWS, pci_devices="10de:1eb8"), "does not apply on aws"),
        (with_workers(VSPHERE, instance_type="large"), "does not apply on vsphere"),
        (with_workers(VSPHERE, pci_devices=["15b3:101d"]), "no NVIDIA GPU"),
        (with_workers(VSPHERE, pci_devices=["0000:3b:00.0"]), "vendor:device"),
        (with_workers(VSPHERE, pci_devices=[]), "vendor:device"),
        ({**VSPHERE, "config": {"WORKER_SIZE": "large"}}, "overridden by the variable WORKER_SIZE"),
        ({**AWS, "os_name": "amazon"}, "needs Ubuntu"),
        ({**VSPHERE, "config": {"OS_NAME": "photon"}}, "needs Ubuntu"),
        ({**AWS, "os_arch": "arm64"}, "amd64"),
        ({**AWS, "os_version": 20.04}, "Put it in quotes"),
        ({**AWS, "version": 1.3}, "Put it in quotes"),
        ({**AZURE, "config": {"OS_VERSION": 22.1}}, "Put it in quotes"),
        ({**AWS, "config": {"NODE_MACHINE_TYPE": "g5.xlarge"}}, "Give only one"),
        ({**AWS, "config": {"INFRASTRUCTURE_PROVIDER": "azure"}}, "platform is aws"),
        ({**AWS, "config": {"ENABLE_AUTOSCALER": True}}, "initial_replicas"),
        ({**AWS, "config": {"avi_password": "hunter2"}}, "Give it in config_file"),
        ({**AWS, "control_plane": {"replicas": 2}}, "1, 3 or 5"),
        ({**AWS, "name": "--help"}, "not a valid name"),
        ({**AWS, "config_file": "/no/such/file"}, "Cannot read config_file"),
    ],
)
def test_bad_input_is_refused_without_the_cli(options, words, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    assert words in fails("tkg_standalone_cluster", "invalid_input", **options)["msg"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": "gpu", "platform": "aws"}, "needs workers.instance_type"),
        ({"name": "gpu", "platform": "vsphere"}, "needs workers.pci_devices"),
        ({**AWS, "plan": "prod"}, "at least 3 workers"),
    ],
)
def test_what_a_new_cluster_needs(options, words):
    with pytest.raises(InvalidInput, match=words):
        plan_creation(wanted_standalone(options, ConfigFile()))


def test_the_aws_example_gives_these_variables():
    assert wanted_standalone(AWS, ConfigFile()).variables == {
        **AWS["config"],
        **dict.fromkeys(("NODE_MACHINE_TYPE", "NODE_MACHINE_TYPE_1", "NODE_MACHINE_TYPE_2"), "g4dn.xlarge"),
        "CLUSTER_NAME": "gpu",
        "NAMESPACE": "default",
        "CLUSTER_PLAN": "dev",
        "INFRASTRUCTURE_PROVIDER": "aws",
        "CONTROL_PLANE_MACHINE_TYPE": "t3.large",
        "WORKER_MACHINE_COUNT": "1",
        "OS_NAME": "ubuntu",
        "OS_VERSION": "20.04",
        "OS_ARCH": "amd64",
    }


def test_an_option_beats_the_sizes_and_counts_of_a_file():
    file = ConfigFile({"SIZE": "m5.large", "WORKER_MACHINE_COUNT_0": "7"})
    variables = wanted_standalone({**AWS, "control_plane": None}, file).variables
    assert (variables["NODE_MACHINE_TYPE"], variables["CONTROL_PLANE_MACHINE_TYPE"]) == ("g4dn.xlarge", "m5.large")
    assert not {"SIZE", "WORKER_MACHINE_COUNT_0"} & set(variables)


@pytest.mark.parametrize(
    ("devices", "listed", "mmio", "lifted"),
    [
        ("0x10DE:0x1EB8", "0x10DE:0x1EB8", 32, None),
        ("10de:1eb8, 15B3:101D", "0x10DE:0x1EB8,0x15B3:0x101D", 32, "true"),
        (["10de:20b5", "10de:20b5"], "0x10DE:0x20B5,0x10DE:0x20B5", 512, "true"),
        ("10de:27b8", "0x10DE:0x27B8", 64, "true"),
    ],
)
def test_passthrough_defaults_keep_the_users_keys(devices, listed, mmio, lifted):
    file = ConfigFile({"VSPHERE_WORKER_CUSTOM_VMX_KEYS": "pciPassthru.allowP2P=false"})
    variables = wanted_standalone(with_workers(VSPHERE, pci_devices=devices), file).variables
    keys = [pair.removeprefix("pciPassthru.") for pair in variables["VSPHERE_WORKER_CUSTOM_VMX_KEYS"].split(",")]
    assert keys == ["allowP2P=false", "RelaxACSforP2P=true", "use64bitMMIO=true", f"64bitMMIOSizeGB={mmio}"]
    assert variables["VSPHERE_WORKER_PCI_DEVICES"] == listed
    assert variables.get("VSPHERE_IGNORE_PCI_DEVICES_ALLOW_LIST") == lifted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_keeps_every_value_as_typed(tmp_path, encoding):
    path = tmp_path / "cluster.yaml"
    path.write_text(
        "---\r\nOS_VERSION: 22.10\r\nAWS_VPC_ID:\r\nID: 0123\r\nMHC: no\r\nAVI_LABELS: {a: b}\r\nTAG: 2026-13-45\r\n",
        encoding,
    )
    written = yaml.safe_load(dump_quoted(read_config_file(str(path)).variables))
    assert written == {"OS_VERSION": "22.10", "ID": "0123", "MHC": "no", "AVI_LABELS": {"a": "b"}, "TAG": "2026-13-45"}


@pytest.mark.parametrize("text", ["VSPHERE_PASSWORD: 'MARKER\nA: b: c", "- MARKER", "", "kind: MARKER"])
def test_a_broken_file_is_not_quoted(tmp_path, text):
    path = tmp_path / "cluster.yaml"
    path.write_text(text)
    with pytest.raises(InvalidInput, match="config_file") as error:
        read_config_file(str(path))
    assert "MARKER" not in error.value.message.replace(str(path), "")


@pytest.mark.parametrize(
    ("version", "prefix"), [("1.27", "v1.27."), ("v1.27.5", "v1.27.5---"), ("v1.27.5+vmware.1", "v1.27.5---vmware.1")]
)
def test_a_version_selects_only_its_own_releases(version, prefix):
    assert wanted_standalone({**AWS, "version": version}, ConfigFile()).release_prefix == prefix
