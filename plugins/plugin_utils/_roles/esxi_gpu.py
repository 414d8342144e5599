"""Turns the declarations of a play's hosts into the module calls of the role esxi_gpu."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import (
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
from ...module_utils._hosts.groups import CONTROLLER_NAMES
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
    else:
        hosts = _narrowed(inputs, hosts, inventory_hostname)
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


def _narrowed(
    inputs: Mapping[str, Any], hosts: tuple[str, ...] | None, inventory_hostname: str
) -> tuple[str, ...] | None:
    """The hosts where the play's hosts only run the role. No attempt to narrow may end in the whole cluster."""
    if inputs["hostname"] not in (None, inventory_hostname):
        if hosts or inventory_hostname not in CONTROLLER_NAMES:
            raise InvalidInput(
                f"esxi_gpu_hostname is set, but {inventory_hostname} only runs the role and is no ESXi host to "
                "prepare. Name the hosts in esxi_gpu_hosts alone."
            )
        return selector(inputs["hostname"], "esxi_gpu_hostname")
    limited_to = {part.strip() for part in (inputs.get("limit") or "").split(",")} - {"", "all", *CONTROLLER_NAMES}
    if limited_to and not hosts and inputs["scope"] == "auto":
        raise InvalidInput(
            f"--limit {inputs['limit']} does not narrow a play on {inventory_hostname}, which would prepare the whole "
            "cluster. Name the hosts in esxi_gpu_hosts, or set esxi_gpu_scope to cluster if all of them are meant."
        )
    return hosts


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
    return [{**job, "survey": _survey_options(job)} for job in merged.values()]


def own_jobs(inputs: Mapping[str, Any], host: str, hostvars: Mapping[str, Any], fact: str) -> list[Options]:
    """A host that is alone has no need to publish its declaration as `fact` first."""
    batch = inputs["batch"]
    return jobs(host, batch, hostvars if len(batch) > 1 else {host: {fact: declaration(inputs, host)}}, fact)


def survey_calls(all_jobs: Iterable[Mapping[str, Any]]) -> list[Options]:
    return [job["survey"] for job in all_jobs]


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
        more = {"take_over": job["rollout"]["take_over"]}
    else:
        more = {"on_no_match": "skip"} if job["is_part_of_play"] else {}
    return [{**call, **more, "check_privileges": job["allow_reboot"]} for call in calls.values()]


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


def passthrough_of(registered: Mapping[str, Any], call: Mapping[str, Any]) -> list[Options]:
    """What gpu_passthrough said of the hosts of `call`."""
    return [row for row in outcome([registered], hosts="hosts")["hosts"] if row["moid"] in call["esxi_hostname"]]


def pending_hosts(configured: Iterable[Any]) -> set[str]:
    return {row["moid"] for row in outcome(configured, hosts="hosts")["hosts"] if row["reboot_required"]}


def plan_calls(
    all_jobs: Sequence[Mapping[str, Any]], surveys: Mapping[str, Any], configured: Sequence[Any]
) -> list[Options]:
    """For each job that may reboot and has something to do, the job and the options that plan its rollout."""
    pending, planned = pending_hosts(configured), []
    installs = {row["moid"]: row["change"] for row in outcome(configured, hosts="hosts")["hosts"] if row.get("change")}
    for job, survey in zip(all_jobs, module_results([surveys])):
        mine = [host["moid"] for host in survey["hosts"] if host["moid"] in pending]
        if job["allow_reboot"] and (mine or survey["interrupted"]):
            assumed = {key: job["vgpu_migration"].get(key) for key in ("enabled", "drs_automation", "stun_time_limit")}
            options = {**job["survey"], **_entering(job["rollout"]), "assume_vgpu_migration": assumed, "pending": mine}
            planned.append({"job": job, "options": options, "installs": installs})
    return planned


def options_of(planning: Iterable[Mapping[str, Any]]) -> list[Options]:
    return [item["options"] for item in planning]


def batches(planning: Sequence[Mapping[str, Any]], plans: Mapping[str, Any]) -> list[Options]:
    """The options of each step of each batch. Hosts that only need their journal closed come first."""
    leftovers, proper = [], []
    for call, plan in zip(planning, module_results([plans])):
        if plan["leftovers"]:
            leftovers.append(_batch(call, plan, plan["leftovers"], reboots=False))
        proper += [_batch(call, plan, hosts, reboots=True) for hosts in plan["batches"]]
    return leftovers + proper


def _batch(
    call: Mapping[str, Any], plan: Mapping[str, Any], hosts: Sequence[Mapping[str, str]], reboots: bool
) -> Options:
    job, names, moids = call["job"], [host["name"] for host in hosts], [host["moid"] for host in hosts]
    rollout = job["rollout"]
    common = {**job["scope"], "take_over": rollout["take_over"], "on_unreachable": "fail"}
    maintenance = {**common, "purpose": "rollout", "timeout": rollout["maintenance_timeout"]}
    driver = [{**item, **common, "allow_reboot": True} for item in _stage_calls(job, hosts, "driver") if reboots]
    # Those of every host, since DRS may start a VM again on a host that is yet to go down.
    planned = [vm["moid"] for vm in (*plan["outages"], *plan["vms_off"])]
    return {
        "names": names,
        "moids": moids,
        "label": listing(names),
        "reboots": reboots,
        # A host that an interrupted run has rebooted already is only checked and returned to service.
        "rebooted": [host["name"] for host in hosts if reboots and host["moid"] in call["options"]["pending"]],
        "installs": [call["installs"][moid] for moid in moids if reboots and moid in call["installs"]],
        **{key: [vm for vm in plan[key] if vm["host_moid"] in moids] for key in ("outages", "vms_off")},
        "enter": {**maintenance, **_entering(rollout), "planned_outages": planned},
        "driver": driver,
        "graphics": _stage_calls(job, hosts, "graphics") if driver else [],
        "reboot": {**common, "purpose": "rollout", "timeout": rollout["reboot_timeout"]},
        "leave": maintenance,
    }


def _entering(rollout: Mapping[str, Any]) -> Options:
    return {key: rollout[key] for key in ("max_unavailable", "pinned_vms", "vsan_mode") if key in rollout}


def is_settled(rehearsed: Mapping[str, Any]) -> bool:
    return not (rehearsed.get("changes") or rehearsed.get("pending"))
