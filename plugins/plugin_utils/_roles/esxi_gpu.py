"""Turns the declarations of a play's hosts into the jobs and groups that the role esxi_gpu loops over."""

from __future__ import annotations

import os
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
    tidy,
    whole_number,
)
from ...module_utils._hosts.groups import CONTROLLER_NAMES
from ...module_utils._rollout.resync import VSAN_MODES
from .._sealing import sealed
from .common import Options, fingerprint, given, mapping, named_items, scope_of

STAGES = ("graphics", "passthrough", "driver")
OVERRIDABLE = ("graphics", "passthrough")
CLUSTER_KEYS = ("name", "datacenter", *STAGES, "vgpu_migration", "overrides")
KEYS_OF_THE_ROLE = ("datacenter", "cluster", "cluster_name", "esxi_hostname", "allow_reboot")
LIMITS = ("max_unavailable", "maintenance_timeout", "reboot_timeout", "drain_timeout")
ASSUMED_OF_MIGRATION = ("enabled", "drs_automation", "stun_time_limit")


def declaration(inputs: Mapping[str, Any], inventory_hostname: str) -> Options:
    """What one inventory host declares. Empty if `esxi_gpu_hosts` leaves that host out."""
    hosts = selector(inputs["hosts"], "esxi_gpu_hosts")
    scope = inputs["scope"]
    if scope == "play" or (scope == "auto" and inventory_hostname not in CONTROLLER_NAMES):
        if inputs["clusters"]:
            raise InvalidInput(
                "esxi_gpu_clusters works only in a play on localhost, or with esxi_gpu_scope: cluster. In a play that "
                "targets ESXi hosts, put each cluster's settings into group_vars."
            )
        own = one_name(inputs["hostname"], "esxi_gpu_hostname")
        if hosts and not {folded(own), folded(inventory_hostname)} & set(map(folded, hosts)):
            if own == inventory_hostname:
                _require_one_in_play(hosts, inputs.get("play_hosts") or ())
            return {}
        hosts = (own,)
    elif scope == "auto" and set(inputs.get("play_hosts") or ()) - set(CONTROLLER_NAMES):
        # `hosts: all` may include localhost, which must not widen a play over ESXi hosts to their whole cluster.
        return {}
    else:
        hosts = _narrowed(inputs, hosts, inventory_hostname)
    if inputs["vsan_mode"] not in (None, *VSAN_MODES):
        raise InvalidInput(f"esxi_gpu_vsan_mode must be one of {listing(VSAN_MODES)}, not {inputs['vsan_mode']!r}.")
    if not hosts and inputs["cluster"] is None and not inputs["clusters"]:
        raise InvalidInput(
            "Name the hosts to prepare: set gpuops_vsphere_cluster, esxi_gpu_cluster, esxi_gpu_clusters or "
            "esxi_gpu_hosts."
        )
    overrides, clusters = _overrides(inputs["overrides"], "esxi_gpu_overrides"), _clusters(inputs)
    return {
        "vcenter": inputs["vcenter"],
        "hosts": list(hosts) if hosts else None,
        "settings": _settings({stage: inputs[stage] for stage in STAGES}, "esxi_gpu_"),
        "overrides": overrides,
        "vgpu_migration": sealed(mapping(inputs["vgpu_migration"], "esxi_gpu_vgpu_migration")),
        "clusters": clusters,
        # For the hosts that esxi_gpu_hosts and esxi_gpu_overrides name, only vCenter knows the cluster.
        "to_list": [cluster["scope"] for cluster in clusters] if hosts or overrides else [],
        "on_unreachable": inputs["on_unreachable"],
        # With `serial`, the hosts that have a device may all be in other batches.
        "is_part_of_play": len(inputs.get("batch") or ()) < len(inputs.get("play_hosts") or ()),
        "rollout": {
            "scope": scope_of(inputs),
            **{key: inputs[key] for key in ("pinned_vms", "vsan_mode")},
            **{key: boolean(inputs[key], f"esxi_gpu_{key}") for key in ("allow_reboot", "take_over", "drain_nodes")},
            **{key: whole_number(inputs[key], f"esxi_gpu_{key}", 1) for key in LIMITS},
            **{key: _task_file(inputs[key], f"esxi_gpu_{key}") for key in ("before_batch", "after_batch")},
        },
    }


def _task_file(value: object, variable: str) -> str | None:
    """Left relative, it would be looked for among the role's own files."""
    if value is None or not str(value).strip():
        return None
    path = os.path.abspath(os.path.expanduser(str(value).strip()))
    if not os.path.isfile(path):
        raise InvalidInput(f"{variable} must be a file of tasks, but there is no file {path}.")
    return path


def _overrides(value: object, variable: str) -> dict[str, Options]:
    return {
        one_name(name, variable): _settings(
            known_keys(settings, OVERRIDABLE, f"{variable}['{name}']"), f"{variable}['{name}']."
        )
        for name, settings in mapping(value, variable).items()
    }


