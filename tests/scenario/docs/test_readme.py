"""The README's playbook and its first steps on a vCenter, run as the README gives them."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT
from ansible_collections.gpuops.vsphere.tests.support.runbooks import Reader


def test_the_four_core_modules(make_lab, tmp_path):
    lab = make_lab(kubernetes=False)
    reader = Reader(ROOT / "README.md", tmp_path, lab.env)

    reader.skip_to("The four core modules")
    reader.follow(until="Run it on your vCenter")

    assert "rdma-medium" in lab.vcenter.state.vm_classes
    assert not lab.vcenter.reboots


def test_the_export_plans_no_change(make_lab, tmp_path):
    lab = make_lab(kubernetes=False)
    reader = Reader(ROOT / "README.md", tmp_path, lab.env)

    reader.skip_to("Start from what you have")
    reader.follow(until="Try a change on a copy")

    assert "VDI Cluster" in (tmp_path / "site.yml").read_text()
    assert (tmp_path / "snapshot.json").exists()
    assert lab.vcenter.writes == []
