"""The least that an Ansible module on pyVmomi can do: log in, read `paths` of every host in one call, log out."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from pyVim import connect
from pyVmomi import vim, vmodl


def count_hosts(content: Any, paths: list[str]) -> int:
    types: Any = vmodl.query.PropertyCollector
    view = content.viewManager.CreateContainerView(content.rootFolder, [vim.HostSystem], True)
    members = types.TraversalSpec(type=vim.view.ContainerView, path="view")
    spec = types.FilterSpec(
        objectSet=[types.ObjectSpec(obj=view, skip=True, selectSet=[members])],
        propSet=[types.PropertySpec(type=vim.HostSystem, pathSet=paths)],
    )
    return len(content.propertyCollector.RetrieveProperties([spec]))


def main() -> None:
    module = AnsibleModule({"paths": {"type": "list", "elements": "str"}, "hosts": {"type": "int", "default": 0}})
    host, port, user, password = (os.environ[f"VMWARE_{name}"] for name in ("HOST", "PORT", "USER", "PASSWORD"))
    sdk: Any = connect
    instance = sdk.SmartConnect(host=host, port=int(port), user=user, pwd=password)
    found = count_hosts(instance.RetrieveContent(), module.params["paths"]) if module.params["paths"] else 0
    sdk.Disconnect(instance)
    if found != module.params["hosts"]:
        module.fail_json(msg=f"Read {found} hosts.")
    module.exit_json()


if __name__ == "__main__":
    main()
