"""The option on_no_match of the modules that configure hosts' devices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ._domain.errors import Ambiguous, NotFound
from ._domain.host import Host, names_in
from ._domain.inventory import Scope
from ._runner import Task
from ._vsphere.host import read_hosts
from ._vsphere.vcenter import VCenter

ON_NO_MATCH = {"type": "str", "choices": ["fail", "skip"], "default": "fail"}


def require_match(
    task: Task, vcenter: VCenter, scope: Scope, hosts: Sequence[Host], require: Callable[[Sequence[Host], str], None]
) -> None:
    """`require` takes hosts and what to call them, and raises NotFound if none has the device."""
    try:
        require(hosts, names_in(scope, hosts))
    except NotFound as miss:
        if task.params["on_no_match"] == "fail" or not scope.hosts:
            raise
        around = replace(scope, hosts=None)
        # What an address means on hosts that the task leaves alone does not matter.
        with suppress(Ambiguous):
            require(read_hosts(vcenter.soap, vcenter.inventory.hosts(around)), str(around))
        task.warn(f"Skipped, since only other hosts match. {miss.message}")
