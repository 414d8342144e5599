"""Capacity as a plain pyVmomi script asks for it: one query for each DirectPath Profile and host."""

from __future__ import annotations

import os
from typing import Any

from pyVim import connect
from pyVmomi import vim


def main() -> None:
    host, port, user, password = (os.environ[f"VMWARE_{name}"] for name in ("HOST", "PORT", "USER", "PASSWORD"))
    sdk: Any = connect
    instance = sdk.SmartConnect(host=host, port=int(port), user=user, pwd=password)
    content = instance.RetrieveContent()
    manager = content.directPathProfileManager
    types: Any = vim.DirectPathProfileManager
    profiles = manager.ListDirectPathProfiles(types.FilterSpec())
    for member in content.viewManager.CreateContainerView(content.rootFolder, [vim.HostSystem], True).view:
        for profile in profiles:
            query = types.CapacityQueryById(id=profile.id)
            for answer in manager.QueryDirectPathProfileCapacity(types.TargetHost(host=member), [query]):
                print(member, profile.name, answer.consumed, answer.remaining, answer.max)
    sdk.Disconnect(instance)


if __name__ == "__main__":
    main()
