"""The form on which users ask for a notebook: its sizes, GPUs, tolerations and images."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.documents import Json, dig, merged, name_of, without_none
from .._core.errors import InvalidInput, PreconditionFailed
from .._core.limits import MIB
from .._core.text import as_list, known_keys, name_list, one_name, quoted_text
from .._kube.gpu_node import GPU_RESOURCE, GpuNode
from .._kube.quantity import quantity
from .._kube.resources import cpu_and_memory, is_open, repelling_taints
from .._operators.guest_driver import cuda_caveat, cuda_problem, parse_cuda_version
from .images import WHOLE, full_name, moved

FORM_KEY = "spawner_ui_config.yaml"
ROOT = "spawnerFormDefaults"
IMAGE_GROUPS = ("image", "imageGroupOne", "imageGroupTwo")
# A release's own half a core and 1 GiB are too little for a framework and a data set.
LEAST_CPU_M, LEAST_MEMORY_MIB = 1000, 2048
DEFAULT_CPU, DEFAULT_MEMORY = "2", "4Gi"
WHOLE_GPU = "nvidia.com/gpu"
GPU_TOLERATION = {"key": WHOLE_GPU, "operator": "Exists", "effect": "NoSchedule"}
TOLERATION_GROUP = "gpu-pools"
CUDA_IN_NAME = re.compile(r"cuda[-_:]?v?(9|1[0-9])(?:\.([0-9]))?(?![0-9])|(?<![a-z])cu(1[0-9])([0-9])(?![0-9])")
STOCK_CUDA = {
    r"/jupyter-(pytorch|tensorflow)-cuda(-full)?:v1\.(9|10)\.": "12",
    r"/jupyter-pytorch-cuda(-full)?:v1\.11\.": "13.0",
    r"/jupyter-tensorflow-cuda(-full)?:v1\.11\.": "12.5",
}


@dataclass(frozen=True)
class NotebookForm:
    """`tolerations` are those of every group on offer. `cuda` has the images whose CUDA version is known."""

    cpu_m: int
    memory_mib: int
    images: tuple[str, ...]
    gpu_resources: tuple[str, ...]
    tolerations: tuple[Json, ...]
    cuda: Mapping[str, str]


def parse_notebooks(given: Mapping[str, Any] | None) -> Json:
    """Only what was declared, in one spelling."""
    declared = without_none(given or {})
    if "cpu" in declared:
        declared["cpu"] = f"{_amount(declared['cpu'], 'cpu', 0.001, '2 or 500m'):g}"
    for key in ("memory", "workspace_size"):
        if key in declared:
            # The form shows these in Gi, whatever unit they come in.
            declared[key] = f"{round(_amount(declared[key], key, 64 * MIB, '8Gi') / 1024 / MIB, 3):g}Gi"
    if "images" in declared:
        declared["images"] = [_parse_image(item) for item in as_list(declared["images"])]
    if "gpu_resources" in declared:
        declared["gpu_resources"] = list(name_list(declared["gpu_resources"], "notebooks.gpu_resources") or ())
        for name in declared["gpu_resources"]:
            if not GPU_RESOURCE.fullmatch(name):
                raise InvalidInput(f"notebooks.gpu_resources: '{name}' is not a name such as nvidia.com/mig-1g.5gb.")
    for toleration in declared.get("tolerations", ()):
        known_keys(toleration, ("key", "operator", "value", "effect", "tolerationSeconds"), "notebooks.tolerations")
    return declared


def _amount(value: object, key: str, least: float, example: str) -> float:
    text = re.sub(r"(?i)\s*([mgt])(i)?b?$", lambda unit: _unit(unit, key), str(value).strip())
    try:
        amount = quantity(text)
    except InvalidInput:
        amount = 0
    if amount < least:
        raise InvalidInput(f"notebooks.{key}: '{value}' is not an amount such as {example}.")
    return amount


def _unit(unit: re.Match[str], key: str) -> str:
    return unit[0].strip() if key == "cpu" else f"{unit[1].upper()}{'i' if unit[2] else ''}"


def _parse_image(item: object) -> Json:
    entry = known_keys(item if isinstance(item, Mapping) else {"image": item}, ("image", "cuda_version"), "An image")
    image, cuda = one_name(entry.get("image"), "notebooks.images"), entry.get("cuda_version")
    if not WHOLE.fullmatch(image):
        raise InvalidInput("An item of notebooks.images is not an image name such as example.com/team/torch:2.5.")
    if isinstance(cuda, float):
        quoted_text(cuda, "notebooks.images.cuda_version")
    return {"image": full_name(image), "cuda_version": parse_cuda_version(cuda) or cuda_of_image(image)}


def cuda_of_image(image: str) -> str | None:
    """From its name or tag. Kubeflow's own GPU images do not say, and are known."""
    match = CUDA_IN_NAME.search(image.partition("@")[0].lower())
    if match:
        return ".".join(filter(None, match.groups()))
    return next((cuda for pattern, cuda in STOCK_CUDA.items() if re.search(pattern, image)), None)


