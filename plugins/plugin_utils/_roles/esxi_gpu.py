"""Turns the declarations of a play's hosts into the module calls of the role esxi_gpu."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._domain.errors import InvalidInput
from ...module_utils._domain.host_groups import CONTROLLER_NAMES
from ...module_utils._domain.text import (
    boolean,
    counted,
    folded,
    known_keys,
    listing,
    near_names,
    one_name,
    selector,
    whole_number,
)
from .._sealing import sealed
from .common import Options, fingerprint, given, mapping, module_results, outcome, scope_of

STAGES = ("graphics", "passthrough", "driver")
OVERRIDABLE = ("graphics", "passthrough")
KEYS_OF_THE_ROLE = ("datacenter", "cluster", "cluster_name", "esxi_hostname", "allow_reboot")
VSAN_MODES = ("ensure_object_accessibility", "evacuate_all_data", "no_action")


def declaration(inputs: Mapping[str, Any], inventory_hostname: str) -> Options:
    """What one inventory host declares. Empty if `esxi_gpu_hosts` leaves that host out."""
    hosts = selector(inputs["hosts"], "esxi_gpu_hosts")
    scope = inputs["scope"]
    if scope == "play" or (scope == "auto" and inventory_hostname not in CONTROLLER_NAMES):
        own = one_name(inputs["hostname"], "esxi_gpu_hostname")
        if hosts and not {folded(own), folded(inventory_hostname)} & set(map(folded, hosts)):
            if own == inventory_hostname:
                _require_one_in_play(hosts, inputs.get("play_hosts") or ())
            return {}
        hosts = (own,)
    elif scope == "auto" and set(inputs.get("play_hosts") or ()) - set(CONTROLLER_NAMES):
        # `hosts: all` may take in localhost, which must not widen a play over ESXi hosts to their whole cluster.
        return {}
    if inputs["vsan_mode"] not in (None, *VSAN_MODES):
        raise InvalidInput(f"esxi_gpu_vsan_mode must be one of {listing(VSAN_MODES)}, not {inputs['vsan_mode']!r}.")
    if not hosts and inputs["cluster"] is None:
        raise InvalidInput("Name the hosts to prepare: set gpuops_vsphere_cluster, esxi_gpu_cluster or esxi_gpu_hosts.")
    overrides = {
        one_name(name, "esxi_gpu_overrides"): _settings(
            known_keys(value, OVERRIDABLE, f"esxi_gpu_overrides['{name}']"), f"esxi_gpu_overrides['{name}']."
        )
        for name, value in mapping(inputs["overrides"], "esxi_gpu_overrides").items()
    }
    return {
        "vcenter": inputs["vcenter"],
        "scope": scope_of(inputs),
        "hosts": list(hosts) if hosts else None,
        "settings": _settings({stage: inputs[stage] for stage in STAGES}, "esxi_gpu_"),
        "overrides": overrides,
        "vgpu_migration": sealed(mapping(inputs["vgpu_migration"], "esxi_gpu_vgpu_migration")),
        "allow_reboot": boolean(inputs["allow_reboot"], "esxi_gpu_allow_reboot"),
        "on_unreachable": inputs["on_unreachable"],
        # With `serial`, the hosts that have a device may all be in other batches.
        "is_part_of_play": len(inputs.get("batch") or ()) < len(inputs.get("play_hosts") or ()),
        "rollout": given(
            {
                "max_unavailable": whole_number(inputs["max_unavailable"], "esxi_gpu_max_unavailable", 1),
                "take_over": boolean(inputs["take_over"], "esxi_gpu_take_over"),
                "pinned_vms": inputs["pinned_vms"],
                "vsan_mode": inputs["vsan_mode"],
                "maintenance_timeout": whole_number(inputs["maintenance_timeout"], "esxi_gpu_maintenance_timeout", 1),
                "reboot_timeout": whole_number(inputs["reboot_timeout"], "esxi_gpu_reboot_timeout", 1),
            }
        ),
    }


def _require_one_in_play(hosts: Sequence[str], play_hosts: Sequence[str]) -> None:
    """Some may be missing, as with --limit. If all are, the play would succeed without doing anything."""
    if not set(map(folded, hosts)) & set(map(folded, play_hosts)):
        raise InvalidInput(f"esxi_gpu_hosts names no host of this play.{near_names(hosts[0], play_hosts)}")


def _settings(values: Mapping[str, Any], prefix: str) -> dict[str, Options]:
    """The module options of each stage that `values` names. Empty options mean that the stage does nothing."""
    settings = {}
    for stage, value in values.items():
        if stage == "passthrough":
            settings[stage] = {"devices": value} if value not in (None, []) else {}
            continue
        settings[stage] = sealed(mapping(value, prefix + stage))
        for key in set(settings[stage]) & set(KEYS_OF_THE_ROLE):
            raise InvalidInput(f"{prefix}{stage} cannot have the key {key}. The role's own variables set that.")
    return settings


def jobs(host: str, play_hosts: Iterable[str], hostvars: Mapping[str, Any], fact: str) -> list[Options]:
    """The first host of each vCenter does the work of all, so that one process keeps the budget. The others get none.

    Hosts share a job if they differ only in their settings. `members` holds each declaration's hosts and settings.
    `vcenter` is from site_check, so a declaration that is left from an earlier run of the role has another.
    """
    own = hostvars[host].get(fact)
    declared = {name: item for name in play_hosts if own and (item := hostvars[name].get(fact))}
    peers = {name: item for name, item in declared.items() if item["vcenter"] == own["vcenter"]}
    if next(iter(peers), None) != host:
        return []
    merged: dict[str, Options] = {}
    for item in peers.values():
        shared = {key: value for key, value in item.items() if key not in ("hosts", "settings")}
        job = merged.setdefault(fingerprint([shared, item["hosts"] is None]), {**shared, "members": []})
        job["members"].append({"hosts": item["hosts"], "settings": item["settings"]})
    surveys = [_survey_options(job) for job in merged.values()]
    return [{**job, "survey": survey, "label": label(survey)} for job, survey in zip(merged.values(), surveys)]


def own_jobs(inputs: Mapping[str, Any], host: str, hostvars: Mapping[str, Any], fact: str) -> list[Options]:
    """A host that is alone has no need to publish its declaration as `fact` first."""
    batch = inputs["batch"]
    return jobs(host, batch, hostvars if len(batch) > 1 else {host: {fact: declaration(inputs, host)}}, fact)


def override_calls(all_jobs: Iterable[Mapping[str, Any]]) -> list[Options]:
    return [{**job["scope"], "esxi_hostname": list(job["overrides"])} for job in all_jobs if job["overrides"]]


def label(options: Mapping[str, Any]) -> str:
    hosts = options.get("esxi_hostname")
    return counted(len(hosts), "host") if hosts else str(options.get("cluster", ""))


def _survey_options(job: Mapping[str, Any]) -> Options:
    hosts = [name for member in job["members"] for name in member["hosts"] or ()]
    rollout = job["rollout"]
    return {
        **job["scope"],
        **({"esxi_hostname": hosts} if hosts else {}),
        "take_over": rollout["take_over"],
        "timeout": rollout["reboot_timeout"],
    }


def _is_named(host: Mapping[str, str], names: Iterable[str]) -> bool:
    """The modules take a name, a MOID or an inventory path, and have checked that it means one host."""
    return any(
        name == host["moid"] or folded(name.rstrip("/").rpartition("/")[2]) == folded(host["name"]) for name in names
    )


def _settings_of(host: Mapping[str, str], job: Mapping[str, Any]) -> dict[str, Options]:
    mine = [item["settings"] for item in job["members"] if not item["hosts"] or _is_named(host, item["hosts"])]
    if any(item != mine[0] for item in mine):
        raise InvalidInput(f"Two hosts of the play declare different settings for {host['name']}.")
    settings = dict(mine[0])
    for name, override in job["overrides"].items():
        if _is_named(host, [name]):
            settings.update(override)
    return settings


def _stage_calls(job: Mapping[str, Any], hosts: Iterable[Mapping[str, str]], stage: str) -> list[Options]:
    """One call for all the hosts that share a stage's settings."""
    calls: dict[str, Options] = {}
    for host in hosts:
        if options := _settings_of(host, job)[stage]:
            start = {**options, **job["scope"], "on_unreachable": job["on_unreachable"], "esxi_hostname": []}
            calls.setdefault(fingerprint(options), start)["esxi_hostname"].append(host["moid"])
    if stage == "driver":
        more = {"take_over": job["rollout"]["take_over"], "check_privileges": job["allow_reboot"]}
    else:
        more = {"on_no_match": "skip"} if job["is_part_of_play"] else {}
    return [{**call, **more} for call in calls.values()]


