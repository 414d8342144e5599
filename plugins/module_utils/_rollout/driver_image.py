"""A cluster's vLCM image: whose drafts may be touched, and what an apply would change beside the driver."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._core.errors import NotAllowed, NotFound, PreconditionFailed
from .._core.text import listing, near_names
from .._core.url import shown
from .._vcenter.inventory import Entity, HostRef
from .driver import Installed, Request, is_installed, reboot_ahead

Catalog = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Image:
    """Versions by name. `rest` has all that is no component: the base image, add-on, firmware and solutions."""

    components: Mapping[str, str]
    rest: Mapping[str, str]

    def with_components(self, components: Mapping[str, str]) -> Image:
        return replace(self, components={**self.components, **components})

    def lacks(self, components: Mapping[str, str]) -> dict[str, str]:
        return {name: version for name, version in components.items() if self.components.get(name) != version}


@dataclass(frozen=True)
class Draft:
    id: str
    owner: str
    valid: bool
    image: Image


@dataclass(frozen=True)
class Compliance:
    """One host's scan. Each difference from the image is a phrase; those of components are kept by name."""

    status: str
    components: Mapping[str, str] = field(default_factory=dict)
    rest: Sequence[str] = ()
    notes: Sequence[str] = ()
    base_image_fits: bool = True


def require_method(hosts: Sequence[HostRef], with_image: Collection[str], request: Request) -> None:
    """`with_image` holds the MOIDs of the clusters and standalone hosts that vLCM manages."""
    if solo := [host.name for host in hosts if host.moid in with_image]:
        raise PreconditionFailed(
            f"A standalone host's own vLCM image manages {listing(solo)}, and the next remediation would remove a VIB "
            "installed "
            "by hand. gpu_driver edits only the images of clusters, so add the driver to that image in the vSphere "
            "Client, under the host's Updates > Image."
        )
    misfits = [
        host for host in hosts if bool(host.cluster and host.cluster.moid in with_image) != bool(request.components)
    ]
    places = listing(dict.fromkeys(f"cluster '{host.cluster.name}'" if host.cluster else host.name for host in misfits))
    if misfits and request.components:
        raise PreconditionFailed(f"No cluster image manages {places}. Give vib_urls and version there, not components.")
    if misfits:
        raise PreconditionFailed(
            f"A vLCM image manages {places}, and its next remediation would remove a VIB installed by hand. "
            "Give depots and components there, not vib_urls."
        )


def depots_to_import(request: Request, catalog: Catalog, imported: Collection[str]) -> list[str]:
    """Empty once vCenter has the components, from whichever depot."""
    if not _missing(request, catalog):
        return []
    known = {shown(location) for location in imported}
    new = [url for url in request.depots if url not in imported and ("?" in url or shown(url) not in known)]
    if not new:
        require_in_catalog(request, catalog)
    return new


def require_in_catalog(request: Request, catalog: Catalog) -> None:
    for name, version in _missing(request, catalog).items():
        if name in catalog:
            problem = f"have no version {version} of {name}.{near_names(version, catalog[name])}"
        else:
            problem = f"have no component {name}.{near_names(name, catalog)}"
        raise NotFound(f"vCenter's depots {problem} Check components, and that depots names NVIDIA's zip file for it.")


def _missing(request: Request, catalog: Catalog) -> dict[str, str]:
    return {name: version for name, version in request.components.items() if version not in catalog.get(name, ())}


def same_user(one: str, other: str) -> bool:
    """vCenter writes a user both as DOMAIN\\name and as name@domain."""

    def principal(user: str) -> str:
        domain, separator, name = user.casefold().partition("\\")
        return f"{name}@{domain}" if separator else domain

    return principal(one) == principal(other)


def draft_to_adopt(cluster: Entity, image: Image, drafts: Sequence[Draft], user: str, request: Request) -> Draft | None:
    """This user's draft, if it holds nothing but a part of our own edit, as a killed run leaves it.

    A draft with other work stops us whoever owns it, since a commit would leave it out of date.
    """
    wanted = image.with_components(request.components)
    own = None
    for draft in drafts:
        is_own = same_user(draft.owner, user)
        edits = draft.image.components.items() ^ image.components.items()
        only_ours = draft.image.with_components(request.components) == wanted and all(
            draft.image.components.get(name) == request.components[name] for name, version in edits
        )
        if not only_ours and (is_own or draft.valid):
            raise PreconditionFailed(
                f"{draft.owner} has an unsaved draft of the image of cluster '{cluster.name}' that contains other "
                "changes. Save or discard the draft in the vSphere Client, under Updates > Image."
            )
        own = draft if is_own else own
    return own


def refuse_other_changes(hosts: Sequence[Installed], scan: Mapping[str, Compliance], request: Request) -> None:
    """An apply always brings a host to the whole image."""
    found = []
    for item in hosts:
        result = scan.get(item.ref.moid)
        if result is None or result.status == "UNAVAILABLE":
            found.append(f"{item.ref.name}: unknown, because vLCM could not scan the host")
            continue
        others = [*result.rest, *(text for name, text in result.components.items() if name not in request.components)]
        if others:
            found.append(f"{item.ref.name}: {listing(others, 5)}")
    if found:
        more = f"; and more on {len(found) - 5} other hosts" if len(found) > 5 else ""
        raise NotAllowed(
            ["allow_other_changes"],
            f"Applying the cluster's image would change more than {listing(request.components)}. "
            f"{'; '.join(found[:5])}{more}. Remediate these hosts in the vSphere Client first, or set "
            "allow_other_changes.",
        )


def require_base_image_fits(hosts: Sequence[Installed], scan: Mapping[str, Compliance]) -> None:
    """For a scan before our components are in the image, since they could not fix this."""
    for item in hosts:
        if (result := scan.get(item.ref.moid)) and not result.base_image_fits:
            raise _incompatible(item, result)


def _incompatible(item: Installed, result: Compliance) -> PreconditionFailed:
    reason = " ".join(result.notes) or "See Updates > Image in the vSphere Client."
    return PreconditionFailed(f"vLCM finds {item.ref.name} incompatible with its cluster's image. {reason}")


def require_applicable(hosts: Sequence[Installed], scan: Mapping[str, Compliance], request: Request) -> None:
    """For a scan against an image that has our components."""
    for item in hosts:
        result = scan.get(item.ref.moid)
        if result and result.status == "INCOMPATIBLE":
            raise _incompatible(item, result)
        settled = not item.host.reboot_flagged and not reboot_ahead(item.status)
        if result and result.status == "COMPLIANT" and settled and not is_installed(item, request):
            raise PreconditionFailed(
                f"vLCM finds {item.ref.name} compliant, but its package list does not show {request}, so a "
                "remediation could not be confirmed. Name only components whose VIBs carry the component's version."
            )


def describe_edit(cluster: Entity, image: Image, edit: Mapping[str, str]) -> list[str]:
    return [
        f"{cluster.name}: image: {name} {image.components.get(name, 'none')} -> {new}" for name, new in edit.items()
    ]
