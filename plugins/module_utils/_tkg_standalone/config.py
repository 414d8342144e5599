"""The variables of a flat TKG configuration file, put together from the user's file, `config` and the options."""

from __future__ import annotations

import base64
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from .._core.errors import InvalidInput
from .._core.text import as_list, quoted_text, whole_number
from .._gpu.devices import Devices
from .._gpu.mmio import mmio_need
from .._vcenter.device import NVIDIA, DirectPathDevice, parse_device, pci_numbers
from .instance_types import instance_type

# Values are text, except for the few that a file may give as a list or a mapping.
Variables = dict[str, Any]

SECRET_OPTIONS = (
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
    "azure_client_secret",
    "vsphere_password",
)
SECRET_NAME = re.compile(
    r".*(PASSWORD|SECRET|SECRET_ACCESS_KEY|ACCESS_KEY_ID|TOKEN|CREDENTIALS|KEY_DATA)", re.IGNORECASE
)
URL_PASSWORD = re.compile(r"://[^/:@\s]*:(\S+)@")
HIDDEN = "********"
ENCODED = re.compile(r"<encoded:(.*)>")

WORKER_TYPES = {
    "aws": ("NODE_MACHINE_TYPE", "NODE_MACHINE_TYPE_1", "NODE_MACHINE_TYPE_2"),
    "azure": ("AZURE_NODE_MACHINE_TYPE",),
}
CONTROL_PLANE_TYPES = {"aws": "CONTROL_PLANE_MACHINE_TYPE", "azure": "AZURE_CONTROL_PLANE_MACHINE_TYPE"}
DISKS = {
    "aws": ("AWS_CONTROL_PLANE_OS_DISK_SIZE_GIB", "AWS_NODE_OS_DISK_SIZE_GIB"),
    "azure": ("AZURE_CONTROL_PLANE_OS_DISK_SIZE_GIB", "AZURE_NODE_OS_DISK_SIZE_GIB"),
    "vsphere": ("VSPHERE_CONTROL_PLANE_DISK_GIB", "VSPHERE_WORKER_DISK_GIB"),
}
# These override the machine types, and on vSphere the CPUs, memory and disk.
SIZES = ("SIZE", "CONTROLPLANE_SIZE", "WORKER_SIZE")
ZONE_COUNTS = ("WORKER_MACHINE_COUNT_0", "WORKER_MACHINE_COUNT_1", "WORKER_MACHINE_COUNT_2")
PCI_DEVICES = "VSPHERE_WORKER_PCI_DEVICES"
VMX_KEYS = "VSPHERE_WORKER_CUSTOM_VMX_KEYS"
# The CLI prefers its environment to its file. What the plan and the trust in vCenter rest on must not come from there.
DECISIVE = frozenset(
    {
        *("CLUSTER_NAME", "NAMESPACE", "CLUSTER_PLAN", "INFRASTRUCTURE_PROVIDER", "OS_NAME", "OS_VERSION", "OS_ARCH"),
        *("CONTROL_PLANE_MACHINE_COUNT", "WORKER_MACHINE_COUNT", "ENABLE_AUTOSCALER", "VSPHERE_INSECURE", PCI_DEVICES),
        *SIZES,
        *ZONE_COUNTS,
        *CONTROL_PLANE_TYPES.values(),
        *(name for names in WORKER_TYPES.values() for name in names),
    }
)
ONLY_LISTED_CARD = "10de:1eb8"


def is_secret(name: object, value: object) -> bool:
    if value is None or value == "" or isinstance(value, bool):
        return False
    return bool(SECRET_NAME.fullmatch(str(name).strip()) or URL_PASSWORD.search(str(value)) or value == HIDDEN)


def secrets_in(*sources: Mapping[str, Any]) -> list[str]:
    """Each secret in every form in which the CLI might print it, the longest first."""
    found: set[str] = set()
    for name, value in (item for source in sources for item in source.items()):
        if not isinstance(value, str):
            continue
        found.update(URL_PASSWORD.findall(value))
        if SECRET_NAME.fullmatch(name):
            found.add(value)
            if encoded := ENCODED.fullmatch(value):
                with suppress(ValueError):
                    found.add(base64.b64decode(encoded[1]).decode())
    found |= {base64.b64encode(secret.encode(errors="replace")).decode() for secret in found}
    return sorted(filter(None, found), key=len, reverse=True)


