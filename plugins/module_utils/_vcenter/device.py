"""A host's PCI devices, and the three ways in which users name them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .._core.errors import InvalidInput
from .._core.text import folded, near_names, quoted_text

NVIDIA = 0x10DE
DISPLAY_CLASS = 0x03
NETWORK_CLASS = 0x02
# Those of ConnectX-4 and later. A host lists none until SR-IOV is active on the NIC.
VIRTUAL_FUNCTIONS = frozenset(f"15b3:{device}" for device in ("1014", "1016", "1018", "101a", "101c", "101e"))

ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})\.([0-7])")
VENDOR_AND_DEVICE = re.compile(r"\[?(?:0x)?([0-9a-f]{4}) ?: ?(?:0x)?([0-9a-f]{4})\]?")
LOOKS_NUMERIC = re.compile(r"[0-9a-fx.]*:[0-9a-fx.:]*")


@dataclass(frozen=True)
class Passthrough:
    """How a device is handed to VMs: whole, or as this many SR-IOV virtual functions."""

    enabled: bool = False
    virtual_functions: int = 0


@dataclass(frozen=True)
class Graphics:
    """In our spelling: `shared_direct`, `same_size`."""

    type: str | None = None
    vgpu_mode: str | None = None


@dataclass(frozen=True)
class PciDevice:
    address: str
    id: str
    name: str
    kind: str = "other"
    other_names: tuple[str, ...] = ()
    passthrough_capable: bool = False
    max_virtual_functions: int = 0
    configured: Passthrough = Passthrough()
    active: Passthrough = Passthrough()
    label: str | None = None
    # Devices that share this value can only be handed over together.
    released_with: str | None = None
    configured_graphics: Graphics = Graphics()
    active_graphics: Graphics = Graphics()
    memory_mb: int | None = None
    graphics_vms: tuple[str, ...] = ()
    driver_version: str | None = None

    def __str__(self) -> str:
        return f"{self.address} ({self.name})"

    @property
    def configured_mode(self) -> str | None:
        return self._mode(self.configured, self.configured_graphics)

    @property
    def active_mode(self) -> str | None:
        return self._mode(self.active, self.active_graphics)

    def _mode(self, passthrough: Passthrough, graphics: Graphics) -> str | None:
        if passthrough.enabled:
            return "passthrough"
        if passthrough.virtual_functions:
            return "sriov"
        return graphics.type if self.kind == "gpu" else "host"

    @property
    def passthrough_pending(self) -> bool:
        return self.configured != self.active

    @property
    def is_host_gpu(self) -> bool:
        """A GPU that the host drives, now or after its next boot."""
        return self.kind == "gpu" and not self.configured.enabled

    @property
    def graphics_pending(self) -> bool:
        """A GPU with no driver is `basic`, and no reboot changes that."""
        wanted, active = self.configured_graphics, self.active_graphics
        if not self.is_host_gpu or wanted.type is None or active.type not in ("shared", "shared_direct"):
            return False
        modes = {wanted.vgpu_mode, active.vgpu_mode}
        return wanted.type != active.type or (active.type == "shared_direct" and modes == {"same_size", "mixed_size"})

    @property
    def serves_vgpu(self) -> bool:
        return self.kind == "gpu" and not self.active.enabled and self.active_graphics.type == "shared_direct"


@dataclass(frozen=True)
class DeviceSelector:
    by: str
    value: str

    def __str__(self) -> str:
        return f"'{self.value}'"

    def matches(self, device: PciDevice) -> bool:
        if self.by == "name":
            return folded(self.value) in map(folded, (device.name, *device.other_names))
        return self.value == (device.address if self.by == "address" else device.id)

    def near_misses(self, devices: Iterable[PciDevice]) -> str:
        relevant = [device for device in devices if device.kind != "other"]
        if self.by == "name":
            return near_names(self.value, (device.name for device in relevant))
        return near_names(self.value, (device.address if self.by == "address" else device.id for device in relevant))


def pci_id(vendor: int, device: int) -> str:
    """vSphere sends ids above 0x7fff as negative numbers."""
    return f"{vendor & 0xFFFF:04x}:{device & 0xFFFF:04x}"


def pci_numbers(identifier: str) -> tuple[int, int]:
    vendor, device = identifier.split(":")
    return int(vendor, 16), int(device, 16)


def is_virtual_function_of(identifier: str, nic: str) -> bool:
    return identifier in VIRTUAL_FUNCTIONS and pci_numbers(identifier)[0] == pci_numbers(nic)[0]


def device_kind(vendor: int, class_id: int) -> str:
    base_class = (class_id & 0xFFFF) >> 8
    if base_class == DISPLAY_CLASS and vendor & 0xFFFF == NVIDIA:
        return "gpu"
    return "nic" if base_class == NETWORK_CLASS else "other"


def without_gpu_functions(devices: Sequence[PciDevice]) -> list[PciDevice]:
    """NVIDIA's driver makes virtual functions with the id of their GPU, behind it on its bus. They are not GPUs."""
    gpus = {(item.address, item.id) for item in devices if item.kind == "gpu"}
    return [
        item
        for item in devices
        if item.address.endswith(":00.0") or (f"{item.address.rpartition(':')[0]}:00.0", item.id) not in gpus
    ]


def parse_device(value: object, option: str) -> DeviceSelector:
    text = quoted_text(value, option)
    lower = text.lower()
    if match := ADDRESS.fullmatch(lower):
        segment, bus, slot = (int(part or "0", 16) for part in match.groups()[:3])
        return DeviceSelector("address", f"{segment:04x}:{bus:02x}:{slot:02x}.{match[4]}")
    if match := VENDOR_AND_DEVICE.fullmatch(lower):
        return DeviceSelector("id", f"{match[1]}:{match[2]}")
    if LOOKS_NUMERIC.fullmatch(lower):
        raise InvalidInput(
            f"{option}: '{text}' is neither a PCI address such as 0000:3b:00.0 nor a vendor:device such as 10de:27b8."
        )
    return DeviceSelector("name", text)


@dataclass(frozen=True)
class DirectPathDevice:
    """A Dynamic DirectPath IO device: any device with this `vendor:device`, and with this label if there is one."""

    device: str
    label: str | None = None

    def __str__(self) -> str:
        return f"{self.device} ({self.label})" if self.label else self.device


@dataclass(frozen=True)
class DeviceGroup:
    """Devices that a VM gets as a unit, such as GPUs with NVLink between them. Its name is its identity.

    A member is its sequence number with a vGPU profile, a Dynamic DirectPath IO device, or None for any other kind.
    """

    name: str
    members: tuple[tuple[int, str | DirectPathDevice | None], ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return self.name

    @property
    def vgpus(self) -> tuple[str, ...]:
        return tuple(device for sequence, device in self.members if isinstance(device, str))

    @property
    def directpath(self) -> tuple[DirectPathDevice, ...]:
        return tuple(device for sequence, device in self.members if isinstance(device, DirectPathDevice))
