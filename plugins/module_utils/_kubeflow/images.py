"""The images in Kubeflow's objects: in `image` fields, and also in arguments, variables and ConfigMaps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._core.documents import Json, name_of
from .._core.errors import InvalidInput

PUBLIC_HOST = (
    r"(?:[a-z0-9-]+\.)*(?:gcr\.io|ghcr\.io|quay\.io|docker\.io|nvcr\.io|registry\.k8s\.io|public\.ecr\.aws|pkg\.dev"
    r"|mcr\.microsoft\.com|cgr\.dev|registry\.istio\.io)"
)
PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
TAG = r"(?::\w(?:[\w.-]*\w)?)?(?:@sha256:[0-9a-f]{64})?"
REFERENCE = rf"(?:[a-z0-9.-]+:[0-9]+/)?{PART}(?:/{PART})*{TAG}"
HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::[0-9]+)?"
ASSIGNED, END = r"""["']?[ \t]*[:=][ \t]*["']?""", r"""(?=["'\s,}]|$)"""
# In free text, an image is what follows a key that ends in "image", or what lies on a public registry.
# A hub is the path under which Istio's injector finds its images.
IN_TEXT = re.compile(
    rf"(?i:image){ASSIGNED}(?=[\w.-]+[:/@])(?P<keyed>{REFERENCE}){END}"
    rf"|(?<![\w-])(?i:hub){ASSIGNED}(?P<hub>{HOST}(?:/{PART})*){END}"
    rf"|(?<![\w./@-])(?P<public>{PUBLIC_HOST}(?:/{PART})+{TAG})"
)
WHOLE = re.compile(REFERENCE)
PUBLIC_MENTION = re.compile(rf"""(?<![\w.-]){PUBLIC_HOST}(?![\w.-])[^\s"']*""")
# On any host: a path with a version, and what a key calls a registry.
LIKE_AN_IMAGE = re.compile(
    rf"(?<![\w./@-])({HOST}(?:/{PART})+(?::(?:v?[0-9]|latest)[\w.-]*|@sha256:[0-9a-f]{{64}}))"
    rf"|(?i:registry|repository|hub){ASSIGNED}({HOST}(?:/{PART})*){END}"
)
# Istio has left Google's hosting. Docker Hub has the same images.
ISTIO_MOVES = {"gcr.io/istio-release": "docker.io/istio", "registry.istio.io/release": "docker.io/istio"}
# Repositories that their publishers deleted, and what to do instead.
WITHDRAWN = {
    "gcr.io/ml-pipeline/minio": "Kubeflow v1.11.0 and later do not use it",
    "gcr.io/kubebuilder/kube-rbac-proxy": "its makers publish it as quay.io/brancz/kube-rbac-proxy",
}
# Istio's injector fills in an image of this name.
PLACEHOLDER = "auto"
# A hub goes wherever an image under it would.
UNDER_A_HUB = "/any-image"
# Knative's documentation inside its ConfigMaps. Its webhook refuses any edit of it.
EXAMPLE_KEY = "_example"
WITHOUT_IMAGES = ("CustomResourceDefinition", "Secret", "Role", "ClusterRole")
Visit = Callable[[str, str], str]


def full_name(image: str) -> str:
    """With the host, and the path of Docker Hub's own images, as a node would pull it."""
    first, slash, rest = image.partition("/")
    if not slash:
        return f"docker.io/library/{image}"
    if first == "docker.io" and "/" not in rest:
        return f"docker.io/library/{rest}"
    return image if "." in first or ":" in first or first == "localhost" else f"docker.io/{image}"


def is_on(image: str, registry: str) -> bool:
    """On a public host, only the registry's own path counts."""
    own = registry if PUBLIC_MENTION.match(registry) else registry.partition("/")[0]
    return full_name(image).startswith(f"{own}/")


def moved(image: str, registry: str | None) -> str:
    """The same path, tag and digest under the registry."""
    return image if not registry or is_on(image, registry) else f"{registry}/{full_name(image).partition('/')[2]}"


def foreign_images(images: Iterable[str], registry: str) -> list[str]:
    return sorted(image for image in images if not is_on(image, registry))


def parse_overrides(given: Mapping[Any, Any] | None) -> dict[str, str] | None:
    if given is None:
        return None

    def typed(part: object) -> str:
        return part.strip().rstrip("/") if isinstance(part, str) else ""

    pairs = [(typed(old), typed(new)) for old, new in given.items()]
    for number, pair in enumerate(pairs, 1):
        if not all(map(WHOLE.fullmatch, pair)):
            raise InvalidInput(
                f"Entry {number} of image_overrides must map an image or a repository to another, such as "
                "docker.io/library/mysql: registry.example.com/db/mysql. URLs and credentials are not accepted."
            )
    return dict(pairs)


