"""The steps that delete Kubeflow's objects: all of them, or those that a declaration no longer has."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ..._core.documents import Json, dig, name_of
from ..._core.errors import PreconditionFailed
from ..._core.plan import Plan, Step
from ..._kube.io.client import Kube
from ..declaration import Wanted, setting_lines
from ..installed import Record
from ..objects import CLAIM, CRD, Key, change_lines, key_of
from ..ownership import (
    PROFILE,
    foreign_controllers,
    holds_data,
    is_part_of,
    removal_stages,
    spare_shared,
    used_by_others,
)
from ..release import components_running
from . import objects as cluster
from .cluster import RECORD_PATH
from .objects import Kinds

NOTHING: Json = {"kubeflow": None, "images": [], "images_left": [], "kept": []}
PROFILE_CRD = "profiles.kubeflow.org"


def tracked(lines: Callable[[Sequence[Key]], list[str]], keys: Sequence[Key], act: Callable[[list[Key]], None]) -> Step:
    """A step over many objects, which says how far it got if it fails."""
    done: list[str] = []

    def apply() -> None:
        landed: list[Key] = []
        try:
            act(landed)
        finally:
            reached = set(landed)
            done.extend(lines([key for key in keys if key in reached]))

    return Step(lines(keys), apply, done)


def removable(
    kube: Kube, ours: Mapping[Key, Json], unwanted: Sequence[Json], deployments: Sequence[Json], delete_data: bool
) -> tuple[list[Json], list[str]]:
    """Those of `unwanted` that may go, and warnings about those that others depend on."""
    to_delete = [item for item in unwanted if delete_data or not holds_data(item)]
    if not to_delete:
        return [], []
    crds = {name_of(item): item for item in ours.values() if item["kind"] == CRD}
    asked = [crd for name, crd in crds.items() if delete_data or name == PROFILE_CRD or is_part_of(crd, "cert_manager")]
    instances = [item for crd in asked for item in cluster.read_instances(kube, crd)]
    profiles = [item for item in instances if item["kind"] == PROFILE]
    if delete_data:
        to_delete = [*profiles, *(item for item in to_delete if item["kind"] != PROFILE)]
    users = used_by_others(instances, set(map(name_of, profiles)))
    return spare_shared(to_delete, users, foreign_controllers(deployments))


def deletion_step(kube: Kube, kinds: Kinds, to_delete: Sequence[Json], timeout: int) -> Step:
    stages = removal_stages(to_delete)

    def delete(landed: list[Key]) -> None:
        for stage in stages:
            if stage[0]["kind"] == PROFILE:
                _delete_profiles(kube, kinds, stage, landed, timeout)
            else:
                cluster.delete_all(kube, kinds, stage, landed, timeout)

    def data_lines(keys: Sequence[Key]) -> dict[Key, str]:
        """Objects that contain data are always named, however many other objects are deleted."""
        data = [key for key in keys if key.kind.partition(".")[0] in (PROFILE, CLAIM, "Namespace")]
        return {key: f"{key}: delete, with its data" for key in data}

    def lines(keys: Sequence[Key]) -> list[str]:
        named = data_lines(keys)
        return [*named.values(), *change_lines([key for key in keys if key not in named], "delete")]

    ordered = [key_of(item) for stage in stages for item in stage]
    return replace(tracked(lines, ordered, delete), disruptions=list(data_lines(ordered).values()))


def _delete_profiles(kube: Kube, kinds: Kinds, profiles: Sequence[Json], landed: list[Key], timeout: int) -> None:
    """Their namespaces go while the controllers that clean up in them still run."""
    kinds.known[key_of(profiles[0]).kind] = [profiles[0]["apiVersion"], "profiles"]
    controller = kube.find("/apis/apps/v1/namespaces/kubeflow/deployments/profiles-deployment")
    owned = {}
    for profile in profiles:
        path = f"/api/v1/namespaces/{name_of(profile)}"
        owners = dig(kube.find(path), "metadata", "ownerReferences") or ()
        if any(owner["uid"] == profile["metadata"]["uid"] for owner in owners):
            owned[Key("Namespace", "", name_of(profile))] = path
        if controller is None and dig(profile, "metadata", "finalizers"):
            # An earlier removal took the only controller that would release it.
            kube.patch(kinds.path(profile), {"metadata": {"finalizers": None}})
    cluster.delete_all(kube, kinds, profiles, landed, timeout)
    cluster.wait_until_gone(kube, owned, timeout)


def plan_removal(kube: Kube, wanted: Wanted, before: Record | None, deployments: Sequence[Json]) -> Plan:
    if before is None:
        if "base" in components_running(
            [name_of(item) for item in deployments if key_of(item).namespace == "kubeflow"]
        ):
            raise PreconditionFailed(
                "This module has no record of installing the cluster's Kubeflow, so it does not remove it. Remove "
                "Kubeflow with the tool that installed it."
            )
        return Plan(NOTHING, before={}, after={}, unmet=[])
    kinds = Kinds(kube, (), before.kinds)
    ours = cluster.read_ours(kube, kinds)
    to_delete, warnings = removable(kube, ours, list(ours.values()), deployments, wanted.delete_data)
    kept = sorted(ours.keys() - set(map(key_of, to_delete)))
    after = replace(before, chosen=[], components=[], expose={})
    steps = []
    if after != before:
        steps.append(Step(setting_lines(before, after), lambda: kube.apply(RECORD_PATH, after.config_map())))
    if to_delete:
        steps.append(deletion_step(kube, kinds, to_delete, wanted.timeout))
    if not kept:
        steps.append(deletion_step(kube, kinds, [kinds.placed(after.config_map())], wanted.timeout))
    shown = {**before.settings, "objects": sorted(str(key_of(item)) for item in to_delete)}
    return Plan({**NOTHING, "kept": list(map(str, kept))}, steps, shown, {}, warnings=warnings, unmet=[])
