"""The steps that install the driver in one maintenance window. Each first checks that the hosts are still ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ..._core.errors import GpuopsError, OutcomeUnknown, PermissionDenied, PreconditionFailed, TaskFailed, TimedOut
from ..._core.io.waiting import Interval
from ..._core.plan import Step
from ..._core.text import listing
from ..._vcenter.inventory import Entity, HostRef
from ..._vcenter.io.host import read_hosts
from ..._vcenter.io.journal import RENEWALS_IN_A_LEASE, Lease
from ..._vcenter.io.privileges import missing_privileges
from ..._vcenter.io.rest_tasks import Waiter
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.journal import LEASE, Reboot, Run
from .. import driver, maintenance, reboot
from ..driver import Installed, Request
from ..driver_change import describe_install
from ..driver_image import Image
from ..driver_rollout import Window, Windows, in_service, own_run, require_within_limit
from ..maintenance import HostStatus
from ..outlook import Outlook
from .driver import read_installed
from .driver_daemon import SERVICE_PRIVILEGE, Daemon, running_daemons
from .driver_vib import PATCH_PRIVILEGE, finish_install, start_install
from .evacuation import check_batches
from .maintenance import enter_maintenance, leave_maintenance, read_peers, read_status, release_lease
from .reboot import DEVICE_TIMEOUT_SECONDS, begin_reboot
from .vlcm import REMEDIATION_PRIVILEGES, apply_image, read_image


@dataclass(frozen=True)
class Job:
    """`vetted_images` are the images as they were checked for other changes; an apply takes whatever is newest."""

    vcenter: VCenter
    request: Request
    run: Run
    waiter: Waiter
    max_unavailable: int
    vsan_mode: str | None
    accept_eula: bool
    vetted_images: Mapping[Entity, Image]


def lease_keeper(vcenter: VCenter, refs: Sequence[HostRef], run: Run) -> Callable[[], None]:
    """Renews every lease that this run has in the scope, whichever host is being waited for."""
    renewal = Interval(LEASE.total_seconds() / RENEWALS_IN_A_LEASE)

    def keep() -> None:
        for host in read_status(vcenter, refs) if renewal.is_due() else ():
            if host.entry and host.entry.run in (run.id, own_run(run).id):
                Lease(vcenter.journal, host.ref, host.entry).take(host.entry)

    return keep


def require_ready(job: Job, windows: Windows) -> list[str]:
    """Checks every host before the first one goes down, and returns warnings for the user."""
    require_install_privileges(job, [item for window in windows.in_order for item in window.hosts])
    going = in_service(windows, job.request)
    if not going:
        return []
    require_within_limit(windows, going, read_peers(job.vcenter, going), job.max_unavailable, job.run)
    # A host that an interrupted run left in maintenance is back before the others go, and can take their VMs.
    ours = [item.status for window in windows.in_order if window.own for item in window.hosts]
    return _require_evacuation(job, [*(host for host in ours if host.in_maintenance), *going])


def require_install_privileges(job: Job, candidates: Sequence[Installed]) -> None:
    soap = job.vcenter.soap
    hosts = [item.ref for item in candidates if not driver.is_installed(item, job.request)]
    if job.request.components:
        clusters = {host.cluster.moid: host.cluster.name for host in hosts if host.cluster}
        missing = missing_privileges(soap, vim.ClusterComputeResource, clusters, REMEDIATION_PRIVILEGES)
    else:
        missing = missing_privileges(soap, vim.HostSystem, {host.moid: host.name for host in hosts}, [PATCH_PRIVILEGE])
    with_service = {daemon.host.moid: daemon.host.name for daemon in running_daemons(soap, hosts)}
    missing += missing_privileges(soap, vim.HostSystem, with_service, [SERVICE_PRIVILEGE])
    if missing:
        raise PermissionDenied(f"Cannot install the driver: the user lacks {'; '.join(missing)}.")


def _require_evacuation(job: Job, hosts: Sequence[HostStatus]) -> list[str]:
    version = job.request.releases.driver
    outlook = Outlook({host.moid: version for host in hosts} if version else {})
    try:
        batches = [[host] for host in hosts]
        return check_batches(job.vcenter, batches, "fail", vsan_mode=job.vsan_mode, outlook=outlook).notes
    except PreconditionFailed as error:
        error.message += (
            " gpu_driver never shuts down a VM. To use pinned_vms, run the role esxi_gpu, or run host_maintenance "
            "before this task."
        )
        raise


@dataclass(frozen=True)
class Remediation:
    job: Job
    window: Window
    records: dict[str, Reboot] = field(default_factory=dict)
    install_tasks: dict[str, str] = field(default_factory=dict)
    stopped_daemons: list[Daemon] = field(default_factory=list)

    def steps(self) -> list[Step]:
        request, first = self.job.request, self.window.hosts[0]
        pending = [item for item in self.window.hosts if driver.is_pending(item, request)]
        steps = []
        if pending and self.window.own:
            steps.append(Step(maintenance.changes(first.status, "present", self._run), self._take_down))
        elif self.window.own:
            steps.append(Step([], self._take_over))
        if pending:
            steps += [Step([], self._write_records), *self._install_steps(pending)]
        steps.append(Step([], partial(self._confirm, bool(pending))))
        if self.window.own:
            leaving = [f"{first.ref.name}: exit maintenance mode"]
            lines = leaving if pending else maintenance.changes(first.status, "absent", self._run)
            steps.append(Step(lines, self._bring_back))
        return [Step(step.changes, partial(self._guarded, step.apply)) for step in steps]

    @property
    def _run(self) -> Run:
        return own_run(self.job.run) if self.window.own else self.job.run

    @property
    def _refs(self) -> list[HostRef]:
        return [item.ref for item in self.window.hosts]

    def _install_steps(self, pending: Sequence[Installed]) -> list[Step]:
        request = self.job.request
        lacking = [item.ref for item in pending if not driver.is_installed(item, request)]
        installs = {item.ref: line for item in pending if (line := describe_install(item, request))}
        reboots = {item.ref: f"{item.ref.name}: reboot" for item in pending}
        stop = Step([], partial(self._stop_daemons, lacking))
        if request.components:
            return [stop, Step([*installs.values(), *reboots.values()], partial(self._apply_image, lacking))]
        # The installation starts on every host before the first is waited for.
        return [
            stop,
            *(Step([], partial(self._start_install, ref)) for ref in lacking),
            *(Step([line], partial(self._finish_install, ref)) for ref, line in installs.items()),
            *(Step([line], partial(self._reboot, ref)) for ref, line in reboots.items()),
        ]

    def _take_down(self) -> None:
        job = self.job
        self._require_vetted_images()
        (host,) = read_status(job.vcenter, self._refs)
        run = replace(self._run, now=job.vcenter.soap.now())
        if host.entry and host.entry.run != job.run.id:
            maintenance.refuse_live_jobs([host], run)
        # This raises if someone else has taken the host out since the plan was made.
        maintenance.changes(host, "present", run)
        maintenance.check_budget([host], read_peers(job.vcenter, [host]), job.max_unavailable, run)
        if not host.why_out:
            _require_evacuation(job, [host])
        budget = maintenance.Budget([host], job.max_unavailable)
        enter_maintenance(job.vcenter, host, run, job.vsan_mode, job.waiter.timeout, budget=budget)

    def _take_over(self) -> None:
        host = self.window.hosts[0].status
        if host.entry:
            Lease(self.job.vcenter.journal, host.ref, host.entry).take(replace(host.entry, run=self._run.id))

    def _write_records(self) -> None:
        vcenter = self.job.vcenter
        now = vcenter.soap.now()
        hosts = zip(self.window.hosts, self._held(self._refs), read_hosts(vcenter.soap, self._refs))
        for planned, status, host in hosts:
            if not status.in_maintenance:
                raise PreconditionFailed(
                    f"Someone took {status.name} out of maintenance mode, so the driver is not installed there. Run "
                    "this again."
                )
            # The record of a killed run stays, or a reboot that it has caused since would not count.
            record = driver.reboot_ahead(planned.status) or reboot.record(status, host, now)
            self.records[status.moid] = replace(record, driver_loaded=True)
            self._store_record(status)

    def _store_record(self, host: HostStatus) -> None:
        if host.entry:
            Lease(self.job.vcenter.journal, host.ref, host.entry).take(
                replace(host.entry, reboot=self.records[host.moid])
            )

    def _stop_daemons(self, refs: Sequence[HostRef]) -> None:
        for daemon in running_daemons(self.job.vcenter.soap, refs):
            daemon.stop()
            self.stopped_daemons.append(daemon)

    def _apply_image(self, lacking: Sequence[HostRef]) -> None:
        job = self.job
        self._require_vetted_images()
        for cluster in dict.fromkeys(ref.cluster for ref in lacking if ref.cluster):
            members = [ref for ref in lacking if ref.cluster == cluster]
            # Unless the cluster's policy says otherwise, vLCM takes them in turn.
            waiter = Waiter(job.waiter.timeout * len(members), job.waiter.each_poll)
            apply_image(job.vcenter.rest, cluster, members, job.accept_eula, waiter)
        for ref in self._refs:
            self._reboot(ref)

    def _start_install(self, ref: HostRef) -> None:
        self.install_tasks[ref.moid] = start_install(self.job.vcenter.soap, ref, self.job.request.vib_urls)

    def _finish_install(self, ref: HostRef) -> None:
        job = self.job
        if finish_install(job.vcenter.soap, ref, self.install_tasks[ref.moid], job.request.vib_urls, job.waiter):
            return
        (item,) = read_installed(job.vcenter, self._held([ref]), job.request)
        if not item.host.reboot_flagged and (problem := driver.not_confirmed(item, job.request)):
            raise TaskFailed(
                f"{problem}. Its installer reports that the VIBs in vib_urls are installed already, so a reboot would "
                "not help. Check that version matches those files."
            )

    def _reboot(self, ref: HostRef) -> None:
        """vLCM reboots a host by itself, unless it could install the driver live."""
        (host,), record = self._held([ref]), self.records[ref.moid]
        if not reboot.was_accepted(host, record):
            begin_reboot(self.job.vcenter, host, record, self.job.waiter.timeout).request(self._run)

    def _confirm(self, rebooted: bool) -> None:
        job = self.job
        self.stopped_daemons.clear()
        if rebooted:
            job.waiter.wait(partial(self._held, self._refs), self._not_back, f"{self._names} to come back")
        if not self.window.own:
            self._stay_in_maintenance()
        briefly = Waiter(min(job.waiter.timeout, DEVICE_TIMEOUT_SECONDS), job.waiter.each_poll)
        try:
            briefly.wait(
                lambda: read_installed(job.vcenter, self._held(self._refs), job.request),
                self._not_confirmed,
                f"the driver on {self._names}",
            )
        except TimedOut as error:
            raise TaskFailed(error.message) from None

    def _not_back(self, hosts: Sequence[HostStatus]) -> str | None:
        states = {host.name: reboot.not_back(host, self.records[host.moid]) for host in hosts}
        return "; ".join(f"{name} is {state}" for name, state in states.items() if state) or None

    def _not_confirmed(self, hosts: Sequence[Installed]) -> str | None:
        problems = []
        for item in hosts:
            problem, entry = driver.not_confirmed(item, self.job.request), item.status.entry
            if not problem and item.host.driver_loaded is False:
                problem = f"{item.ref.name} has the driver, but did not load it"
            if not problem and self.window.own:
                # A caller may have more to set before it proves the devices.
                problem = reboot.device_problems(item.host, entry.reboot if entry else None)
            problems.append(problem)
        return "; ".join(filter(None, problems)) or None

    def _stay_in_maintenance(self) -> None:
        job = self.job
        for host in self._held(self._refs):
            if host.entry and not host.in_maintenance:
                run = replace(job.run, purpose=host.entry.purpose)
                enter_maintenance(job.vcenter, host, run, job.vsan_mode, job.waiter.timeout)
                self._store_record(self._held([host.ref])[0])

    def _bring_back(self) -> None:
        (host,) = self._held(self._refs)
        leave_maintenance(self.job.vcenter, host, self._run, self.job.waiter.timeout)

    def _require_vetted_images(self) -> None:
        for cluster, image in self.job.vetted_images.items():
            if (
                any(ref.cluster == cluster for ref in self._refs)
                and read_image(self.job.vcenter.rest, cluster) != image
            ):
                raise PreconditionFailed(
                    f"Someone changed the image of cluster '{cluster.name}' while this task ran, so the image is not "
                    "applied. Run this again to check the new image."
                )

    def _held(self, refs: Sequence[HostRef]) -> list[HostStatus]:
        hosts = read_status(self.job.vcenter, refs)
        for host in hosts:
            if host.entry is None or host.entry.run != self._run.id:
                taker = f"Another job (run {host.entry.run})" if host.entry else "Someone"
                raise PreconditionFailed(f"{taker} has taken over {host.name}, so this job stops.")
        return hosts

    @property
    def _names(self) -> str:
        return listing(ref.name for ref in self._refs)

    def _guarded(self, apply: Callable[[], object]) -> None:
        try:
            apply()
        except OutcomeUnknown:
            raise
        except GpuopsError as error:
            if self.records:
                error.result["changed"] = True
            # The host may be put back into service as it is, with no boot to start its daemon.
            for daemon in self.stopped_daemons:
                with suppress(GpuopsError):
                    daemon.start()
            with suppress(GpuopsError):
                error.message += self._stand_down()
            raise

    def _stand_down(self) -> str:
        """Ends the leases that gpu_driver took, so that the next run need not wait for them, and says how to go on."""
        if not self.window.own:
            # Whoever put the hosts into maintenance mode reports on them.
            return ""
        hosts = read_status(self.job.vcenter, self._refs)
        held = [host for host in hosts if host.entry and host.entry.run == self._run.id]
        for host in held:
            release_lease(self.job.vcenter, host)
        down = listing(host.name for host in held if host.in_maintenance)
        return f" Left in maintenance mode: {down}. Fix the cause and run this again to finish." if down else ""
