"""The plan that brings a cluster to a declared Kubeflow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..._core.documents import Json, name_of
from ..._core.errors import GpuopsError, InvalidInput, NotAllowed, NotFound, PreconditionFailed, TaskFailed, Unsupported
from ..._core.io.runner import Task
from ..._core.plan import Plan, Step, Unmet
from ..._core.text import listing, near_names, version_numbers
from ..._kube.gpu_node import gpu_nodes
from ..._kube.io.client import Kube
from ..._kube.resources import default_storage_class
from ..._kube_login.io.options import Reached
from ..declaration import Wanted, declared_record, lacks_storage_class, setting_lines
from ..exposure import SERVICE_TYPES, check_expose, exposure_of, leads_outside, with_exposure
from ..images import find_images, moved, why_withdrawn
from ..installed import Record
from ..notebooks import WHOLE_GPU, check_cuda, placement_warnings
from ..objects import (
    CLAIM,
    Key,
    cannot_be_edited,
    change_lines,
    in_order,
    key_of,
    marked,
    with_restarts,
    without_others_fields,
)
from ..ownership import foreign_controllers, refuse_foreign_istio, refuse_foreign_objects
from ..release import NAMESPACES, version_caveat
from ..secrets import opens_data
from ..sizing import free_capacity, needed, shortfall
from . import objects as cluster
from .bundle import Tailored, certificate_data, check_exposure, render, tailor, with_secrets
from .cluster import RECORD_PATH, Ground, read_exposure, read_ground
from .objects import Kinds
from .removal import deletion_step, removable, tracked


@dataclass(frozen=True)
class Difference:
    """`writes` are in the order of applying, and `new` says which of them do not exist yet."""

    objects: list[Json]
    writes: list[Json]
    new: set[Key]
    ours: Mapping[Key, Json] = field(default_factory=dict)

    @cached_property
    def replaced(self) -> dict[Key, Json]:
        """Those of `writes` that have to be deleted first."""
        existing = {key_of(item): item for item in self.writes if key_of(item) in self.ours}
        return {key: item for key, item in existing.items() if cannot_be_edited(item, self.ours[key])}

    def lines(self, keys: Sequence[Key]) -> list[str]:
        edited = [key for key in keys if key not in self.replaced]
        created, updated = ([key for key in edited if (key in self.new) == is_new] for is_new in (True, False))
        again = [f"{key}: delete and create again" for key in keys if key in self.replaced]
        return [*change_lines(created, "create"), *again, *change_lines(updated, "update")]


@dataclass
class Objections:
    """What the checks say. All of them are made, so that one run names every obstacle."""

    warnings: list[str]
    unmet: list[Unmet]
    refusals: list[GpuopsError] = field(default_factory=list)

    def check(self, check: Callable[[], Iterable[str | Unmet] | None]) -> None:
        try:
            found = list(check() or ())
        except GpuopsError as error:
            self.refusals.append(error)
        else:
            self.warnings += [item for item in found if isinstance(item, str)]
            self.unmet += [item for item in found if isinstance(item, Unmet)]

    def require_no_refusal(self, result: Json) -> None:
        if self.refusals:
            messages = [item.message for item in self.refusals] + [item.message for item in self.unmet]
            first = self.refusals[0]
            first.message = " ".join(dict.fromkeys(messages))
            first.result.update(result)
            raise first


def plan_install(task: Task, reached: Reached, wanted: Wanted, before: Record, deployments: Sequence[Json]) -> Plan:
    params, kube, foreign = task.params, reached.kube, foreign_controllers(deployments)
    refuse_foreign_istio(foreign)
    record = declared_record(wanted, before)
    # Asked early, since rendering takes a while. It is asked again once a stored certificate has been looked for.
    has_certificate = certificate_data(params["expose"], ()) is not None
    check_expose(record.expose, wanted.expose, has_certificate or before.expose.get("type") in SERVICE_TYPES)
    ground = read_ground(kube) if kube else None
    offered = {name for node in gpu_nodes(ground.nodes if ground else (), ()) for name in node.allocatable}
    # A pool that has shrunk to nothing keeps its place on the form.
    record = replace(record, gpu_resources=sorted({*record.gpu_resources, *offered} - {WHOLE_GPU}))
    rendered = render(wanted, before, record, "cert_manager" in foreign)
    record = rendered.record
    tailored = tailor(rendered.objects, record)
    kinds = Kinds(kube, tailored.objects, before.kinds)
    difference = _compare(kube, kinds, tailored.objects, wanted, record, params["expose"])
    record = replace(record, kinds=kinds.known)
    objections = Objections([*rendered.warnings, *_cautions(record, tailored)], list(reached.unmet))
    objections.check(lambda: check_exposure(difference.objects))
    if not params["allow_downgrade"]:
        objections.check(lambda: _refuse_downgrade(before, record))
    objections.check(lambda: _refuse_new_passwords(difference))
    objections.check(lambda: _check_images(before, record, tailored, difference))
    declared = set(map(key_of, difference.objects))
    to_delete: list[Json] = []
    if kube and ground:
        added = {*record.components} - {*before.components}
        objections.check(lambda: _check_capacity(ground, record, bool(added) and params["check_resources"] == "fail"))
        objections.check(lambda: _check_fit(ground, record, tailored))
        objections.check(lambda: _check_storage(ground, record, difference, "notebooks" in added))
        edits = [item for item in difference.writes if key_of(item) not in difference.replaced]
        objections.check(lambda: cluster.dry_run(kube, kinds, edits))
        if task.check_mode and params["wait"] and not difference.writes:
            objections.check(lambda: cluster.refuse_stalled(kube))
        unwanted = [item for key, item in difference.ours.items() if key not in declared]
        to_delete, spared = removable(kube, difference.ours, unwanted, deployments, delete_data=False)
        objections.warnings += spared

    def apply(landed: list[Key]) -> None:
        cluster.delete_all(reached.require(), kinds, list(difference.replaced.values()), [], wanted.timeout)
        for is_outside in (False, True):
            part = [item for item in difference.writes if leads_outside(item) == is_outside]
            cluster.apply_all(reached.require(), kinds, part, landed, wanted.timeout)

    steps = []
    if record != before:
        steps.append(
            Step(setting_lines(before, record), lambda: reached.require().apply(RECORD_PATH, record.config_map()))
        )
    if difference.writes:
        steps.append(tracked(difference.lines, [key_of(item) for item in difference.writes], apply))
    if to_delete:
        steps.append(deletion_step(reached.require(), kinds, to_delete, wanted.timeout))

    def summary(is_applied: bool) -> Json:
        hostname, live = record.expose.get("hostname"), kube if is_applied else None
        exposure = read_exposure(live, [], hostname) if live else exposure_of(difference.objects, hostname)
        cpu, memory = needed(record.components)
        return {
            **{key: record.settings[key] for key in ("version", "source", "components", "registry")},
            "reused": sorted(foreign.keys() & set(record.components)),
            "user": record.user.get("email"),
            "profile": record.user.get("profile") if "profiles" in record.components else None,
            "url": exposure.url,
            "objects": len(difference.objects),
            "cpu_millicores": cpu,
            "memory_mb": memory,
            "ready": live is not None and not cluster.read_unready(live),
        }

    def confirm() -> Json:
        _require_applied(reached.require(), kinds, difference.writes)
        if params["wait"]:
            cluster.wait_until_ready(reached.require(), wanted.timeout)
        return {"kubeflow": summary(is_applied=True)}

    gone = set(map(key_of, to_delete))
    result = {
        "kubeflow": summary(is_applied=not steps),
        "images": tailored.images,
        "images_left": tailored.images_left,
        "kept": sorted(str(key) for key in difference.ours.keys() - declared - gone),
    }
    objections.require_no_refusal({key: result[key] for key in ("images", "images_left")})
    written = sorted(map(key_of, difference.writes))
    old = {**(before.settings if before.components else {}), "objects": sorted(map(str, gone))}
    new = {**record.settings, "objects": [f"{key}{'' if key in difference.new else ' (updated)'}" for key in written]}
    return Plan(result, steps, old, new, confirm, params["wait"], warnings=objections.warnings, unmet=objections.unmet)


def _compare(
    kube: Kube | None,
    kinds: Kinds,
    objects: list[Json],
    wanted: Wanted,
    record: Record,
    expose: Mapping[str, Any] | None,
) -> Difference:
    objects = list(map(kinds.placed, objects))
    ours = cluster.read_ours(kube, kinds) if kube else {}
    tls = certificate_data(expose, list(ours.values()))
    check_expose(record.expose, wanted.expose, tls is not None)
    if record.expose.get("type") in SERVICE_TYPES and "oauth2_proxy" not in record.components:
        raise InvalidInput("expose needs a component with a login, such as notebooks or dashboard.")
    objects = with_exposure(with_secrets(objects, wanted, record, list(ours.values())), record.expose, tls)
    present = set(map(name_of, kube.items("/api/v1/namespaces"))) if kube else {"default", "kube-system"}
    objects = _in_known_namespaces(list(map(kinds.placed, objects)), present)
    objects = in_order(with_restarts(list(map(without_others_fields, objects))))
    unknown = [item for item in objects if key_of(item) not in ours]
    live = {**(cluster.read_existing(kube, kinds, unknown, present) if kube else {}), **ours}
    refuse_foreign_objects(live[key] for key in map(key_of, objects) if key in live)
    borrowed = {key for key in live if key.kind == "Namespace"} - ours.keys()
    objects = [item if key_of(item) in borrowed else marked(item) for item in objects]
    new = set(map(key_of, objects)) - live.keys()
    # A claim cannot be edited, except to grow, and one that has grown must not be shrunk.
    writes = [
        item
        for item in objects
        if key_of(item) in new
        or (kube and item["kind"] != CLAIM and cluster.differs(kube, kinds, item, live[key_of(item)]))
    ]
    return Difference(objects, writes, new, ours)


def _in_known_namespaces(objects: list[Json], present: set[str]) -> list[Json]:
    """A release's base has network policies for the namespaces of components that may not be chosen."""
    namespaces = {"", *present, *(name_of(item) for item in objects if item["kind"] in ("Namespace", "Profile"))}
    kept = [
        it for it in objects if it["kind"] != "NetworkPolicy" or key_of(it).namespace not in NAMESPACES - namespaces
    ]
    if misplaced := [str(key) for key in map(key_of, kept) if key.namespace not in namespaces]:
        raise InvalidInput(f"Neither the source nor the cluster has the namespace of {listing(misplaced, 5)}.")
    return kept


