"""The images in Kubeflow's objects: in `image` fields, and also in arguments, variables and ConfigMaps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .documents import Json, name_of

PUBLIC_HOST = (
    r"(?:[a-z0-9-]+\.)*(?:gcr\.io|ghcr\.io|quay\.io|docker\.io|nvcr\.io|registry\.k8s\.io|public\.ecr\.aws|pkg\.dev"
    r"|mcr\.microsoft\.com|cgr\.dev)"
)
PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
TAG = r"(?::\w(?:[\w.-]*\w)?)?(?:@sha256:[0-9a-f]{64})?"
REFERENCE = rf"(?:[a-z0-9.-]+:[0-9]+/)?{PART}(?:/{PART})*{TAG}"
# In free text, an image is what follows a key that ends in "image", or what lies on a public registry.
IN_TEXT = re.compile(
    rf"""(?i:image)["']?[ \t]*[:=][ \t]*["']?(?=[\w.-]+[:/@])(?P<keyed>{REFERENCE})(?=["'\s,}}]|$)"""
    rf"|(?<![\w./@-])(?P<public>{PUBLIC_HOST}(?:/{PART})+{TAG})"
)
WHOLE = re.compile(REFERENCE)
PUBLIC_MENTION = re.compile(rf"""(?<![\w.-]){PUBLIC_HOST}(?![\w.-])[^\s"']*""")
# Istio's injector fills in an image of this name.
PLACEHOLDER = "auto"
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
    return full_name(image).partition("/")[0] == registry.partition("/")[0]


def moved(image: str, registry: str | None) -> str:
    """The same path, tag and digest under the registry."""
    return image if not registry or is_on(image, registry) else f"{registry}/{full_name(image).partition('/')[2]}"


def foreign_images(images: Iterable[str], registry: str) -> list[str]:
    return sorted(image for image in images if not is_on(image, registry))


def find_images(objects: Iterable[Json]) -> list[str]:
    """Full names. Left out are a bare repository whose tag is set elsewhere, and a prefix such as Istio's hub."""
    found: set[str] = set()

    def note(image: str) -> str:
        found.add(full_name(image))
        return image

    for item in objects:
        _with_texts(item, lambda key, text: _with_images(key, text, note))
    return sorted(image for image in found if not any(other.startswith((f"{image}:", f"{image}/")) for other in found))


def with_registry(objects: Iterable[Json], registry: str) -> list[Json]:
    def move(key: str, text: str) -> str:
        return _with_images(key, text, lambda image: moved(image, registry))

    return [_with_texts(item, move) for item in objects]


def mentions_left(objects: Iterable[Json], registry: str) -> list[str]:
    """Where a public registry is still named, in a form that is no image: a URL, a template."""
    left: set[str] = set()
    for item in objects:
        where = f"{item['kind']} {name_of(item)}"

        def note(key: str, text: str, where: str = where) -> str:
            mentions = [] if key == "registries-skipping-tag-resolving" else PUBLIC_MENTION.findall(text)
            left.update(f"{where}: {found}" for found in mentions if not is_on(f"{found}/", registry))
            return text

        _with_texts(item, note)
    return sorted(left)


def image_rows(sources: Sequence[str], registry: str | None) -> list[Json]:
    return [{"image": image, "source": source} for image, source in sorted((moved(s, registry), s) for s in sources)]


def _with_images(key: str, text: str, change: Callable[[str], str]) -> str:
    names_one = key.lower().endswith("image") and text != PLACEHOLDER and WHOLE.fullmatch(text)
    if names_one and (key == "image" or re.search("[:/]", text)):
        return change(text)
    if ":" not in text and "/" not in text:
        return text

    def replace(match: re.Match[str]) -> str:
        image = match["keyed"] or match["public"]
        return match[0].removesuffix(image) + change(image)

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