def calls(all_jobs: Sequence[Mapping[str, Any]], surveys: Mapping[str, Any]) -> dict[str, list[Options]]:
    """The options of every configuring call, by stage. `surveys` has each job's hosts."""
    surveyed = list(zip(all_jobs, module_results([surveys])))
    by_stage = {
        stage: [call for job, survey in surveyed for call in _stage_calls(job, survey["hosts"], stage)]
        for stage in STAGES
    }
    migrations = [
        {**job["vgpu_migration"], "cluster": cluster}
        for job, survey in surveyed
        for cluster in dict.fromkeys(host["cluster_moid"] for host in survey["hosts"])
        if job["vgpu_migration"] and cluster
    ]
    return {**by_stage, "vgpu_migration": list({fingerprint(call): call for call in migrations}.values())}


def _pending(configured: Iterable[Any]) -> set[str]:
    rows = [row for result in module_results(configured) for row in result.get("hosts", ())]
    return {row["moid"] for row in rows if row["reboot_required"]}


def plan_calls(
    all_jobs: Sequence[Mapping[str, Any]], surveys: Mapping[str, Any], configured: Sequence[Any]
) -> list[Options]:
    """For each job with leave to reboot and something to do, the job and the options that plan its rollout."""
    pending, planned = _pending(configured), []
    for job, survey in zip(all_jobs, module_results([surveys])):
        mine = [host["moid"] for host in survey["hosts"] if host["moid"] in pending]
        if job["allow_reboot"] and (mine or survey["interrupted"]):
            limits = {key: job["rollout"][key] for key in ("max_unavailable", "pinned_vms")}
            assumed = {
                "assume_vgpu_migration": {key: job["vgpu_migration"].get(key) for key in ("enabled", "drs_automation")}
            }
            planned.append({"job": job, "options": {**job["survey"], **limits, **assumed, "pending": mine}})
    return planned