def _require_applied(kube: Kube, kinds: Kinds, writes: Sequence[Json]) -> None:
    ours = cluster.read_ours(kube, kinds) if writes else {}
    missing = [str(key) for key in map(key_of, writes) if key not in ours and key.kind != "Namespace"]
    if missing:
        raise TaskFailed(f"Kubernetes accepted these objects, but does not show them: {listing(missing, 5)}.")


def _cautions(record: Record, tailored: Tailored) -> list[str]:
    warnings = []
    if tailored.images_left:
        warnings.append(
            "These references to other registries could not be rewritten to use registry: "
            f"{listing(tailored.images_left, 5)}."
        )
    if record.notebooks and "notebooks" not in record.components:
        warnings.append("The option notebooks has no effect without the component notebooks.")
    return warnings


def _refuse_downgrade(before: Record, record: Record) -> None:
    if before.version and record.version and version_numbers(record.version) < version_numbers(before.version):
        raise NotAllowed(
            ["allow_downgrade"],
            f"Kubeflow {before.version} -> {record.version} is a downgrade, and the older release may be unable to "
            "read the existing databases. Correct the option version, or set allow_downgrade: true.",
        )


def _refuse_new_passwords(difference: Difference) -> None:
    """Pods that still run on the lost password would restart with one that their database does not know."""
    old_claims = [item for item in difference.objects if item["kind"] == CLAIM and key_of(item) not in difference.new]
    new_claims = [key for key in difference.new if key.kind == CLAIM]
    lost = [str(key_of(item)) for item in difference.writes if opens_data(item) and key_of(item) in difference.new]
    if lost and old_claims and not new_claims:
        raise PreconditionFailed(
            f"{listing(lost)} is missing, and the existing database would not accept a new password. Restore the "
            "Secret with its labels, or delete the database's PersistentVolumeClaim to start with an empty database."
        )


