"""What runs on the controller ends in no traceback either."""

from __future__ import annotations

from unittest import mock

import pytest
from ansible.errors import AnsibleError, AnsibleFilterError, AnsibleParserError
from ansible.parsing.dataloader import DataLoader
from ansible.utils.display import Display

from ansible_collections.gpuops.vsphere.plugins.action import site_check, vcenter_info
from ansible_collections.gpuops.vsphere.plugins.filter.role_logic import role_logic
from ansible_collections.gpuops.vsphere.plugins.inventory import gpu_hosts


@pytest.fixture(params=[0, 3])
def shows_traceback(request, monkeypatch):
    monkeypatch.setattr(Display(), "verbosity", request.param)
    return request.param == 3


def broken(action, error):
    """An action whose every look at its task raises."""
    plugin = object.__new__(action.ActionModule)
    plugin._task = mock.Mock()
    for name in ("action", "async_val"):
        setattr(type(plugin._task), name, mock.PropertyMock(side_effect=error))
    return plugin


@pytest.mark.parametrize("action", [vcenter_info, site_check])
def test_an_action_fails_as_a_module_does(action, shows_traceback):
    result = broken(action, KeyError("colour")).run(task_vars={})
    assert (result["failed"], result["error_code"], "traceback" in result) == (True, "unexpected", shows_traceback)
    assert "KeyError ('colour')" in result["msg"]
    with pytest.raises(AnsibleError, match="Ansible's own"):
        broken(action, AnsibleError("Ansible's own")).run(task_vars={})


def test_the_filter_names_a_code(shows_traceback):
    with pytest.raises(AnsibleFilterError, match="error_code: unexpected") as raised:
        role_logic([7], "tables.node_table")
    assert ('File "' in str(raised.value)) == shows_traceback


def test_the_inventory_plugin_names_a_code(shows_traceback):
    plugin = gpu_hosts.InventoryModule()
    with (
        mock.patch.object(plugin, "_read_config_data", side_effect=KeyError("colour")),
        pytest.raises(AnsibleParserError, match="error_code: unexpected") as raised,
    ):
        plugin.parse(mock.Mock(), DataLoader(), "vcenter.gpu_hosts.yml")
    assert ('File "' in str(raised.value)) == shows_traceback
