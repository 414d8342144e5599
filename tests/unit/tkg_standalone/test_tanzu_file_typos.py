"""A tanzu cluster file as people type and paste it."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.cluster import wanted_standalone
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.io.tanzu_files import read_config_file
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS


def test_a_boolean_reaches_the_cli_in_lower_case(tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text("ENABLE_MHC: True\nVSPHERE_INSECURE: FALSE\nVSPHERE_FOLDER: 'True'\n")
    expected = {"ENABLE_MHC": "true", "VSPHERE_INSECURE": "false", "VSPHERE_FOLDER": "True"}
    assert read_config_file(str(path)).variables == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A: b\nC:\xa0d\nE: f\n", "Line 2 has a no-break space"),
        ("kind: Cluster\nmetadata:\n\tname: gpu\n", "Line 3 has a tab"),
        ("kind: Cluster\nmetadata: {}\n", "holds a Cluster with no name"),
    ],
)
def test_a_typo_that_is_hard_to_see_is_named(tmp_path, text, words):
    path = tmp_path / "cluster.yaml"
    path.write_text(text, "utf-8")
    with pytest.raises(InvalidInput, match=words):
        wanted_standalone(AWS, read_config_file(str(path)))
