from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.gpu_report import calls
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.handover import handed_over
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options

INPUTS = {
    **dict.fromkeys(("datacenter", "cluster", "dest", "formats", "name", "vgpu_profiles", "profiles")),
    "per_host": "false",
    "driver_packages": "No",
}


def test_text_is_read_as_a_boolean_and_the_folder_starts_where_ansible_was_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = handed_over(calls({**INPUTS, "dest": " ./reports/ "})["report"], module_options("gpu_capacity_report"))
    assert report == {"dest": str(tmp_path.resolve() / "reports"), "per_host": False, "driver_packages": False}


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            {"vgpu_profile": "nvidia_l4-12c"},
            {"vgpu_profile": "NVIDIA_L4-12C "},
            "'A' and 'B' have the same vgpu_profile",
        ),
        ({"directpath_device": "15b3:101d"}, {"directpath_device": {"device": "0x15B3:0x101D"}}, "same directpath"),
        ({"dvx": "class"}, {"dvx": {"device_class": "class"}}, "same dvx"),
        ({}, {"name": "a"}, "'A' and 'a' have the same name"),
        ({}, {"vgpu": "nvidia_l4-12c"}, r"gpu_report_profiles\[1\] has no key 'vgpu'"),
        ({}, {"vgpu_profile": "x", "dvx": "y"}, r"gpu_report_profiles\[1\]: A profile stands for one device"),
    ],
)
def test_profiles_that_cannot_hold_together_are_refused(first, second, message):
    with pytest.raises(InvalidInput, match=message):
        calls({**INPUTS, "profiles": [{"name": "A", **first}, {"name": "B", **second}]})


def test_labels_tell_devices_apart_and_an_absent_profile_claims_none():
    profiles = [
        {"name": "Old", "directpath_device": "15b3:101d", "state": "absent"},
        {"name": "Any", "directpath_device": "15b3:101d"},
        {"name": "RDMA", "directpath_device": {"device": "15b3:101d", "label": "rdma"}},
    ]
    assert calls({**INPUTS, "cluster": "C", "profiles": profiles})["profiles"] == [
        {"cluster": "C", **profile} for profile in profiles
    ]
