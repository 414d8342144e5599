"""What the role esxi_gpu reports: its plan, what a run did, and what a failure leaves behind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._core.text import listing
from ...module_utils._drain.nodes import return_line
from .common import Options

Row = Mapping[str, Any]
RUN_AGAIN = "Fix the cause and run the playbook again."
# Why a module skipped a host although nothing is wrong with it.
NOT_CONCERNED = ("no NVIDIA GPU", "no matching device", "no matching GPU outside passthrough")


def batches(plans: Sequence[Row], configured: Sequence[Row]) -> list[Options]:
    """The batches in host_rollout_info's `plans`. Hosts that only need their journal closed come first."""
    rows = _all(configured, "hosts")
    pending = {row["moid"] for row in rows if row["reboot_required"]}
    installs = {row["moid"]: row["change"] for row in rows if row.get("change")}
    deferred: dict[str, list[str]] = {}
    for row in (row for row in rows if row.get("deferred")):
        deferred.setdefault(row["moid"], []).extend(row["deferred"])

    def batch(plan: Row, hosts: Sequence[Row], reboots: bool) -> Options:
        names, moids = [host["name"] for host in hosts], [host["moid"] for host in hosts]
        in_use = [host for host in hosts if reboots and host["moid"] in deferred]
        facts = {
            "names": names,
            "moids": moids,
            "label": listing(names),
            "reboots": reboots,
            # Without the lists of all the job's hosts, which every batch would repeat.
            "rollout": {
                key: value for key, value in plan["esxi_gpu_rollout"].items() if key not in ("hosts", "search")
            },
            # A host that an interrupted run has rebooted already is only checked and returned to service.
            "rebooted": [host["name"] for host in hosts if reboots and host["moid"] in pending],
            "deferred": [host["moid"] for host in in_use],
            "device_changes": {host["name"]: deferred[host["moid"]] for host in in_use},
            # Whether such a change needs a reboot shows only once it is made.
            "may_be_spared": [host["name"] for host in in_use if host["moid"] not in installs],
            "installs": [installs[moid] for moid in moids if reboots and moid in installs],
            **{
                key: [vm for vm in plan[key] if vm["host_moid"] in moids]
                for key in ("outages", "migrations", "vms_off")
            },
            "drained": [host["name"] for host in plan["drained"] if host["moid"] in moids],
            # Those of every host, since DRS may start a VM again on a host that is yet to go down.
            "planned_outages": [vm["moid"] for vm in (*plan["outages"], *plan["vms_off"])],
        }
        return {**facts, "lines": _lines(facts)}

    leftovers = [batch(plan, plan["leftovers"], False) for plan in plans if plan.get("leftovers")]
    return leftovers + [batch(plan, hosts, True) for plan in plans for hosts in plan.get("batches", ())]


def outcome(
    configured: Sequence[Row],
    found: Sequence[Row],
    plans: Sequence[Row],
    through: Sequence[Row],
    stopped_at: Row | None,
) -> Options:
    """esxi_gpu_result once the batches `through` are done. `stopped_at` is null unless a task has failed."""
    if stopped_at is not None:
        # The tasks that were not reached still hold the preflight's results, which changed nothing.
        configured = [result for result in configured if result.get("changed") or not result.get("changes")]
    written, rows, held = _all(configured, "changes"), _all(configured, "hosts"), _all(plans, "hosts_skipped")
    skipped = {
        row["moid"]: row for row in _all(configured, "hosts_skipped") + held if row["reason"] not in NOT_CONCERNED
    }
    unfinished = [row for row in rows if row["reboot_required"] or row.get("deferred")]
    waiting = {row["moid"] for row in [*unfinished, *_all(found, "interrupted")]}
    back = set(_all(through, "moids"))
    still_waiting = waiting - back - {row["moid"] for row in held}
    devices = _all(rows, "devices")
    passed = dict.fromkeys((item["id"], item["label"]) for item in devices if item.get("enabled"))
    # If vCenter no longer answers, all VMs that the failed batch has stopped count as off.
    cut_off, released = (stopped_at or {}).get("outages") or [], (stopped_at or {}).get("released", {})
    still_off = released.get("vms_off")
    known = back | {host["moid"] for host in released.get("hosts", ()) if still_off is not None}
    off_elsewhere = [vm for vm in _all(found, "vms_off") if vm["host_moid"] not in known]
    # Only the plan asks the clusters which of the VMs that move are their nodes.
    nodes = {vm["moid"]: vm for vm in _all(plans, "migrations")}
    moved = _all([*through, stopped_at or {}], "migrations")
    planned = {name: to for result in configured for name, to in (result.get("planned_drivers") or {}).items()}
    unseen = {(vm["host"], vm["name"]): planned[vm["name"]] for vm in _all(configured, "guests") if not vm["driver"]}
    # A guest has to fit every host of its cluster, also one that this run does not upgrade.
    left_behind = [host for host in _all(configured, "hosts_left_behind") if host["name"] not in planned]
    planned.update({guest: host["driver"] for host in left_behind for guest in host["guests"]})
    return {
        "changes": [
            *written,
            *(line for batch in through for line in _lines(batch)),
            *(vm["change"] for vm in cut_off),
        ],
        "settings_changed": written,
        "rebooted": [name for batch in through for name in batch["names"] if name in batch["rebooted"]],
        "outages": [*_all(through, "outages"), *cut_off],
        "migrations": [{**nodes.get(vm["moid"], {}), **vm} for vm in moved],
        "batches": [{"hosts": batch["names"], "lines": _lines(batch)} for batch in through],
        "vms_resumed": [vm for vm in _all(through, "vms_off") if not vm["supervisor_managed"]],
        "vms_off": [*off_elsewhere, *(cut_off if still_off is None else still_off)],
        "pending": [host["name"] for host in _all(found, "hosts") if host["moid"] in still_waiting],
        "hosts_skipped": list(skipped.values()),
        "unseen_guests": [{"name": name, "host": host, "host_driver": to} for (host, name), to in unseen.items()],
        # From the rest, the playbook site determines which prerequisites of its later stages these hosts will meet.
        "prepares_vgpu": bool(written or waiting) and any(map(_leads_to_vgpu, rows)),
        "planned_drivers": {} if still_waiting else planned,
        "passthrough_devices": [{"device": identifier, "label": label} for identifier, label in passed],
        "sriov_devices": sorted({item["id"] for item in devices if item.get("virtual_functions")}),
    }