def secret_variables(params: Mapping[str, Any]) -> dict[str, str]:
    return {option.upper(): params[option] for option in SECRET_OPTIONS if params.get(option)}


def config_variables(config: Mapping[Any, Any] | None) -> Variables:
    variables: Variables = {}
    for key, value in (config or {}).items():
        name = str(key).strip().upper()
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
            raise InvalidInput(f"config: '{key}' is not the name of a variable, such as AWS_REGION.")
        if is_secret(name, value):
            place = f"the option {name.lower()}" if name.lower() in SECRET_OPTIONS else "config_file"
            raise InvalidInput(f"config: {name} holds a secret, which Ansible would log here. Give it in {place}.")
        if isinstance(value, int):
            variables[name] = str(value).lower()
        elif value is not None and value != "":
            variables[name] = quoted_text(value, f"config.{name}")
    return variables


def declared_variables(params: Mapping[str, Any], file: Variables) -> Variables:
    """Only what the user said. The options and `config` beat the file, and must agree with each other."""
    platform = params["platform"]
    config = config_variables(params.get("config"))
    if platform != "vsphere":
        file, config = _without_sizes(file, platform), _without_sizes(config, platform)
    options = {}
    for option, name, value in option_variables(params):
        if config.get(name, value).lower() != value.lower():
            raise InvalidInput(f"{option} is {value}, but config.{name} is {config[name]}. Give only one.")
        if name.startswith("VSPHERE_") and name != PCI_DEVICES:
            own_size = "WORKER_SIZE" if option.startswith("workers") else "CONTROLPLANE_SIZE"
            for size in {"SIZE", own_size} & {*file, *config}:
                raise InvalidInput(f"{option} would be overridden by the variable {size}. Give only one.")
        options[name] = value
    if "WORKER_MACHINE_COUNT" in {**config, **options}:
        file = {name: value for name, value in file.items() if name not in ZONE_COUNTS}
    variables = {name: _as_meant(name, value) for name, value in {**file, **config, **options}.items()}
    provider = str(variables.get("INFRASTRUCTURE_PROVIDER", platform)).partition(":")[0].lower()
    if provider != platform:
        raise InvalidInput(f"platform is {platform}, but INFRASTRUCTURE_PROVIDER is {provider}.")
    for name in (*WORKER_TYPES[platform], CONTROL_PLANE_TYPES[platform]) if platform != "vsphere" else ():
        if name in variables:
            variables[name] = instance_type(variables[name], platform, name)
    return variables