def _clusters(inputs: Mapping[str, Any]) -> list[Options]:
    """The settings of each item of esxi_gpu_clusters. It is `chosen` unless esxi_gpu_cluster names another."""
    items = list(map(given, named_items(inputs["clusters"], "esxi_gpu_clusters", within="datacenter")))
    only = None if inputs["cluster"] is None else tidy(one_name(inputs["cluster"], "esxi_gpu_cluster"))
    clusters = []
    for index, item in enumerate(items):
        where = f"esxi_gpu_clusters[{index}]"
        known_keys(item, CLUSTER_KEYS, where)
        datacenter = item.get("datacenter", inputs["datacenter"])
        migration = mapping(item.get("vgpu_migration", inputs["vgpu_migration"]), f"{where}.vgpu_migration")
        clusters.append(
            {
                "scope": scope_of({"datacenter": datacenter, "cluster": item["name"]}),
                "chosen": only in (None, tidy(item["name"])),
                "settings": _settings({stage: item[stage] for stage in STAGES if stage in item}, f"{where}."),
                "overrides": _overrides(item.get("overrides"), f"{where}.overrides"),
                "vgpu_migration": sealed(migration),
            }
        )
    chosen = [cluster["scope"] for cluster in clusters if cluster["chosen"]]
    if only and clusters and not chosen:
        hint = near_names(only, (item["name"] for item in items))
        raise InvalidInput(f"esxi_gpu_cluster is '{only}', which is not in esxi_gpu_clusters.{hint}")
    if only and len(chosen) > 1:
        raise InvalidInput(
            f"esxi_gpu_cluster is '{only}', and esxi_gpu_clusters has {len(chosen)} clusters of that name. Name them "
            "by their inventory paths, or narrow the run with esxi_gpu_hosts."
        )
    if len(_hot_migration(clusters)) > 1:
        raise InvalidInput(
            "vgpu_migration.enabled is one setting of the whole vCenter, but esxi_gpu_clusters has it both on and off. "
            "Give every cluster the same value."
        )
    return clusters


def _hot_migration(clusters: Iterable[Mapping[str, Any]]) -> set[bool]:
    values = (cluster["vgpu_migration"].get("enabled") for cluster in clusters)
    return {boolean(value, "vgpu_migration.enabled") for value in values if value is not None}