def with_defaults(
    config: Json, declared: Json, offered: Iterable[str], storage_class: str | None, registry: str | None
) -> Json:
    """`offered` are the GPU resources that nodes have, or had."""
    form = config.get(ROOT) or {}
    vendors = list(dig(form, "gpus", "value", "vendors") or ())
    listed = {vendor.get("limitsKey") for vendor in vendors}
    for name in sorted({WHOLE_GPU, *offered, *declared.get("gpu_resources", ())} - listed):
        vendors.append({"limitsKey": name, "uiName": f"NVIDIA {name.partition('/')[2]}"})
    groups = [item for item in dig(form, "tolerationGroup", "options") or () if item["groupKey"] != TOLERATION_GROUP]
    tolerations = [GPU_TOLERATION, *declared.get("tolerations", ())]
    groups.append({"groupKey": TOLERATION_GROUP, "displayName": "May run on GPU nodes", "tolerations": tolerations})
    own = _form_size(form)
    changes: Json = {
        "cpu": {"value": declared.get("cpu") or (DEFAULT_CPU if own[0] < LEAST_CPU_M else form["cpu"]["value"])},
        "memory": {
            "value": declared.get("memory")
            or (DEFAULT_MEMORY if own[1] < LEAST_MEMORY_MIB else form["memory"]["value"])
        },
        "gpus": {"value": {"vendors": vendors, "vendor": dig(form, "gpus", "value", "vendor") or WHOLE_GPU}},
        "tolerationGroup": {"options": groups, "value": dig(form, "tolerationGroup", "value") or TOLERATION_GROUP},
    }
    claim: Json = {"storageClassName": storage_class} if storage_class else {}
    if "workspace_size" in declared:
        claim["resources"] = {"requests": {"storage": declared["workspace_size"]}}
    if claim and dig(form, "workspaceVolume", "value", "newPvc"):
        changes["workspaceVolume"] = {"value": {"newPvc": {"spec": claim}}}
    images = [item["image"] for item in declared.get("images", ())]
    if images:
        changes["image"] = {"value": images[0], "options": images}
    return with_form_images({**config, ROOT: merged(form, changes)}, lambda image: moved(image, registry))


def with_form_images(config: Json, change: Callable[[str], str]) -> Json:
    form = dict(config.get(ROOT) or {})
    for key in filter(form.get, IMAGE_GROUPS):
        options, value = form[key].get("options"), form[key].get("value")
        changed = {"options": options and list(map(change, options)), "value": value and change(value)}
        form[key] = {**form[key], **without_none(changed)}
    return {**config, ROOT: form}


def _form_size(form: Json) -> tuple[int, int]:
    return cpu_and_memory({key: dig(form, key, "value") or 0 for key in ("cpu", "memory")})


def read_form(config: Json, declared: Json, registry: str | None) -> NotebookForm:
    form = config.get(ROOT) or {}
    listed = [image for key in IMAGE_GROUPS for image in (dig(form, key, "value"), *(dig(form, key, "options") or ()))]
    images = tuple(dict.fromkeys(full_name(str(image)) for image in listed if image))
    told = {moved(item["image"], registry): item["cuda_version"] for item in declared.get("images", ())}
    groups = dig(form, "tolerationGroup", "options") or ()
    return NotebookForm(
        *_form_size(form),
        images=images,
        gpu_resources=tuple(str(item.get("limitsKey")) for item in dig(form, "gpus", "value", "vendors") or ()),
        tolerations=tuple(toleration for group in groups for toleration in group.get("tolerations") or ()),
        cuda={image: cuda for image in images if (cuda := told.get(image) or cuda_of_image(image))},
    )


def tolerates(tolerations: Iterable[Json], taint: Json) -> bool:
    return any(
        item.get("key") in (taint.get("key"), None, "")
        and item.get("effect") in (taint.get("effect"), None, "")
        and (item.get("operator") == "Exists" or (item.get("value") or "") == (taint.get("value") or ""))
        for item in tolerations
    )


def check_cuda(form: NotebookForm, declared: Sequence[str], nodes: Sequence[GpuNode]) -> list[str]:
    """Refuses a declared image that a GPU node cannot run, and gives the warnings."""
    drivers = {node.driver_version: node for node in nodes if node.driver_version}
    warnings = []
    for image in declared:
        if image not in form.cuda and re.search("cuda|gpu|nvidia", image):
            warnings.append(f"The CUDA version of {image} is not known. Give it as cuda_version to have it checked.")
        elif image in form.cuda and not drivers:
            warnings.append(f"The CUDA version of {image} is not checked, because no node reports a GPU driver.")
    for image, cuda in form.cuda.items():
        for driver, node in drivers.items():
            if problem := cuda_problem(cuda, driver, node.cuda_version):
                message = f"The notebook image {image} cannot use the GPU of {node.name}: {problem}."
                if image in declared:
                    raise PreconditionFailed(f"{message} Choose an image with an older CUDA, or upgrade the driver.")
                warnings.append(message)
            elif caveat := cuda_caveat(cuda, driver):
                warnings.append(f"{image}: {caveat}")
    return warnings


def placement_warnings(form: NotebookForm, nodes: Sequence[Json], with_gpus: Iterable[str]) -> list[str]:
    opened = [node for node in nodes if is_open(node)]
    reached = {
        name_of(node): cpu_and_memory(dig(node, "status", "allocatable"))
        for node in opened
        if all(tolerates(form.tolerations, taint) for taint in repelling_taints(node))
    }
    closed = sorted(set(with_gpus) & set(map(name_of, opened)) - reached.keys())
    warnings = [
        f"Notebooks cannot run on the GPU node {name}, because of its taints. Add them to notebooks.tolerations."
        for name in closed[:1]
    ]
    if reached and not any(form.cpu_m <= cpu and form.memory_mib <= memory for cpu, memory in reached.values()):
        warnings.append(
            f"No node is large enough for a notebook of the default size, {form.cpu_m}m CPU and {form.memory_mib} "
            "MiB. Lower notebooks.cpu and notebooks.memory, or use a larger VM class."
        )
    return warnings
