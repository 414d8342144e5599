"""What is beyond the stated limits is refused before it is read whole, and before any write."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core import limits
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, succeeds

TWELVE_HOSTS = {
    "clusters": [{"name": CLUSTER, "hosts": [{"name": "esx{n}", "count": 12, "devices": ["L4"], "vms": ["{host}-vm"]}]}]
}


def test_too_many_hosts_stop_the_paging(start_vcenter, monkeypatch):
    vcenter = start_vcenter(TWELVE_HOSTS, max_page_size=2)
    monkeypatch.setattr(limits, "MOST_HOSTS", 12)
    assert len(succeeds("gpu_info")["hosts"]) == 12
    monkeypatch.setattr(limits, "MOST_HOSTS", 3)
    message = refuses(vcenter, "gpu_graphics", "unsupported", cluster=CLUSTER, graphics_type="shared_direct")
    assert "more than 3 hosts" in message
    vcenter.clear_log()
    fails("gpu_info", "unsupported")
    assert len(vcenter.calls("*RetrievePropertiesEx")) <= 5


def test_too_many_vms_are_not_asked_for(start_vcenter, monkeypatch):
    start_vcenter(TWELVE_HOSTS)
    monkeypatch.setattr(limits, "MOST_VMS", 11)
    assert "more than 11 VMs" in fails("host_evacuation_info", "unsupported")["msg"]
    assert succeeds("host_evacuation_info", esxi_hostname="esx1")["hosts"][0]["name"] == "esx1"


@pytest.mark.parametrize("endless", [False, True])
@pytest.mark.parametrize(
    ("module", "option", "others"),
    [
        ("gpu_info", "ca_path", {}),
        ("gpu_node_info", "kubeconfig", {}),
        ("gpu_node_info", "ca_cert", {"host": "127.0.0.1:1", "api_key": "lab-token"}),
        ("tkg_standalone_cluster", "config_file", {"name": "gpu", "platform": "aws"}),
    ],
)
def test_a_file_that_is_too_large(demo, tmp_path, module, option, others, endless):
    path = tmp_path / "large"
    with path.open("wb") as file:
        file.truncate(limits.CONFIGURATION_FILE_BYTES + 1)
    named = "/dev/zero" if endless else str(path)
    assert f"{named} is larger than 8 MiB" in fails(module, "invalid_input", **{option: named}, **others)["msg"]
    assert demo.requests == []