def reboot_needed(hosts: str) -> str:
    return f"These hosts need a reboot: {hosts}. Set esxi_gpu_allow_reboot: true to allow it."


def hosts_left(result: Row) -> list[str]:
    lines = [reboot_needed(listing(result["pending"]))] if result.get("pending") else []
    if result.get("vms_off"):
        lines.append(f"An interrupted run shut down these VMs, and they are still off: {named_vms(result['vms_off'])}.")
    return lines + [f"Skipped {row['name']}, which is {row['reason']}." for row in result.get("hosts_skipped", ())]


def failure(result: Row, failed: Row, stopped_at: Row) -> str:
    """`failed` is the task that failed. `stopped_at` is empty if that was before the first batch."""
    calls = failed.get("results", [failed])
    causes = dict.fromkeys(str(call.get("msg", "")) for call in calls if call.get("failed"))
    left = _left_behind(result, calls)
    if not stopped_at:
        return " ".join([*causes, "No host was taken down.", *left, RUN_AGAIN])
    hosts = stopped_at["released"].get("hosts")
    if hosts is None:
        advice = (
            "vCenter did not answer after the failure. Run the playbook again in ten minutes, or at once with "
            "esxi_gpu_take_over: true."
        )
    elif stuck := [row["name"] for row in hosts if row["in_maintenance"] and row["managed"]]:
        advice = (
            f"Still in maintenance mode: {listing(stuck)}. {RUN_AGAIN} The rollout continues where it stopped. "
            "To return a host to service as it is, run gpuops.vsphere.host_maintenance with state: absent and the "
            "same site file."
        )
    else:
        advice = RUN_AGAIN
    opening = f"The rollout stopped at {stopped_at['batch']}, and no further host was taken down."
    return " ".join([opening, *causes, *left, advice])


def named_vms(vms: Sequence[Row]) -> str:
    return ", ".join(f"{vm['name']} ({vm['host']})" for vm in vms)


def _all(results: Iterable[Row], key: str) -> list[Any]:
    return [item for result in results for item in result.get(key) or ()]


def _lines(batch: Row) -> list[str]:
    to_start = [vm for vm in (*batch["outages"], *batch["vms_off"]) if not vm["supervisor_managed"]]
    drained = {*batch["drained"], *(vm["host"] for vm in batch["outages"] if vm.get("drained"))}
    steps = {
        **dict.fromkeys(batch["device_changes"], "maintenance mode, back in service"),
        **dict.fromkeys(batch["rebooted"], "maintenance mode, reboot, back in service"),
    }
    return [
        *(vm["change"] for vm in batch["outages"]),
        *(line for lines in batch["device_changes"].values() for line in lines),
        *batch["installs"],
        *(f"{name}: {steps.get(name, 'finish an interrupted run')}" for name in batch["names"]),
        *(f"{vm['host']}: start {vm['name']}" for vm in to_start),
        *(return_line(name) for name in batch["names"] if name in drained),
    ]


def _left_behind(result: Row, calls: Sequence[Row]) -> list[str]:
    off = {vm["moid"] for vm in result["vms_off"]}
    # A module that returns these has named them in its own message.
    named = {vm["moid"] for call in calls if call.get("failed") for vm in call.get("vms_off") or ()}
    restarted = [vm for vm in result["outages"] if vm["moid"] not in off]
    written = listing(result["settings_changed"])
    facts = {
        "VMs that were shut down and are still off: {}.": named_vms(
            [vm for vm in result["vms_off"] if vm["moid"] not in named]
        ),
        "VMs that were shut down and are running again: {}.": named_vms(restarted),
        "Rebooted: {}.": listing(result["rebooted"]),
        "Hosts that are not finished: {}.": listing(result["pending"]),
        "These settings are already saved, and any later reboot or vLCM remediation activates them: {}.": written,
    }
    return [sentence.format(names) for sentence, names in facts.items() if names]


def _leads_to_vgpu(row: Row) -> bool:
    """A driver (whose rows have no devices), Shared Direct, or a GPU that leaves passthrough."""
    return "devices" not in row or any(
        item.get("graphics_type") == "shared_direct" or (item.get("kind") == "gpu" and not item["enabled"])
        for item in row["devices"]
    )
