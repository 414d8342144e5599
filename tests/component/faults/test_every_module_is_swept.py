from __future__ import annotations

from pathlib import Path

from ansible_collections.gpuops.vsphere.tests.support import fault_cases, kube_fault_cases

MODULES = Path(__file__).parents[3] / "plugins" / "modules"


def test_every_module_that_writes_has_a_case_in_the_fault_sweep():
    sources = {path.stem: path.read_text() for path in MODULES.glob("*.py")}
    writers = {name for name, source in sources.items() if "def main" in source and "attributes.read" not in source}
    cases = [*fault_cases.VCENTER_CASES, *kube_fault_cases.PLAIN_CLUSTER_CASES, *kube_fault_cases.SUPERVISOR_CASES]
    assert writers == {*(case.module for case in cases), *kube_fault_cases.PROGRAM_MODULES}
