"""What is measured, against which peer, and the targets."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ...plugins.module_utils._vcenter.io.host import PATHS
from .fleets import CLUSTER, GPU, GPUS, PROFILES, Fleet, passthrough_fleet, vgpu_fleet
from .measuring import Client

HERE = Path(__file__).parent
PLAYBOOK = str(Path(sys.executable).with_name("ansible-playbook"))

TARGET_LATENCY_MS = 20
SMALL, LARGE = 64, 640
MOST_TIMES_BARE = 1.25
MOST_MEGABYTES = 300
MOST_SECONDS_PER_BATCH = 10


@dataclass(frozen=True)
class Case:
    title: str
    module: str
    options: Mapping[str, Any]
    fleet: Callable[[int], Fleet]
    # What the lab has to show afterwards for each host, whoever the client was.
    outcome: Mapping[str, int]
    # Takes the peers' virtual environment.
    peer: Callable[[Path], Client] | None = None
    # The targets, by the number of hosts.
    most_requests: Mapping[int, int] = field(default_factory=dict)
    times_faster: Mapping[int, float] = field(default_factory=dict)
    against_bare: bool = False
    largest_only: bool = False

    @property
    def ours(self) -> Client:
        return Client([PLAYBOOK], {f"gpuops.vsphere.{self.module}": self.options})

    def must_do(self, hosts: int) -> dict[str, int]:
        return {key: count * hosts for key, count in self.outcome.items()}


def bare(hosts: int) -> Client:
    """Without hosts it only logs in and out."""
    options = {"paths": ["name", *PATHS], "hosts": hosts} if hosts else {}
    return Client([PLAYBOOK], {"bare_read": options}, {"ANSIBLE_LIBRARY": str(HERE / "library")})


def _community(module: str, options: Mapping[str, Any], peers: Path) -> Client:
    return Client([str(peers / "bin/ansible-playbook")], {f"community.vmware.{module}": options})


def _script(peers: Path) -> Client:
    return Client([str(peers / "bin/python"), str(HERE / "plain_capacity.py")])


_PASSTHROUGH = {"cluster": CLUSTER, "devices": [{"device": GPU}]}
_GRAPHICS = {"cluster": CLUSTER, "graphics_type": "shared_direct", "assignment_policy": "performance"}
# The peer does spell it so.
_PEER_GRAPHICS = {"cluster_name": CLUSTER, "graphic_type": "sharedDirect", "assigment_policy": "performance"}

CASES = {
    "passthrough": Case(
        "`gpu_passthrough`, no change",
        "gpu_passthrough",
        _PASSTHROUGH,
        partial(passthrough_fleet, enabled=True),
        {"in_passthrough": GPUS, "shared_direct": GPUS},
        partial(_community, "vmware_host_passthrough", _PASSTHROUGH),
        most_requests={SMALL: 12, LARGE: 20},
        times_faster={SMALL: 6, LARGE: 18},
        against_bare=True,
    ),
    "passthrough-change": Case(
        "`gpu_passthrough`, every host changes",
        "gpu_passthrough",
        _PASSTHROUGH,
        partial(passthrough_fleet, enabled=False),
        {"in_passthrough": GPUS, "shared_direct": GPUS, "hosts_written": 1},
        partial(_community, "vmware_host_passthrough", _PASSTHROUGH),
        most_requests={SMALL: SMALL + 35, LARGE: LARGE + 35},
        times_faster={SMALL: 4, LARGE: 12},
    ),
    "graphics": Case(
        "`gpu_graphics`, no change",
        "gpu_graphics",
        _GRAPHICS,
        vgpu_fleet,
        {"shared_direct": GPUS},
        partial(_community, "vmware_host_graphics", _PEER_GRAPHICS),
        most_requests={SMALL: 12, LARGE: 20},
        times_faster={SMALL: 5, LARGE: 40},
        against_bare=True,
    ),
    "capacity": Case(
        "`dpp_capacity`, 5 profiles, each host",
        "dpp_capacity",
        {"cluster": CLUSTER, "per_host": True},
        vgpu_fleet,
        {"shared_direct": GPUS, "capacities": len(PROFILES)},
        _script,
        most_requests={SMALL: SMALL + 25, LARGE: LARGE + 25},
        times_faster={SMALL: 2.5, LARGE: 12},
    ),
    "unlike": Case(
        "`gpu_graphics`, no change, no two hosts alike",
        "gpu_graphics",
        _GRAPHICS,
        lambda hosts: vgpu_fleet(hosts, models=hosts),
        {"shared_direct": GPUS},
        against_bare=True,
        largest_only=True,
    ),
}
