"""The profiles that a report shows by default."""

from __future__ import annotations

from collections.abc import Sequence

from .._capacity.rows import Subject
from .._core.text import folded, natural_key
from .._gpu.models import parse_vgpu
from .._vcenter.device import DirectPathDevice
from .._vcenter.host import Host


def with_every_model(subjects: Sequence[Subject], hosts: Sequence[Host]) -> list[Subject]:
    """Adds what the hosts offer of each GPU model for which `subjects` has nothing."""
    named = {folded(subject.vgpu_profile) for subject in subjects if subject.vgpu_profile}
    models = {name: _model(name, host) for host in hosts for name in host.vgpu_profiles}
    shown = {model for name, model in models.items() if folded(name) in named}
    devices = {subject.device for subject in subjects}
    passed_through = {
        DirectPathDevice(gpu.id, gpu.label)
        for host in hosts
        for gpu in host.gpus
        if gpu.active.enabled and not devices & {DirectPathDevice(gpu.id), DirectPathDevice(gpu.id, gpu.label)}
    }
    return [
        *subjects,
        *(Subject(None, name) for name in sorted(models, key=natural_key) if models[name] not in shown),
        *(Subject(None, None, device) for device in sorted(passed_through, key=str)),
    ]


def _model(profile: str, host: Host) -> tuple[str, bool]:
    """GPUs in MIG mode count as a model of their own, since no other profile fits on them."""
    if vgpu := parse_vgpu(profile):
        return vgpu.family, bool(vgpu.slices)
    offer = host.vgpu_offers.get(folded(profile))
    return (offer.device_id, offer.mig) if offer else (profile, False)
