"""The runbook that takes hosts with running VMs from vGPU to passthrough, and back."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

VGPU, PASSTHROUGH = [False, False], [True, True]


def test_the_page_as_typed(make_lab, tmp_path):
    lab = make_lab(kubernetes=False)
    vcenter, state = lab.vcenter, lab.vcenter.state
    hosts = [state.host(f"esx0{number}.example.com") for number in (1, 2, 3, 4)]
    esx01, esx02, esx03, esx04 = hosts
    vm = state.vm("app-esx01")
    reader = Reader(RUNBOOKS / "repurpose-hosts.md", tmp_path, lab.env)

    def uses():
        return [[gpu.passthrough_active for gpu in host.gpus] for host in hosts]

    def hosts_that(kind):
        return [event.name for event in vcenter.events if event.kind == kind]

    reader.follow(until="2. Look up the GPUs")
    assert (vm.host, vm.running, vm.vgpus, uses()) == (esx01, True, ["nvidia_l4-12c"], [VGPU] * 4)

    vcenter.clear_log()
    reader.follow(until="5. Change the hosts")
    assert vcenter.writes == []
    assert vm.name in (tmp_path / "plan.md").read_text()

    reader.follow(until="7. Change a host back")
    assert uses() == [PASSTHROUGH, VGPU, PASSTHROUGH, VGPU]
    assert hosts_that("entered_maintenance") == hosts_that("left_maintenance") == [esx01.name, esx03.name]
    assert (hosts_that("went_down"), vcenter.peak_hosts_out("GPU Cluster")) == ([esx03.name], 1)
    assert vm.host in (esx02, esx04)

    reader.follow()
    assert uses() == [PASSTHROUGH, VGPU, VGPU, VGPU]
    assert {gpu.active_graphics_type for gpu in esx03.gpus} == {"sharedDirect"}
    assert [event for event in vcenter.events if event.kind == "vm_stopped"] == []
    assert [host.name for host in hosts if host.in_maintenance] == []
