"""The audit's rules for what our own jobs took down and did not bring back, as the journal shows it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._core.timestamps import format_time
from .._report.findings import ERROR, WARNING
from .._vcenter.host import UNREADABLE, Host
from .._vcenter.journal import ATTRIBUTE, Entry
from .facts import Facts, Journals, PlacedVm
from .rule import BLOCKED, Gap, Problem, Rule, always, known

WAIT = "Wait for that job. If it has died, its lease runs out and this becomes an error."
RESUME = "Run the playbook prepare_hosts again, which finishes the rollout"
NOT_OURS = (
    "Find out who is working on the host. If nobody is, run prepare_hosts with esxi_gpu_take_over: true. "
    f"Otherwise empty its attribute {ATTRIBUTE}."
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
    if _is_alive(journals, entry):
        return Problem(f"The rollout {entry.run} holds it until {format_time(entry.lease_until)}. {now}", WARNING, WAIT)
    evidence = f"The rollout {entry.run} was interrupted, and has not held it since {format_time(entry.lease_until)}."
    if journals.now and not entry.holds(journals.now):
        return Problem(f"{evidence} {now} vCenter's events do not show that this is the rollout's doing.", fix=NOT_OURS)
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
        fix = f"Run vm_gpu on it again, which starts it. To leave it off, empty its attribute {ATTRIBUTE}."
    else:
        # While its VMs are off, a rollout renews only the lease on the host.
        of_host = journals.hosts.get(entry.host or vm.host.moid)
        rollouts = [of_host] if isinstance(of_host, Entry) and of_host.purpose == "rollout" else []
        why, leases, fix = "for its host's maintenance", rollouts, None
    evidence = f"The job {entry.run} shut it down {why}, and it is still off."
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
        "Each VM that one of our jobs shut down runs again",
        "Return its host to service with prepare_hosts, or with host_maintenance and state: absent, which starts it. "
        f"To leave it off, empty its attribute {ATTRIBUTE}.",
        _stopped_vms,
        _vm_runs_again,
        always,
    ),
)