def released_a_gpu(registered: Sequence[Any]) -> bool:
    """gpu_graphics leaves a GPU in passthrough alone, so one that was just given back still needs its turn."""
    results = [item for item in module_results(registered) if item.get("changed")]
    devices = [device for item in results for row in item["hosts"] for device in row["devices"]]
    return any(device["kind"] == "gpu" and not device["enabled"] for device in devices)


def batches(plans: Mapping[str, Any]) -> list[Options]:
    """The options of each step of each batch. Hosts that only need their journal closed come first."""
    leftovers, proper = [], []
    for plan in module_results([plans]):
        job = plan[plan["ansible_loop_var"]]["job"]
        if plan["leftovers"]:
            leftovers.append(_batch(job, plan["leftovers"], reboots=False))
        proper += [_batch(job, hosts, reboots=True) for hosts in plan["batches"]]
    return leftovers + proper


def _batch(job: Mapping[str, Any], hosts: Sequence[Mapping[str, str]], reboots: bool) -> Options:
    rollout, names = job["rollout"], [host["name"] for host in hosts]
    common = {**job["scope"], "take_over": rollout["take_over"], "on_unreachable": "fail"}
    maintenance = {**common, "purpose": "rollout", "timeout": rollout["maintenance_timeout"]}
    entering = {key: rollout[key] for key in ("max_unavailable", "pinned_vms", "vsan_mode") if key in rollout}
    driver = [{**call, **common, "allow_reboot": True} for call in _stage_calls(job, hosts, "driver") if reboots]
    work = "maintenance mode, reboot, back in service" if reboots else "finish an interrupted run"
    return {
        "names": names,
        "moids": [host["moid"] for host in hosts],
        "label": listing(names),
        "reboots": reboots,
        "changes": [f"{name}: {work}" for name in names],
        "enter": {**maintenance, **entering},
        "driver": driver,
        "graphics": _stage_calls(job, hosts, "graphics") if driver else [],
        "reboot": {**common, "purpose": "rollout", "timeout": rollout["reboot_timeout"]},
        "leave": maintenance,
    }


def failure_message(batch: Mapping[str, Any], failed: Mapping[str, Any], released: Mapping[str, Any]) -> str:
    causes = [str(item.get("msg", "")) for item in module_results([failed]) if item.get("failed")]
    stuck = [row["name"] for row in released.get("hosts", ()) if row["in_maintenance"] and row["managed"]]
    if "hosts" not in released:
        advice = "vCenter did not answer afterwards. Run this again in ten minutes, or at once with esxi_gpu_take_over."
    elif stuck:
        advice = (
            f"Still in maintenance mode: {listing(stuck)}. Mend the cause and run this again, which goes on from "
            "there. To put a host back into service as it is, run gpuops.vsphere.host_maintenance with state absent."
        )
    else:
        advice = "Mend the cause and run this again."
    return f"The rollout stopped at {batch['label']}, and no further host was touched. {' '.join(causes)} {advice}"


def result(configured: Sequence[Any], surveys: Mapping[str, Any], plans: Mapping[str, Any]) -> Options:
    """`pending` needs leave to reboot. `hosts_skipped` were out on someone else's behalf, or unreachable."""
    surveyed, planned = module_results([surveys]), module_results([plans])
    handled = {host["moid"] for plan in planned for host in plan["hosts"]}
    waiting = _pending(configured) | {host["moid"] for survey in surveyed for host in survey["interrupted"]}
    rebooted = [name for batch in batches(plans) if batch["reboots"] for name in batch["names"]]
    summary = outcome(configured, hosts="hosts", hosts_skipped="hosts_skipped")
    unreachable = [row for row in summary["hosts_skipped"] if row["reason"] in ("disconnected", "not_responding")]
    left_out = {row["moid"]: row for row in unreachable + [row for plan in planned for row in plan["hosts_skipped"]]}
    devices = [device for row in summary["hosts"] for device in row.get("devices", ())]
    return {
        "changes": summary["changes"] + [line for batch in batches(plans) for line in batch["changes"]],
        "rebooted": rebooted,
        "pending": [
            host["name"] for survey in surveyed for host in survey["hosts"] if host["moid"] in waiting - handled
        ],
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


def is_settled(rehearsed: Mapping[str, Any]) -> bool:
    return not (rehearsed.get("changes") or rehearsed.get("pending"))


def _leads_to_vgpu(row: Mapping[str, Any]) -> bool:
    """A driver (whose rows have no devices), Shared Direct, or a GPU that leaves passthrough."""
    return "devices" not in row or any(
        item.get("graphics_type") == "shared_direct" or (item.get("kind") == "gpu" and not item["enabled"])
        for item in row["devices"]
    )
