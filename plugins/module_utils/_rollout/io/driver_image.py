"""The steps that put the driver into the images of clusters, and the checks that come before any of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..._core.errors import TaskFailed
from ..._core.plan import Step
from ..._core.url import shown
from ..._vcenter.inventory import Entity
from ..._vcenter.io.rest import Rest
from ..._vcenter.io.rest_tasks import Waiter
from .. import driver_image
from ..driver import Installed, Request
from ..driver_image import Image
from .vlcm import (
    commit_components,
    confirm_catalog,
    find_own_draft,
    import_depot,
    read_catalog,
    read_depot_locations,
    read_image,
    scan,
)


@dataclass(frozen=True)
class ImagePlan:
    steps: Sequence[Step] = ()
    before: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    after: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    images: Mapping[Entity, Image] = field(default_factory=dict)


def plan_images(
    rest: Rest,
    images: Mapping[Entity, Image],
    pending: Sequence[Installed],
    request: Request,
    allow_other_changes: bool,
    waiter: Waiter,
) -> ImagePlan:
    """`pending` are the hosts that will be remediated, in this task or a later one."""

    def vet(cluster: Entity, has_components: bool) -> None:
        hosts = [item for item in pending if item.ref.cluster == cluster]
        if not hosts:
            return
        result = scan(rest, cluster, waiter)
        if has_components:
            driver_image.require_applicable(hosts, result, request)
        else:
            driver_image.require_base_image_fits(hosts, result)
        if not allow_other_changes:
            driver_image.refuse_other_changes(hosts, result, request)

    def confirm(cluster: Entity) -> None:
        if read_image(rest, cluster).lacks(request.components):
            raise TaskFailed(f"vCenter accepted the new image of cluster '{cluster.name}', but does not show it.")
        vet(cluster, has_components=True)

    edits = {cluster: edit for cluster, image in images.items() if (edit := image.lacks(request.components))}
    depots = driver_image.depots_to_import(request, read_catalog(rest), read_depot_locations(rest)) if edits else []
    for cluster in edits:
        find_own_draft(rest, cluster, images[cluster], request)
    for cluster in images:
        vet(cluster, has_components=cluster not in edits)

    steps = [Step([f"vCenter: import depot {shown(url)}"], partial(import_depot, rest, url, waiter)) for url in depots]
    if depots:
        steps.append(Step([], partial(confirm_catalog, rest, request)))
    for cluster, edit in edits.items():
        commit = partial(commit_components, rest, cluster, request, waiter)
        lines = driver_image.describe_edit(cluster, images[cluster], edit)
        steps += [Step(lines, commit), Step([], partial(confirm, cluster))]
    return ImagePlan(
        steps,
        {
            cluster.name: {name: images[cluster].components.get(name) for name in edit}
            for cluster, edit in edits.items()
        },
        {cluster.name: edit for cluster, edit in edits.items()},
        {cluster: image.with_components(request.components) for cluster, image in images.items()},
    )
