"""The plan file. Text from a server or a user goes into a code span, where Markdown gives it no meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ...module_utils._core.text import counted
from ...module_utils._gpu.branches import branch_of, either, guests_of
from .run import Row, Run

STOPPING = "VMs and nodes that stop"
MIGRATING = "VMs and nodes that migrate"


def render(run: Run) -> str:
    sections = {
        "Outages": _outages(run),
        "Batches": _batches(run),
        "Changes": _changes(run),
        "Missing options": _missing_options(run),
    }
    blocks = [f"# {'Plan for' if run.is_plan else 'Run of'} gpuops.vsphere.{run.playbook}", *_status(run)]
    nothing = "None." if run.has_ended and not run.failure else "None known."
    for title, content in sections.items():
        blocks += [f"## {title}", *(list(content) or [nothing])]
    return "\n\n".join(blocks) + "\n"


def code(text: object) -> str:
    """On one line, with the characters that cannot be seen spelt out."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in " ".join(str(text).split()))
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    space = " " if "`" in shown else ""
    return f"{fence}{space}{shown}{space}{fence}" if shown else ""


def _status(run: Run) -> Iterator[str]:
    yield f"Made in check mode at {run.started}. Nothing was changed." if run.is_plan else f"Started at {run.started}."
    if not run.has_ended:
        yield (
            "**This file is incomplete.** The playbook is still running, or it was killed. The file does not list the "
            "changes of the task that was in progress, or the outages and batches of the hosts."
        )
    elif run.failure:
        yield "**This plan is incomplete, because a check failed:**" if run.is_plan else "**The run failed:**"
        yield code(run.failure)
    elif run.missing:
        yield "**Some changes need options that are not set.** The last section lists the options."
    elif not run.is_plan:
        yield "The run succeeded."


def _outages(run: Run) -> Iterator[str]:
    stopped = [*run.hosts.get("outages", ()), *(vm for task in run.tasks for vm in task["vms_stopped"])]
    if stopped:
        yield f"### {STOPPING}"
        rows = [[*_vm_cells(vm), "yes" if vm.get("drained") else "no"] for vm in stopped]
        yield _table(["VM", "Host", "Kubernetes cluster", "Drained first"], rows)
    if losing := [[code(pod), code(vm["node"])] for vm in stopped for pod in vm.get("pods_losing_data", ())]:
        yield "### Pods whose emptyDir volumes a drain deletes"
        yield _table(["Pod", "Node"], losing)
    for title, key in (("VMs that are still off", "vms_off"), (MIGRATING, "migrations")):
        if vms := run.hosts.get(key):
            yield f"### {title}"
            yield _table(["VM", "Host", "Kubernetes cluster"], map(_vm_cells, vms))
    if unseen := run.hosts.get("unseen_guests"):
        yield "### vGPU VMs whose guest driver is not known"
        yield (
            "The host driver moves to another release branch. A vGPU works only if the VM's guest driver is "
            "compatible with the new branch."
        )
        rows = [
            [code(vm["name"]), code(vm["host"]), either(guests_of(branch_of(vm["host_driver"]) or 0))] for vm in unseen
        ]
        yield _table(["VM", "Host", "Compatible guest branches"], rows)
    if disrupting := [task for task in run.tasks if task["disruptions"]]:
        yield "### Changes that stop VMs, nodes or pods"
        yield _bullets(line for task in disrupting for line in task["disruptions"])


def _vm_cells(vm: Row) -> list[str]:
    return [code(vm.get(key) or "") for key in ("name", "host", "kubernetes_cluster")]


def _batches(run: Run) -> Iterator[str]:
    for number, batch in enumerate(run.hosts.get("batches", ()), 1):
        yield f"### Batch {number}: {', '.join(map(code, batch['hosts']))}"
        yield _bullets(batch["lines"])
    if skipped := run.hosts.get("hosts_skipped"):
        yield f"### {counted(len(skipped), 'host')} skipped"
        yield _table(["Host", "Reason"], ([code(row["name"]), code(row["reason"])] for row in skipped))


def _changes(run: Run) -> Iterator[str]:
    for (name, server), tasks in groupby(run.tasks, lambda task: (task["task"], task["server"])):
        yield f"### {code(name)}" + (f" at {code(server)}" if server else "")
        yield _bullets(line for task in tasks for line in task["changes"])


def _missing_options(run: Run) -> Iterator[str]:
    if run.missing:
        rows = [[", ".join(map(code, row["options"])), code(row["task"]), code(row["reason"])] for row in run.missing]
        yield _table(["Option", "Task", "Reason"], rows)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {code(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A bar ends a cell even inside a code span."""
    lines = [header, ["---"] * len(header), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
