"""A lab vCenter that meters its work. In JSON lines, it reads a fleet and then orders, and answers each."""

from __future__ import annotations

import gc
import json
import sys
import time
from typing import Any

from ..lab.vcenter import Switches, VCenter
from ..lab.vcenter.server import Incoming
from ..lab.vcenter.traffic import Reply
from ..support.shortcuts import remember_type_lookups


def work_done(vcenter: VCenter) -> dict[str, int]:
    """What a client has achieved, in whichever way."""
    gpus = [gpu for host in vcenter.state.hosts for gpu in host.gpus]
    hosts = {host.name for host in vcenter.state.hosts}
    queries = [call for call in vcenter.calls("*QueryCapacity") if call.target in hosts and not call.fault]
    specs = [(call.target, spec) for call in queries for spec in call.arguments["querySpec"]]
    done = {
        "hosts_written": len({request.target for request in vcenter.writes} & hosts),
        "reboots": sum(vcenter.reboots.values()),
        "vms_started": sum(event.kind == "vm_started" for event in vcenter.events),
        "in_passthrough": sum(device.passthrough_active for host in vcenter.state.hosts for device in host.devices),
        "shared_direct": sum(gpu.active_graphics_type == "sharedDirect" for gpu in gpus),
        "capacities": len({(host, spec.id) for host, spec in specs if hasattr(spec, "id")}),
    }
    return {key: count for key, count in done.items() if count}


class MeteredVCenter(VCenter):
    def __init__(self, fleet: dict[str, Any]) -> None:
        # Its hosts take no time for anything, so that all the time of a rollout is the client's.
        super().__init__(fleet, switches=Switches(task_polls=0, reboot_stale_polls=0, reboot_down_polls=0))
        self._in_passthrough = {gpu: gpu.passthrough_enabled for host in self.state.hosts for gpu in host.gpus}
        self._sizes: list[int] = []
        self._takedowns: list[float] = []
        self._cpu_before = 0.0
        self.on_call("EnterMaintenanceMode_Task", lambda request: self._takedowns.append(time.monotonic()), times=None)

    def begin(self, latency: float) -> None:
        for gpu, enabled in self._in_passthrough.items():
            gpu.passthrough_enabled = gpu.passthrough_active = enabled
        self.latency = latency
        self.clear_log()
        self.expire_sessions()
        self._sizes, self._takedowns, self._cpu_before = [], [], time.process_time()

    def end(self) -> dict[str, Any]:
        return {
            "cpu_seconds": time.process_time() - self._cpu_before,
            "requests": len(self.requests),
            "body_bytes": sum(self._sizes),
            "logins": self.logins,
            "writes": len(self.writes),
            "takedowns": self._takedowns,
            "done": work_done(self),
        }

    def _respond(self, incoming: Incoming) -> Reply | None:
        reply = super()._respond(incoming)
        self._sizes.append(len(incoming.body) + len(reply.body if reply else b""))
        return reply


def main() -> None:
    remember_type_lookups()
    with MeteredVCenter(json.loads(sys.stdin.readline())) as vcenter:
        # Or the garbage collector would walk the whole fleet again and again, on the client's time.
        gc.freeze()
        print(json.dumps(vcenter.env), flush=True)
        for line in sys.stdin:
            order, *arguments = json.loads(line)
            print(json.dumps(getattr(vcenter, order)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