def _check_images(before: Record, record: Record, tailored: Tailored, difference: Difference) -> list[str]:
    """Only warns about a deleted image that already runs. A mirror that is already in use still has the image."""
    gone = {row["image"]: row["source"] for row in tailored.images if why_withdrawn(row["source"])}
    is_mirrored = record.registry is not None and record.registry == before.registry
    pulling = [item for item in difference.writes if gone and (key_of(item) in difference.new or not is_mirrored)]
    advice = {
        image: (
            f"The image {source} was deleted from its registry; {why_withdrawn(source)}. "
            "Use image_overrides to name another image or your own copy."
        )
        for image, source in gone.items()
    }
    if refused := [advice[image] for image in find_images(pulling) if image in gone]:
        raise Unsupported(" ".join(refused))
    return [] if is_mirrored else list(advice.values())


def _check_capacity(ground: Ground, record: Record, must_fit: bool) -> list[str]:
    """A shortage only stops a run that adds components, so that a node which is down does not block a repair."""
    short = shortfall(record.components, free_capacity(ground.nodes, ground.pods))
    if short and must_fit:
        raise PreconditionFailed(f"{short} If the node pool is autoscaled, set check_resources to warn.")
    return [short] if short else []


def _check_fit(ground: Ground, record: Record, tailored: Tailored) -> list[str]:
    warnings = list(filter(None, [version_caveat(record.version, ground.kubernetes)]))
    if tailored.form:
        with_gpus = gpu_nodes(ground.nodes, ())
        declared = [moved(item["image"], record.registry) for item in record.notebooks.get("images", ())]
        warnings += check_cuda(tailored.form, declared, with_gpus)
        warnings += placement_warnings(tailored.form, ground.nodes, (node.name for node in with_gpus))
    return warnings


def _check_storage(ground: Ground, record: Record, difference: Difference, adds_notebooks: bool) -> list[Unmet]:
    names = list(map(name_of, ground.storage_classes))
    if record.storage_class and record.storage_class not in names:
        message = f"The cluster has no StorageClass '{record.storage_class}'.{near_names(record.storage_class, names)}"
        return [Unmet("storage_class", record.storage_class, message, NotFound.code)]
    needs_one = adds_notebooks or any(map(lacks_storage_class, difference.writes))
    if needs_one and not record.storage_class and default_storage_class(ground.storage_classes) is None:
        raise PreconditionFailed(
            "Kubeflow's volumes need a default StorageClass, and the cluster has none. Mark a class as the default, "
            f"or set storage_class. The cluster's classes are: {listing(names) or 'none'}."
        )
    return []
