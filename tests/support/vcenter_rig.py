"""The fault sweep's rig for modules that talk to vCenter."""

from __future__ import annotations

import json
import re
import shutil
import uuid

from pyVmomi import vim

from ..lab.vcenter import VCenter, snapshot
from . import faults
from .fault_cases import FOLDER
from .module_kinds import JOURNAL_MODULES
from .modules import run_module, succeeds

LOGINS, LOGOUTS = ("Login", "POST /api/session"), ("Logout", "DELETE /api/session")
OPEN_TO_ALL = (
    "GET /sdk/vimServiceVersions.xml",
    "GET /sdk/vsanServiceVersions.xml",
    "RetrieveServiceContent",
    *LOGOUTS,
)
# A read that meets one of these is simply sent again, so one run tries it at every read: see `fail_each_read_once`.
PASSING = (faults.RESET, faults.BUSY, faults.EXPIRED, faults.LOST)
# The journal is bookkeeping, and the rest differs between two undisturbed runs or counts the attempts.
NO_STATE = re.compile(
    r"events|compliance|custom_values|change_version|client_token|.*_time|.*polls(_left)?|stale_devices"
)
RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(member) for key, member in value.items() if not NO_STATE.fullmatch(key)}
    if isinstance(value, list):
        return {number: lasting(member) for number, member in enumerate(value)}
    return RANDOM_ID.sub("id", value) if isinstance(value, str) else value


def visible_state(vcenter):
    vcenter.settle()
    with vcenter.state.lock:
        return lasting(snapshot.state_as_json(vcenter.state))


class VCenterRig:
    def __init__(self, case, clock, folder):
        self.case, self.clock, self.folder = case, clock, folder
        self.vcenter = None

    def reset(self):
        self.close()
        self.vcenter = VCenter(self.case.fleet).start()
        self.clock.labs[:] = [self.vcenter]
        self.run_id, self.rule = uuid.uuid4().hex[:12], None
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for module, options in self.case.first:
            succeeds(module, **self._options(module, options))
        self.vcenter.clear_log()

    def close(self):
        if self.vcenter:
            self.vcenter.stop()

    def run(self):
        return run_module(self.case.module, **self._options(self.case.module, self.case.options))

    def sent(self):
        return points(self.vcenter)

    def inject(self, point, fault):
        self.rule = inject(self.vcenter, point, fault)

    def fail_each_read_once(self, fault):
        self.inject(faults.Point("*", 1, False, None, {}), fault)
        failed = []

        def fires(request):
            if not _is_plain_read(request):
                return False
            failed[:] = [] if failed == [request.call] else [request.call]
            self.rule.hits += len(failed)
            return bool(failed)

        self.rule.fires = fires

    def state(self):
        state = visible_state(self.vcenter)
        stops = {event.name for event in self.vcenter.events if event.kind == "vm_stopped"}
        return {**state, "ever_stopped": sorted(stops), "files": sorted(path.name for path in self.folder.iterdir())}

    def recover(self):
        problems = recover(self.vcenter, self.rule)
        # The rerun is another job, which comes when the leases have run out.
        self.run_id = uuid.uuid4().hex[:12]
        self.vcenter.clock.advance(601)
        return problems

    def _options(self, module, options):
        given = {key: self.folder if value is FOLDER else value for key, value in options.items()}
        return {**self.vcenter.connection, **given, **({"run_id": self.run_id} if module in JOURNAL_MODULES else {})}


def points(vcenter):
    return faults.numbered(
        (request.call, request.write, _asked_for(request), _faults_of(request)) for request in vcenter.requests
    )


def inject(vcenter, point, fault):
    """Gives the rule."""
    call, nth = RANDOM_ID.sub("*", point.call), point.nth
    if fault == faults.RESET:
        rule = vcenter.drop_request(call, nth=nth)
    elif fault == faults.LOST:
        rule = vcenter.drop_reply(call, nth=nth)
    elif fault == faults.EXPIRED:
        rule = vcenter.on_call(call, lambda request: vcenter.expire_sessions(), nth=nth)
    elif fault == faults.DENIED:
        refusal = vim.fault.NoPermission(privilegeId="Some.Privilege", object=vim.Folder("group-d1"))
        how = {"status": 403} if " " in call else {"fault": refusal}
        rule = vcenter.fail(call, nth=nth, times=None if point.write else 1, **how)
    else:
        rule = vcenter.fail(call, nth=nth, status=503)
    if fault == faults.OUTAGE:
        vcenter.on_call(call, lambda request: vcenter.fail("*", status=503, times=faults.OUTAGE_REQUESTS), nth=nth)
    return rule


def recover(vcenter, rule):
    problems = ["the fault never fired"] if rule and not rule.hits else []
    # A login whose reply is lost has no key to log out with, and vCenter may be away for every try to log out.
    unknown = sum(request.call in LOGINS and request.status is None for request in vcenter.requests)
    tries = [[request.status for request in vcenter.calls(call)] for call in LOGOUTS]
    refused = sum(statuses[-faults.OUTAGE_REQUESTS :] == [503] * faults.OUTAGE_REQUESTS for statuses in tries)
    if vcenter.open_sessions > unknown + refused:
        problems.append("a login is left open")
    vcenter.clear_faults()
    vcenter.expire_sessions()
    return problems


def _is_plain_read(request):
    # A read of storage policies is several requests that are retried as one, so they get a trial each.
    return not request.write and request.call not in (*LOGINS, *LOGOUTS) and not request.call.startswith("Pbm")


def _faults_of(request):
    left_out = {
        *(PASSING if _is_plain_read(request) else ()),
        *([faults.DENIED] if request.call in OPEN_TO_ALL else ()),
    }
    return {fault: code for fault, code in faults.OVERCOME.items() if fault not in left_out}


def _asked_for(request):
    return json.dumps([request.target, request.query, snapshot.plain(None, request.arguments)], default=str)
