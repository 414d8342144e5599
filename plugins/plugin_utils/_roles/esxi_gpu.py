"""Turns the declarations of a play's hosts into the jobs and groups that the role esxi_gpu loops over."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from ...module_utils._rollout.resync import VSAN_MODES
from .._sealing import sealed
from .common import Options, fingerprint, mapping, scope_of

STAGES = ("graphics", "passthrough", "driver")
OVERRIDABLE = ("graphics", "passthrough")
KEYS_OF_THE_ROLE = ("datacenter", "cluster", "cluster_name", "esxi_hostname", "allow_reboot")
LIMITS = ("max_unavailable", "maintenance_timeout", "reboot_timeout")
ASSUMED_OF_MIGRATION = ("enabled", "drs_automation", "stun_time_limit")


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
        "hosts": list(hosts) if hosts else None,
        "settings": _settings({stage: inputs[stage] for stage in STAGES}, "esxi_gpu_"),
        "overrides": overrides,
        "vgpu_migration": sealed(mapping(inputs["vgpu_migration"], "esxi_gpu_vgpu_migration")),
        "on_unreachable": inputs["on_unreachable"],
        # With `serial`, the hosts that have a device may all be in other batches.
        "is_part_of_play": len(inputs.get("batch") or ()) < len(inputs.get("play_hosts") or ()),
        "rollout": {
            "scope": scope_of(inputs),
            **{key: inputs[key] for key in ("pinned_vms", "vsan_mode")},
            **{key: boolean(inputs[key], f"esxi_gpu_{key}") for key in ("allow_reboot", "take_over")},
            **{key: whole_number(inputs[key], f"esxi_gpu_{key}", 1) for key in LIMITS},
        },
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


def jobs(declarations: Iterable[Mapping[str, Any]]) -> list[Options]:
    """Declarations share a job if they differ only in their hosts and settings, which `members` keeps.

    A job's `rollout` has its limits, and as `search` the options that find its hosts.
    """
    merged: dict[str, Options] = {}
    for item in declarations:
        shared = {key: value for key, value in item.items() if key not in ("hosts", "settings")}
        job = merged.setdefault(fingerprint([shared, item["hosts"] is None]), {**shared, "members": []})
        job["members"].append({"hosts": item["hosts"], "settings": item["settings"]})
    for job in merged.values():
        scope, named = job["rollout"]["scope"], [name for member in job["members"] for name in member["hosts"] or ()]
        job["rollout"] = {
            **job["rollout"],
            "label": counted(len(named), "host") if named else str(scope["cluster"]),
            "search": {**scope, "esxi_hostname": named} if named else scope,
            "overridden": list(job["overrides"]),
            "vgpu_migration": {key: job["vgpu_migration"].get(key) for key in ASSUMED_OF_MIGRATION},
        }
    return list(merged.values())


def groups(all_jobs: Sequence[Mapping[str, Any]], found: Sequence[Mapping[str, Any]]) -> dict[str, list[Options]]:
    """For each setting, the `hosts` that get the same `options`. `found` has host_rollout_info's result for each job.

    `rollouts` are those of the jobs, with their `hosts` and whether an earlier run was `interrupted`.
    """
    by_stage: dict[str, dict[str, Options]] = {stage: {} for stage in ("vgpu_migration", *STAGES)}
    rollouts = []
    for number, (job, result) in enumerate(zip(all_jobs, found)):
        moids = [host["moid"] for host in result["hosts"]]
        rollouts.append({**job["rollout"], "hosts": moids, "interrupted": bool(result["interrupted"])})
        for host, settings in _with_settings(result["hosts"], job):
            for stage in filter(settings.get, STAGES):
                options = {**settings[stage], **_options_of_the_role(job, stage)}
                group = by_stage[stage].setdefault(fingerprint([number, options]), {"options": options, "hosts": []})
                group["hosts"].append(host["moid"])
                group["label"] = counted(len(group["hosts"]), "host")
            if job["vgpu_migration"] and (cluster := host["cluster_moid"]):
                options = {**job["vgpu_migration"], "cluster": cluster}
                by_stage["vgpu_migration"][fingerprint(options)] = {"options": options, "label": cluster}
    return {**{stage: list(same.values()) for stage, same in by_stage.items()}, "rollouts": rollouts}


def _options_of_the_role(job: Mapping[str, Any], stage: str) -> Options:
    rollout = job["rollout"]
    options = {**rollout["scope"], "on_unreachable": job["on_unreachable"], "check_privileges": rollout["allow_reboot"]}
    if stage == "driver":
        return {**options, "take_over": rollout["take_over"]}
    return {**options, "on_no_match": "skip"} if job["is_part_of_play"] else options


def _with_settings(hosts: Iterable[Mapping[str, str]], job: Mapping[str, Any]) -> Iterator[tuple[Any, Options]]:
    for_all = [member["settings"] for member in job["members"] if not member["hosts"]]
    declared = _by_host((name, member["settings"]) for member in job["members"] for name in member["hosts"] or ())
    overrides = _by_host(job["overrides"].items())
    for host in hosts:
        first, *others = for_all or declared(host)
        if any(other != first for other in others):
            raise InvalidInput(f"Two hosts of the play declare different settings for {host['name']}.")
        yield host, dict(ChainMap(*reversed(overrides(host)), first))


def _by_host(named: Iterable[tuple[str, Options]]) -> Callable[[Mapping[str, str]], list[Options]]:
    """The modules take a name, a MOID or an inventory path, and have checked that it means one host."""
    by_moid, by_name = defaultdict(list), defaultdict(list)
    for name, value in named:
        by_moid[name].append(value)
        by_name[folded(name.rstrip("/").rpartition("/")[2])].append(value)
    return lambda host: by_moid[host["moid"]] + by_name[folded(host["name"])]
