"""What is known of one run of a playbook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._roles.esxi_gpu_result import reboot_needed

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """`tasks` have `task`, `server`, `changes`, `disruptions` and `vms_stopped`, in the order that they ran.

    `missing` lists the options still needed, with `options`, `task` and `reason`. `hosts` is esxi_gpu_result.
    `failure` is empty unless the run has failed.
    """

    playbook: str
    is_plan: bool
    started: str
    tasks: Sequence[Row] = ()
    missing: Sequence[Row] = ()
    hosts: Row = field(default_factory=dict)
    has_ended: bool = False
    failure: str = ""

    @property
    def changes(self) -> list[str]:
        return [line for task in self.tasks for line in task["changes"]]


def missing_reboots(hosts: Row) -> list[Row]:
    """For a run without esxi_gpu_allow_reboot. Under --check, the playbook site plans the batches anyway."""
    names = [*hosts.get("rebooted", ()), *hosts.get("pending", ())]
    names += [name for batch in hosts.get("batches", ()) for name in batch["hosts"]]
    reason = reboot_needed(", ".join(dict.fromkeys(names)))
    return [{"options": ["esxi_gpu_allow_reboot"], "task": "Prepare the ESXi hosts", "reason": reason}] if names else []


def refusal(missing: Sequence[Row]) -> str:
    options = dict.fromkeys(option for item in missing for option in item["options"])
    reasons = " ".join(f"{item['task']}: {item['reason']}" for item in missing)
    return f"Set these options before the real run: {', '.join(options)}. {reasons}"


def cause_of(failed: Row) -> str:
    """From the result of a failed task, which may have had a loop."""
    items = [item for item in failed.get("results", ()) if item.get("failed")] or [failed]
    return " ".join(dict.fromkeys(str(item.get("msg") or "A task failed without a message.") for item in items))
