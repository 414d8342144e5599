"""What the role esxi_gpu tells: its plan, what a run did, and what a failure leaves behind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._core.text import listing
from .common import Options, module_results, outcome
from .esxi_gpu import pending_hosts

Row = Mapping[str, Any]
# Why a module left a host out although nothing is wrong with it.
NOT_CONCERNED = ("no NVIDIA GPU", "no matching device", "no matching GPU outside passthrough")


def rollout_lines(batches: Iterable[Row]) -> list[str]:
    lines: list[str] = []
    for batch in batches:
        to_start = [vm for vm in (*batch["outages"], *batch["vms_off"]) if not vm["supervisor_managed"]]
        lines += [vm["change"] for vm in batch["outages"]] + batch["installs"]
        lines += [
            f"{name}: maintenance mode, reboot, back in service"
            if name in batch["rebooted"]
            else f"{name}: finish an interrupted run"
            for name in batch["names"]
        ]
        lines += [f"{vm['host']}: start {vm['name']}" for vm in to_start]
    return lines


def finished(batch: Row, entered: Row, rebooted: Row) -> Options:
    """The batch as it went, out of the results of host_maintenance and host_reboot."""
    unplanned = {row["name"] for row in rebooted.get("hosts", ()) if row["rebooted"]}
    return {
        **{key: batch[key] for key in ("names", "moids", "installs", "vms_off")},
        "outages": entered.get("outages", []),
        "rebooted": [name for name in batch["names"] if name in batch["rebooted"] or name in unplanned],
    }


def forecast(configured: Sequence[Any], surveys: Row, plans: Row, batches: Sequence[Row]) -> Options:
    """The result once `batches` are through. `hosts_skipped` were out on someone else's behalf, or unreachable."""
    surveyed = module_results([surveys])
    summary = outcome(configured, hosts="hosts", hosts_skipped="hosts_skipped")
    held = [row for plan in module_results([plans]) for row in plan.get("hosts_skipped", ())]
    left_out = {row["moid"]: row for row in summary["hosts_skipped"] + held if row["reason"] not in NOT_CONCERNED}
    waiting = _waiting(configured, surveys)
    through = {moid for batch in batches for moid in batch["moids"]}
    still_waiting = waiting - through - {row["moid"] for row in held}
    devices = [device for row in summary["hosts"] for device in row.get("devices", ())]
    return {
        "changes": summary["changes"] + rollout_lines(batches),
        "settings_changed": summary["changes"],
        "rebooted": [name for batch in batches for name in batch["rebooted"]],
        "outages": [vm for batch in batches for vm in batch["outages"]],
        "vms_resumed": [vm for batch in batches for vm in batch["vms_off"] if not vm["supervisor_managed"]],
        "vms_off": [vm for survey in surveyed for vm in survey["vms_off"] if vm["host_moid"] not in through],
        "pending": [host["name"] for survey in surveyed for host in survey["hosts"] if host["moid"] in still_waiting],
        "hosts_skipped": list(left_out.values()),
        "prepares_vgpu": bool(summary["changes"] or waiting) and any(map(_leads_to_vgpu, summary["hosts"])),
        "changes_driver": any("devices" not in row and row["reboot_required"] for row in summary["hosts"]),
        "passthrough_devices": [
            {"device": identifier, "label": label}
            for identifier, label in dict.fromkeys(
                (item["id"], item["label"]) for item in devices if item.get("enabled")
            )
        ],
        "sriov_devices": sorted({item["id"] for item in devices if item.get("virtual_functions")}),
    }


def done(configured: Sequence[Any], surveys: Row, plans: Row, batches: Sequence[Row]) -> Options:
    """After a failure, the tasks that were not reached still hold the preflight's results, which changed nothing."""
    real = [result for result in module_results(configured) if result.get("changed") or not result.get("changes")]
    return forecast(real, surveys, plans, batches)


def cut_short(result: Row, entered: Row, released: Row) -> Options:
    """Adds the VMs of the batch that failed. If vCenter no longer answers, all that were stopped count as off."""
    outages, still_off = entered.get("outages") or [], released.get("vms_off")
    asked = {host["moid"] for host in released.get("hosts", ()) if still_off is not None}
    elsewhere = [vm for vm in result["vms_off"] if vm["host_moid"] not in asked]
    return {
        **result,
        "changes": [*result["changes"], *(vm["change"] for vm in outages)],
        "outages": [*result["outages"], *outages],
        "vms_off": [*elsewhere, *(outages if still_off is None else still_off)],
    }


def surely_waits(result: Row, configured: Sequence[Any], surveys: Row) -> bool:
    """Whether a host would be left waiting for a reboot. A new graphics setting may take effect without one."""
    certain = [
        item
        for item in module_results(configured)
        if not (item["changes"] and any("graphics_type" in row for row in item.get("hosts", ())))
    ]
    return bool(result["pending"] and _waiting(certain, surveys))


def named_vms(vms: Sequence[Row]) -> str:
    return ", ".join(f"{vm['name']} ({vm['host']})" for vm in vms)


def settings_failure(result: Row, failed: Row) -> str:
    return " ".join(
        [*_causes(failed), "No host was taken down.", *_left_behind(result, failed), "Fix the cause and run again."]
    )


def batch_failure(result: Row, batch: Row, failed: Row, released: Row) -> str:
    stuck = [row["name"] for row in released.get("hosts", ()) if row["in_maintenance"] and row["managed"]]
    if "hosts" not in released:
        advice = "vCenter did not answer afterwards. Run this again in ten minutes, or at once with esxi_gpu_take_over."
    elif stuck:
        advice = (
            f"Still in maintenance mode: {listing(stuck)}. Fix the cause and run this again, which goes on from "
            "there. To put a host back into service as it is, run gpuops.vsphere.host_maintenance with state absent."
        )
    else:
        advice = "Fix the cause and run this again."
    opening = f"The rollout stopped at {batch['label']}, and no further host was taken down."
    return " ".join([opening, *_causes(failed), *_left_behind(result, failed), advice])


def _causes(failed: Row) -> list[str]:
    return list(dict.fromkeys(str(item.get("msg", "")) for item in module_results([failed]) if item.get("failed")))


def _left_behind(result: Row, failed: Row) -> list[str]:
    off = {vm["moid"] for vm in result["vms_off"]}
    # A module that returns these has named them in its own message.
    named = {vm["moid"] for item in module_results([failed]) for vm in item.get("vms_off") or ()}
    written = listing(result["settings_changed"])
    facts = {
        "Shut down, and still off: {}.": named_vms([vm for vm in result["vms_off"] if vm["moid"] not in named]),
        "Shut down, and running again: {}.": named_vms([vm for vm in result["outages"] if vm["moid"] not in off]),
        "Rebooted: {}.": listing(result["rebooted"]),
        "Still pending on {}.": listing(result["pending"]),
        "These changes stay, and the next reboot or vLCM remediation activates them, whoever starts it: {}.": written,
    }
    return [sentence.format(names) for sentence, names in facts.items() if names]


def _waiting(configured: Iterable[Any], surveys: Row) -> set[str]:
    interrupted = {host["moid"] for survey in module_results([surveys]) for host in survey["interrupted"]}
    return pending_hosts(configured) | interrupted


def _leads_to_vgpu(row: Row) -> bool:
    """A driver (whose rows have no devices), Shared Direct, or a GPU that leaves passthrough."""
    return "devices" not in row or any(
        item.get("graphics_type") == "shared_direct" or (item.get("kind") == "gpu" and not item["enabled"])
        for item in row["devices"]
    )
