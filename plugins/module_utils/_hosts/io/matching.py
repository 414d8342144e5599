"""The options on_unreachable, on_no_match and check_privileges of the modules that configure hosts' devices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._core.errors import Ambiguous, NotFound, PermissionDenied
from ..._core.io.runner import Task
from ..._vcenter.host import Host, names_in, split_reachable
from ..._vcenter.inventory import Scope
from ..._vcenter.io.host import read_hosts, survey_hosts
from ..._vcenter.io.privileges import missing_privileges
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter

ON_NO_MATCH = {"type": "str", "choices": ["fail", "skip"], "default": "fail"}


def read_reachable(task: Task, vcenter: VCenter, scope: Scope) -> tuple[list[Host], list[dict[str, Any]]]:
    """The hosts to work on, and the rows of `hosts_skipped`. A host that cannot be read counts as unreachable."""
    on_unreachable, refs = task.params["on_unreachable"], vcenter.inventory.hosts(scope)
    hosts = survey_hosts(vcenter.soap, refs) if on_unreachable == "skip" else read_hosts(vcenter.soap, refs)
    return split_reachable(hosts, on_unreachable)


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
        task.warn(f"{miss.message} These hosts are skipped, because only hosts outside this task match.")


def require_host_privilege(soap: Soap, hosts: Sequence[Host], privilege: str) -> None:
    if missing := missing_privileges(soap, vim.HostSystem, {host.moid: host.name for host in hosts}, [privilege]):
        raise PermissionDenied(f"The user lacks {'; '.join(missing)}. Nothing was changed.")