def _for_each_cluster(item: Mapping[str, Any], listed: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """The declaration as one for each of its clusters. `listed` has gpu_info's result for each scope of `to_list`."""
    if not item["clusters"]:
        yield item
        return
    hosts_of = {fingerprint(result["esxi_gpu_place"]): result["hosts"] for result in listed}
    members = [hosts_of.get(fingerprint(cluster["scope"]), []) for cluster in item["clusters"]]
    chosen = [(cluster, hosts) for cluster, hosts in zip(item["clusters"], members) if cluster["chosen"]]
    _require_among(item["overrides"], [host for hosts in members for host in hosts], "esxi_gpu_overrides")
    _require_among(item["hosts"] or (), [host for cluster, hosts in chosen for host in hosts], "esxi_gpu_hosts")
    for cluster, hosts in chosen:
        named = _among(item["hosts"] or (), hosts)
        if item["hosts"] and not named:
            continue
        overrides = {name: item["overrides"][name] for name in _among(item["overrides"], hosts)}
        for name, own in cluster["overrides"].items():
            overrides[name] = {**overrides.get(name, {}), **own}
        yield {
            **item,
            "hosts": named or None,
            "settings": {**item["settings"], **cluster["settings"]},
            "overrides": overrides,
            "vgpu_migration": cluster["vgpu_migration"],
            "rollout": {**item["rollout"], "scope": cluster["scope"]},
        }


def _among(names: Iterable[str], hosts: Iterable[Mapping[str, str]]) -> list[str]:
    find = _by_host((name, {"name": name}) for name in names)
    return list(dict.fromkeys(match["name"] for host in hosts for match in find(host)))


def _require_among(names: Iterable[str], hosts: Sequence[Mapping[str, str]], variable: str) -> None:
    for name in sorted(set(names) - set(_among(names, hosts))):
        hint = near_names(name, (host["name"] for host in hosts))
        raise InvalidInput(f"{variable} names '{name}', which is in none of the clusters to prepare.{hint}")


def _narrowed(
    inputs: Mapping[str, Any], hosts: tuple[str, ...] | None, inventory_hostname: str
) -> tuple[str, ...] | None:
    """The ESXi hosts to prepare from localhost or a jump host. A failed attempt to narrow must never select all."""
    if inputs["hostname"] not in (None, inventory_hostname):
        if hosts or inventory_hostname not in CONTROLLER_NAMES:
            raise InvalidInput(
                f"esxi_gpu_hostname is set, but {inventory_hostname} only runs the role and is not an ESXi host to "
                "prepare. Remove esxi_gpu_hostname, and name the hosts in esxi_gpu_hosts."
            )
        return selector(inputs["hostname"], "esxi_gpu_hostname")
    limited_to = {part.strip() for part in (inputs.get("limit") or "").split(",")} - {"", "all", *CONTROLLER_NAMES}
    if limited_to and not hosts and inputs["scope"] == "auto":
        raise InvalidInput(
            f"--limit {inputs['limit']} does not narrow a play on {inventory_hostname}, which would prepare the whole "
            "cluster. Name the hosts in esxi_gpu_hosts, or set esxi_gpu_scope: cluster to prepare all of them."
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
            raise InvalidInput(f"{prefix}{stage} cannot have the key {key}. Use the role's own variable for it.")
    return settings


def jobs(declarations: Iterable[Mapping[str, Any]], listed: Sequence[Mapping[str, Any]] = ()) -> list[Options]:
    """Declarations share a job if they differ only in their hosts and settings, which `members` keeps.

    A job's `rollout` has its limits, and as `search` the options that find its hosts.
    """
    merged: dict[str, Options] = {}
    for item in (each for declared in declarations for each in _for_each_cluster(declared, listed)):
        shared = {key: value for key, value in item.items() if key not in ("hosts", "settings")}
        job = merged.setdefault(fingerprint([shared, item["hosts"] is None]), {**shared, "members": []})
        job["members"].append({"hosts": item["hosts"], "settings": item["settings"]})
    # vGPU hot migration is one setting of the vCenter, so a job that switches it does so for all jobs.
    hot_migration = _hot_migration(merged.values())
    for job in merged.values():
        assumed = {**job["vgpu_migration"], **({"enabled": min(hot_migration)} if len(hot_migration) == 1 else {})}
        scope, named = job["rollout"]["scope"], [name for member in job["members"] for name in member["hosts"] or ()]
        job["rollout"] = {
            **job["rollout"],
            "label": counted(len(named), "host") if named else str(scope["cluster"]),
            "search": {**scope, "esxi_hostname": named} if named else scope,
            "overridden": list(job["overrides"]),
            "vgpu_migration": {key: assumed.get(key) for key in ASSUMED_OF_MIGRATION},
        }
    return list(merged.values())


def groups(all_jobs: Sequence[Mapping[str, Any]], found: Sequence[Mapping[str, Any]]) -> dict[str, list[Options]]:
    """For each setting, the `hosts` that get the same `options`. `found` has host_rollout_info's result for each job.

    `rollouts` are those of the jobs, with their `hosts` and whether an earlier run was `interrupted`.
    """
    by_stage: dict[str, dict[str, Options]] = {stage: {} for stage in ("vgpu_migration", *STAGES)}
    rollouts = []
    _refuse_repeated_clusters([result for job, result in zip(all_jobs, found) if job["clusters"]])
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
                by_stage["vgpu_migration"][fingerprint(options)] = {"options": options, "label": host["cluster"]}
    return {**{stage: list(same.values()) for stage, same in by_stage.items()}, "rollouts": rollouts}


def _refuse_repeated_clusters(found: Iterable[Mapping[str, Any]]) -> None:
    """A name, a path and a MOID can all mean one cluster, whose items would then undo each other on every run."""
    first_names: dict[str, str] = {}
    for result in (result for result in found if result["hosts"]):
        name, moid = result["esxi_gpu_rollout"]["scope"]["cluster"], result["hosts"][0]["cluster_moid"]
        if moid in first_names:
            raise InvalidInput(f"esxi_gpu_clusters declares one cluster twice, as '{first_names[moid]}' and '{name}'.")
        first_names[moid] = name


def _options_of_the_role(job: Mapping[str, Any], stage: str) -> Options:
    rollout = job["rollout"]
    options = {**rollout["scope"], "on_unreachable": job["on_unreachable"], "check_privileges": rollout["allow_reboot"]}
    if stage == "driver":
        return {**options, "take_over": rollout["take_over"]}
    options["when_in_use"] = "defer" if rollout["allow_reboot"] else "fail"
    return {**options, "on_no_match": "skip"} if job["is_part_of_play"] else options


def _with_settings(hosts: Iterable[Mapping[str, str]], job: Mapping[str, Any]) -> Iterator[tuple[Any, Options]]:
    for_all = [member["settings"] for member in job["members"] if not member["hosts"]]
    declared = _by_host((name, member["settings"]) for member in job["members"] for name in member["hosts"] or ())
    overrides = _by_host(job["overrides"].items())
    for host in hosts:
        first, *others = for_all or declared(host)
        if any(other != first for other in others):
            raise InvalidInput(
                f"Two hosts of the play declare different settings for {host['name']}. "
                "List that ESXi host only once in the inventory."
            )
        yield host, dict(ChainMap(*reversed(overrides(host)), first))


def _by_host(named: Iterable[tuple[str, Options]]) -> Callable[[Mapping[str, str]], list[Options]]:
    """The modules take a name, a MOID or an inventory path, and have checked that it means one host."""
    by_moid, by_name = defaultdict(list), defaultdict(list)
    for name, value in named:
        by_moid[name].append(value)
        by_name[folded(name.rstrip("/").rpartition("/")[2])].append(value)
    return lambda host: by_moid[host["moid"]] + by_name[folded(host["name"])]
