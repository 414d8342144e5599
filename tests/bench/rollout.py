"""What a rollout adds to the time that the hosts take, and what the hosts that need nothing cost."""

from __future__ import annotations

import json
import statistics
from collections.abc import Sequence
from contextlib import closing

from ...plugins.module_utils._core.io.waiting import LONGEST_POLL_SECONDS
from .cases import MOST_SECONDS_PER_BATCH, PLAYBOOK, TARGET_LATENCY_MS
from .fleets import CLUSTER, GPUS, rollout_fleet
from .measuring import Client, LabProcess, Run, progress
from .tables import table, verdict

BATCHES = 3
# A real host takes minutes to be evacuated and to boot. The end of each may go unnoticed for one poll.
LONG_WAITS = 2
SITE = {
    "esxi_gpu_cluster": CLUSTER,
    "esxi_gpu_graphics": {"graphics_type": "shared_direct"},
    "esxi_gpu_allow_reboot": True,
}


def measure(sizes: Sequence[int]) -> str:
    runs = {hosts: _roll_out(hosts) for hosts in sorted(sizes) if hosts > BATCHES}
    rows = []
    for hosts, run in runs.items():
        batch = statistics.mean(later - earlier for earlier, later in zip(run.takedowns, run.takedowns[1:]))
        at_worst = batch + LONG_WAITS * LONGEST_POLL_SECONDS
        smallest = runs[min(runs)]
        same_work = (run.tasks, run.logins) == (smallest.tasks, smallest.logins)
        rows.append(
            [
                hosts,
                f"{run.seconds:.1f} s",
                f"{batch:.1f} s",
                f"{at_worst:.1f} s",
                verdict(at_worst <= MOST_SECONDS_PER_BATCH, f"{MOST_SECONDS_PER_BATCH} s"),
                run.tasks,
                run.logins,
                "" if run is smallest else verdict(same_work, "no more"),
            ]
        )
    return table(["Hosts", "Whole run", "Each batch", "With late polls", "Target", "Tasks", "Logins", "Target"], rows)


def _roll_out(hosts: int) -> Run:
    client = Client([PLAYBOOK, "gpuops.vsphere.prepare_hosts", "-e", json.dumps(SITE)])
    must_do = {"hosts_written": BATCHES, "reboots": BATCHES, "shared_direct": GPUS * hosts}
    with closing(LabProcess(rollout_fleet(hosts, BATCHES))) as lab:
        run = lab.run(client, TARGET_LATENCY_MS, must_do)
    progress(f"rollout, {hosts} hosts: {run.seconds:.2f} s")
    return run
