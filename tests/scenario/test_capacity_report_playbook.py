"""The playbooks that report, through a real ansible-playbook."""

from __future__ import annotations

import json

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, VCenter
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook
from ansible_collections.gpuops.vsphere.tests.support.reports import ODD_NAMES, troubled_fleet

PROFILES = [{"name": "L4 24C", "vgpu_profile": "nvidia_l4-24c"}]
TYPED = {"gpu_report_dest": "./out", "gpu_report_formats": "HTML, Json", "gpu_report_profiles": PROFILES}


def play(vcenter, folder, *flags, playbook="capacity_report", env=None, succeeds=True, **variables):
    env = {**vcenter.env, "ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml", **(env or {})}
    output = run_playbook(playbook, folder, env, *flags, variables=variables, succeeds=succeeds)
    assert vcenter.open_sessions == 0
    return output


def stored(folder):
    return json.loads((folder / "out/gpu-capacity.json").read_text())


def test_vsphere_9_gets_its_profile_and_new_load_is_no_change(tmp_path):
    with VCenter(troubled_fleet(), version="9.0") as vcenter:
        output = play(vcenter, tmp_path, "--check", **TYPED)
        assert "3 changes would be made" in output
        assert (vcenter.writes, list(tmp_path.iterdir())) == ([], [])

        output = play(vcenter, tmp_path, **TYPED)
        assert "3 changes made" in output
        assert f"Report: {tmp_path.resolve()}/out/gpu-capacity.html" in output
        assert "Compute L4 24C 0 4 8 2" in output
        assert f"{ODD_NAMES['cluster']} {ODD_NAMES['profile']} 1 7 8 0" in output
        assert {row["source"] for row in stored(tmp_path)["capacity"]} == {"vcenter"}
        assert stored(tmp_path)["gpus"][0]["vms"][0]["name"] == ODD_NAMES["vm"]

        vcenter.state.host("esx1.example.com").gpus[0].load = [0]
        output = play(vcenter, tmp_path, env={"ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}, **TYPED)
        assert ("changed=0" in output, "Nothing needed changing" in output) == (True, True)
        assert [vm["host"] for vm in stored(tmp_path)["load"]["idle"]] == ["esx1.example.com"] * 2
        assert '"Compute L4 24C 0 4 8 2",' in output
        assert [request.call for request in vcenter.writes] == ["DirectPathProfileManagerCreate"]


def test_vsphere_8_says_that_it_has_no_profiles_and_is_estimated(tmp_path):
    with VCenter(troubled_fleet(), version="8.0.3") as vcenter:
        callback = {"ANSIBLE_STDOUT_CALLBACK": "minimal"}
        output = play(vcenter, tmp_path, env=callback, gpu_report_per_host="false", **TYPED)
        assert "gpu_report_profiles is ignored, and the figures are estimated" in output
        assert "Compute nvidia_l4-12c 5 9 16 5" in output
        assert vcenter.writes == []
    rows = stored(tmp_path)["capacity"]
    assert {row["source"] for row in rows} == {"estimate"}
    assert {row["host"] for row in rows} == {None, "edge.example.com"}


@pytest.mark.parametrize(
    ("playbook", "mistake", "message"),
    [
        ("capacity_report", {"gpu_report_formats": ["pdf"]}, "there is no format 'pdf'"),
        ("site", {"gpu_report_profiles": [*PROFILES, {"name": "X", "vgpu_profile": "nvidia_l4-13c"}]}, "nvidia_l4-13c"),
    ],
)
def test_a_mistake_stops_the_run_before_any_change(tmp_path, playbook, mistake, message):
    hosts = {"gpuops_vsphere_cluster": "VDI Cluster", "esxi_gpu_graphics": {"assignment_policy": "consolidation"}}
    with VCenter(DEMO_FLEET) as vcenter:
        output = play(vcenter, tmp_path, playbook=playbook, succeeds=False, **{**hosts, **TYPED, **mistake})
        assert message in output
        assert (vcenter.writes, list(tmp_path.iterdir())) == ([], [])


def test_site_shows_the_table_once_despite_its_preflight(tmp_path):
    with VCenter(DEMO_FLEET) as vcenter:
        output = play(vcenter, tmp_path, playbook="site", **TYPED)
    preflight, real = output.split("PLAY [")[-2:]
    assert "Check the scope, the formats and the folder" in preflight
    assert ("REMAINING" in preflight, "changed:" in preflight, real.count("REMAINING")) == (False, False, 1)
    assert "OWNER VMS ALLOCATED POWERED OFF /Lab/vm 1 3 GB 0 GB Idle: 3 GB on 1 GPU, allocated to desktop-1." in real
    assert "L4 24C" in {row["profile"] for row in stored(tmp_path)["capacity"]}
