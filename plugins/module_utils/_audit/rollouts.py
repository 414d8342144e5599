"""The audit's rules for hosts and VMs that this collection took down and did not bring back, from the journal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._core.timestamps import format_time
from .._report.findings import ERROR, WARNING
from .._vcenter.host import UNREADABLE, Host
from .._vcenter.journal import ATTRIBUTE, Entry
from .facts import Facts, Journals, PlacedVm
from .rule import BLOCKED, Gap, Problem, Rule, always, known

WAIT = "Wait for the job to finish. If the job has died, its lease will expire and this finding will become an error."
RESUME = "Run the playbook prepare_hosts again, which finishes the rollout"
KEEP_OFF = f"To keep the VM off, clear its custom attribute {ATTRIBUTE}."
NOT_OURS = (
    "Find out who is working on the host. If nobody is, run prepare_hosts with esxi_gpu_take_over: true. "
    f"Otherwise clear the host's custom attribute {ATTRIBUTE}."
)


class JournalledHost(NamedTuple):
    journals: Journals
    host: Host


class JournalledVm(NamedTuple):
    journals: Journals
    vm: PlacedVm


def _hosts(facts: Facts) -> Iterator[tuple[str, JournalledHost]]:
    """A host that lost its GPUs in a reboot counts too."""
    vsphere = known(facts.vsphere)
    journals = known(vsphere.journals)
    for host in (load.host for load in vsphere.loads):
        if host.gpus or not host.reachable or host.moid in journals.hosts:
            yield f"host {host.name}", JournalledHost(journals, host)


def _is_alive(journals: Journals, entry: Entry) -> bool:
    return journals.now is not None and entry.lease_until > journals.now


def _is_out_of_service(host: Host) -> bool:
    return host.in_maintenance or not host.reachable


def _rollout_finished(subject: JournalledHost) -> Problem | None:
    journals, host = subject
    entry = known(journals.hosts.get(host.moid))
    if entry is None or entry.purpose != "rollout":
        return None
    state = "in maintenance mode" if host.in_maintenance else "in service"
    now = f"The host is {state if host.reachable else host.state.replace('_', ' ')}."
    until = format_time(entry.lease_until)
    if _is_alive(journals, entry):
        return Problem(f"The rollout {entry.run} has a lease on the host until {until}. {now}", WARNING, WAIT)
    evidence = f"The rollout {entry.run} was interrupted, and its lease on the host expired at {until}."
    if journals.now and not entry.holds(journals.now):
        return Problem(f"{evidence} {now} vCenter's events do not show that the rollout caused this.", fix=NOT_OURS)
    return Problem(f"{evidence} {now}", fix=None if host.reachable else f"Bring the host back first. {RESUME}.")


def _stopped_vms(facts: Facts) -> Iterator[tuple[str, JournalledVm | Gap | None]]:
    vsphere = known(facts.vsphere)
    journals = known(vsphere.journals)
    for host in (load.host for load in vsphere.loads if load.host.state == UNREADABLE):
        yield f"the VMs of {host.name}", Gap(BLOCKED, f"{host.why_away}.")
    stopped = [vm for vm in known(vsphere.vms) if vm.stopped_by]
    yield from ((f"VM {vm.name} on {vm.host.name}", JournalledVm(journals, vm)) for vm in stopped)
    if not stopped:
        yield "the VMs", None


def _vm_runs_again(subject: JournalledVm | None) -> Problem | None:
    if subject is None or (entry := known(subject.vm.stopped_by)) is None:
        return None
    journals, vm = subject
    if entry.purpose == "reconfiguration":
        why, leases = "to change its GPUs", [entry]
        fix = f"Run vm_gpu on the VM again, which starts it. {KEEP_OFF}"
    else:
        # While its VMs are off, a rollout renews only the lease on the host.
        of_host = journals.hosts.get(entry.host or vm.host.moid)
        rollouts = [of_host] if isinstance(of_host, Entry) and of_host.purpose == "rollout" else []
        why, leases, fix = "for its host's maintenance", rollouts, None
    evidence = f"The job {entry.run} shut the VM down {why}, and the VM is still off."
    if any(_is_alive(journals, lease) for lease in leases):
        return Problem(evidence, WARNING, WAIT)
    return Problem(evidence, fix=fix)


def _host_is_missed(facts: Facts, subject: JournalledHost) -> bool:
    return _is_out_of_service(subject.host)


RULES = (
    Rule(
        "rollout.hosts",
        ERROR,
        "No rollout was left unfinished on a host",
        f"{RESUME}.",
        _hosts,
        _rollout_finished,
        _host_is_missed,
    ),
    Rule(
        "rollout.vms",
        ERROR,
        "Each VM that this collection shut down is running again",
        "Return the VM's host to service with prepare_hosts, or with host_maintenance and state: absent. "
        f"Both start the VM. {KEEP_OFF}",
        _stopped_vms,
        _vm_runs_again,
        always,
    ),
)