def option_variables(params: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Option, variable and value for each option that is given."""
    platform = params["platform"]
    for option, name in {
        "plan": "CLUSTER_PLAN",
        "os_name": "OS_NAME",
        "os_version": "OS_VERSION",
        "os_arch": "OS_ARCH",
    }.items():
        if params.get(option) is not None:
            yield option, name, quoted_text(params[option], option).lower()
    for part, prefix, disk in zip(("control_plane", "workers"), ("CONTROL_PLANE", "WORKER"), DISKS[platform]):
        numbers = {"disk_gb": disk, **dict.fromkeys(("replicas", "initial_replicas"), f"{prefix}_MACHINE_COUNT")}
        if platform == "vsphere":
            numbers.update(cpu_count=f"VSPHERE_{prefix}_NUM_CPUS", memory_mb=f"VSPHERE_{prefix}_MEM_MIB")
        for key, value in (params.get(part) or {}).items():
            option = f"{part}.{key}"
            if value is None or key in ("gpus_per_node", "vm_class"):
                continue
            if key in numbers:
                yield option, numbers[key], str(whole_number(value, option, 1))
            elif key == "pci_devices" and platform == "vsphere":
                yield option, PCI_DEVICES, _device_list(pci_devices(as_list(value), option))
            elif key == "instance_type" and platform != "vsphere":
                names = WORKER_TYPES[platform] if part == "workers" else (CONTROL_PLANE_TYPES[platform],)
                yield from ((option, name, instance_type(value, platform, option)) for name in names)
            else:
                instead = "cpu_count, memory_mb and pci_devices" if platform == "vsphere" else "instance_type"
                raise InvalidInput(f"{option} does not apply on {platform}. Use {instead}.")


def pci_devices(values: Iterable[object], option: str) -> list[str]:
    """Ids such as 10de:1eb8. A comma separates two, as it does in TKG's variable."""
    devices = [parse_device(part, option) for value in values for part in quoted_text(value, option).split(",")]
    if not devices or any(device.by != "id" for device in devices):
        raise InvalidInput(f"{option}: TKG takes each device as vendor:device, such as 10de:1eb8. gpu_info lists them.")
    return [device.value for device in devices]


def nvidia_cards(variables: Variables) -> list[str] | None:
    if PCI_DEVICES not in variables:
        return None
    return [device for device in pci_devices([variables[PCI_DEVICES]], PCI_DEVICES) if pci_numbers(device)[0] == NVIDIA]


def creation_variables(declared: Variables, platform: str, name: str, namespace: str) -> Variables:
    """With the defaults that a new GPU cluster needs."""
    variables = {"CLUSTER_PLAN": "dev", "OS_NAME": "ubuntu", "OS_ARCH": "amd64", **declared}
    variables.update({key: str(variables[key]).lower() for key in ("CLUSTER_PLAN", "OS_NAME", "OS_ARCH")})
    variables.update(CLUSTER_NAME=name, NAMESPACE=namespace, INFRASTRUCTURE_PROVIDER=platform)
    if platform == "vsphere" and PCI_DEVICES in variables:
        devices = pci_devices([variables[PCI_DEVICES]], PCI_DEVICES)
        variables[PCI_DEVICES] = _device_list(devices)
        variables[VMX_KEYS] = _vmx_keys(nvidia_cards(variables) or (), str(variables.get(VMX_KEYS, "")))
        variables.setdefault("VSPHERE_WORKER_HARDWARE_VERSION", "vmx-17")
        if set(devices) != {ONLY_LISTED_CARD}:
            variables.setdefault("VSPHERE_IGNORE_PCI_DEVICES_ALLOW_LIST", "true")
    return variables


def _as_meant(name: str, value: Any) -> Any:
    """Text copied from a web page has no-break spaces, with which an SSH key is none. A secret stays as it is."""
    is_plain_text = isinstance(value, str) and not is_secret(name, value)
    return unicodedata.normalize("NFC", value).replace("\xa0", " ") if is_plain_text else value


def _without_sizes(variables: Variables, platform: str) -> Variables:
    """Says through the machine types what the sizes would make of them."""
    result = {name: value for name, value in variables.items() if name not in SIZES}
    for size, name in (
        ("WORKER_SIZE", WORKER_TYPES[platform][0]),
        ("CONTROLPLANE_SIZE", CONTROL_PLANE_TYPES[platform]),
    ):
        if value := variables.get(size) or variables.get("SIZE"):
            result[name] = value
    return result


def _device_list(devices: Iterable[str]) -> str:
    return ",".join("0x{:04X}:0x{:04X}".format(*pci_numbers(device)) for device in devices)


def _vmx_keys(cards: Iterable[str], given: str) -> str:
    need = mmio_need(Devices(directpath=tuple(map(DirectPathDevice, cards))), hosts=())
    defaults = {
        "pciPassthru.allowP2P": "true",
        "pciPassthru.RelaxACSforP2P": "true",
        "pciPassthru.use64bitMMIO": "true",
        "pciPassthru.64bitMMIOSizeGB": str(need.advised_gb),
    }
    pairs = [pair.strip() for pair in given.split(",") if pair.strip()]
    taken = {pair.partition("=")[0].strip().lower() for pair in pairs}
    return ",".join(pairs + [f"{key}={value}" for key, value in defaults.items() if key.lower() not in taken])