def replacement(image: str, overrides: Mapping[str, str], follows_istio: bool) -> str:
    """An override may name Istio's old place or its new one."""
    own = _overridden(image, overrides)
    return own if own != image or not follows_istio else _overridden(_overridden(image, ISTIO_MOVES), overrides)


def _overridden(image: str, overrides: Mapping[str, str]) -> str:
    """By the longest key that fits. The tag stays, unless the override has one."""
    name = full_name(image)
    rests = {
        name[len(start) :]: new
        for old, new in overrides.items()
        for start in (old, full_name(old))
        if re.match(rf"{re.escape(start)}(?:[:@/]|$)", name)
    }
    if not rests:
        return image
    rest = min(rests, key=len)
    is_pinned = not rest.startswith("/") and re.search("[:@]", rests[rest].rpartition("/")[2])
    return rests[rest] if is_pinned else rests[rest] + rest


def why_withdrawn(image: str) -> str | None:
    """What to do instead, for an image that can no longer be pulled."""
    if (current := _overridden(image, ISTIO_MOVES)) != image:
        return f"it has moved to {current}"
    return WITHDRAWN.get(re.split("[:@]", full_name(image))[0])


def find_images(objects: Iterable[Json]) -> list[str]:
    """Full names. Left out are a bare repository whose tag is set elsewhere, and a prefix such as Istio's hub."""
    found: set[str] = set()

    def note(image: str) -> str:
        if not image.endswith(UNDER_A_HUB):
            found.add(full_name(image))
        return image

    with_images(objects, note)
    return sorted(image for image in found if not any(other.startswith((f"{image}:", f"{image}/")) for other in found))


def with_images(objects: Iterable[Json], change: Callable[[str], str]) -> list[Json]:
    return [_with_texts(item, lambda key, text: _with_images(key, text, change)) for item in objects]


def with_registry(objects: Iterable[Json], registry: str) -> list[Json]:
    return with_images(objects, lambda image: moved(image, registry))


def mentions_left(objects: Iterable[Json], registry: str, sources: Iterable[str]) -> list[str]:
    """Where another registry is still named, in a form that was not moved. `sources` are the images that were."""
    hosts = "|".join([PUBLIC_HOST, *sorted({re.escape(image.partition("/")[0]) + "(?=/)" for image in sources})])
    on_known_host = re.compile(rf"""(?<![\w.-])(?:{hosts})(?![\w.-])[^\s"']*""")
    left: set[str] = set()
    for item in objects:
        where = f"{item['kind']} {name_of(item)}"

        def note(key: str, text: str, where: str = where) -> str:
            if key != "registries-skipping-tag-resolving":
                mentions = [*on_known_host.findall(text), *map("".join, LIKE_AN_IMAGE.findall(f"{key}: {text}"))]
                left.update(f"{where}: {found}" for found in mentions if not is_on(f"{found}/x", registry))
            return text

        _with_texts(item, note)
    return sorted(left)


def image_rows(sources: Sequence[str], registry: str | None) -> list[Json]:
    pairs = sorted((moved(image, registry), _overridden(image, ISTIO_MOVES)) for image in sources)
    return [{"image": image, "source": source} for image, source in pairs]


def _with_images(key: str, text: str, change: Callable[[str], str]) -> str:
    def change_hub(hub: str) -> str:
        return change(hub + UNDER_A_HUB).removesuffix(UNDER_A_HUB)

    names_one = key.lower().endswith("image") and text != PLACEHOLDER and WHOLE.fullmatch(text)
    if names_one and (key == "image" or re.search("[:/]", text)):
        return change(text)
    if key.lower() == "hub" and re.fullmatch(rf"{HOST}(?:/{PART})*", text):
        return change_hub(text)
    if ":" not in text and "/" not in text:
        return text

    def replace(match: re.Match[str]) -> str:
        found = match["hub"] or match["keyed"] or match["public"]
        return match[0].removesuffix(found) + (change_hub if match["hub"] else change)(found)

    return IN_TEXT.sub(replace, text)


def _with_texts(item: Json, visit: Visit) -> Json:
    if item.get("kind") in WITHOUT_IMAGES:
        return item
    return {key: value if key in ("metadata", "status") else _walk(key, value, visit) for key, value in item.items()}


def _walk(key: str, value: Any, visit: Visit) -> Any:
    """`key` is what names the value: its key, the name of its variable, or the flag before it."""
    if isinstance(value, str):
        return value if key == EXAMPLE_KEY else visit(key, value)
    if isinstance(value, dict):
        variable = str(value.get("name", ""))
        return {name: _walk(variable if name == "value" else name, part, visit) for name, part in value.items()}
    if isinstance(value, list):
        flags = [before if isinstance(before, str) and before.startswith("-") else key for before in (None, *value)]
        return [_walk(flag, part, visit) for flag, part in zip(flags, value)]
    return value
