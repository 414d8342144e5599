"""Whether vSAN can spare a host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.errors import GpuopsError
from .._core.text import counted

VSAN_MODES = ("ensure_object_accessibility", "evacuate_all_data", "no_action")
COMPLETED, NOT_SUPPORTED = "resourcecheckcompleted", "resourcechecknotsupported"
REMEDY = "Fix what the host's data migration pre-check shows in the vSphere Client, or lower max_unavailable"


@dataclass(frozen=True)
class Storage:
    """vSAN's answer for one host. `error` is why vSAN could not be asked."""

    refusal: str | None = None
    note: str | None = None
    known: bool = True
    error: GpuopsError | None = None


def describe_resync(cluster: str, objects: int, size: int) -> str | None:
    if not objects and not size:
        return None
    return f"vSAN is resynchronising {counted(objects, 'object')} ({size / 2**30:.0f} GB) in cluster '{cluster}'"


def judge_what_if(host: str, status: str, color: str, inaccessible: int, messages: Sequence[str]) -> Storage:
    """To vSAN, yellow is a check that passed in a cluster with some other trouble."""
    if status.lower() == NOT_SUPPORTED:
        return Storage(
            note=f"{host}: vSAN has no what-if check in this cluster, so the effect on its data is not known.",
            known=False,
        )
    if status.lower() != COMPLETED:
        return Storage(f"vSAN's what-if check ended as {status}, without a result")
    reasons = [text.rstrip(".") for text in messages]
    if inaccessible:
        reasons.insert(0, f"{counted(inaccessible, 'object')} would become inaccessible")
    if inaccessible or color.lower() not in ("green", "yellow"):
        return Storage(f"vSAN cannot spare the host: {'; '.join(reasons) or f'its what-if check is {color}'}")
    if color.lower() == "yellow":
        return Storage(
            note=f"{host}: vSAN's what-if check passes, but is yellow: {'; '.join(reasons) or 'see Skyline Health'}."
        )
    return Storage()
