"""The GPU Operator as the task declares it, and the Helm values, Secrets and images that follow from that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.documents import Json, dig, leaves, merged
from .._core.errors import InvalidInput, Unsupported
from .._core.text import quoted_text, secret_text
from .credentials import Credential, license_credential, pull_credential
from .driver_proxy import parse_proxy, with_variables
from .guest_driver import parse_host_driver
from .helm_release import Chart, Release
from .images import (
    IMAGE_KEYS,
    NFD,
    check_driver_image,
    default_repositories,
    host_of,
    image_name,
    installed_registry,
    mirrored_if_nvidias,
    parse_driver,
    with_pull_secret,
    with_registry,
)
from .installation import GPU_OPERATOR, WantedRelease, wanted_release
from .sharing import Mig, TimeSlicing, check_mig, parse_mig, parse_time_slicing, with_mig, with_time_slicing

PUBLIC_DRIVER = ("nvcr.io/nvidia", "driver")
DRIVER_REPOSITORY = ("driver", "repository")
LICENSE_KEYS = {"secretName": "Secret", "configMapName": "ConfigMap"}
BUILT_FOR_EACH_OS = (("driver",), ("gds",), ("gdrcopy",), ("vgpuManager",))
FOR_VIRTUAL_MACHINES = ("vfioManager", "vgpuManager", "vgpuDeviceManager", "ccManager", "sandbox", "kata")


@dataclass(frozen=True)
class WantedOperator:
    release: WantedRelease
    mode: str | None = None
    driver: Mapping[str, str] = field(default_factory=dict)
    license_token: str | None = field(default=None, repr=False)
    host_driver: str | None = None
    planned_host_drivers: Mapping[str, str] = field(default_factory=dict)
    mig: Mig = field(default_factory=Mig)
    time_slicing: TimeSlicing = field(default_factory=TimeSlicing)
    proxy: Mapping[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        login = self.release.login
        return [secret for secret in (self.license_token, login and login.password) if secret]


def wanted_operator(params: Mapping[str, Any]) -> WantedOperator:
    release = wanted_release(params, GPU_OPERATOR)
    if not release.present:
        return WantedOperator(release)
    token = secret_text(params.get("license_token"), "license_token")
    wanted = WantedOperator(
        release=release,
        mode=params.get("mode"),
        driver=parse_driver(params.get("driver")),
        license_token=token and token.strip(),
        host_driver=parse_host_driver(params.get("host_driver_version")),
        planned_host_drivers={
            name: quoted_text(version, f"planned_host_drivers.{name}")
            for name, version in (params.get("planned_host_drivers") or {}).items()
        },
        mig=parse_mig(params.get("mig")),
        time_slicing=parse_time_slicing(params.get("time_slicing")),
        proxy=parse_proxy(params.get("proxy")),
    )
    _check_declaration(wanted)
    return wanted


def installed_mode(values: Mapping[str, Any]) -> str:
    return "vgpu" if any(dig(values, "driver", "licensingConfig", key) for key in LICENSE_KEYS) else "passthrough"


def target_values(
    wanted: WantedOperator, release: Release | None, chart: Chart, running_driver: str | None, has_other_nfd: bool
) -> tuple[Json, list[Credential]]:
    """The release's values with the declaration laid over them, and the objects that those values name."""
    if release is None and wanted.mode is None:
        raise InvalidInput("The GPU Operator is not installed yet. To install it, set mode to vgpu or passthrough.")
    values = dict(release.values) if release else {}
    mode = wanted.mode or installed_mode(values)
    changes_mode = release is not None and mode != installed_mode(values)
    if changes_mode:
        # The other mode's driver and licence are of no use in this one.
        values = merged(values, {"driver": dict.fromkeys((*IMAGE_KEYS, "licensingConfig"))})
    elif release and chart.version != release.chart_version and running_driver:
        # Each chart has a default driver of its own, and an omitted version keeps the installed one.
        values = merged({"driver": {"version": running_driver}}, values)
    if release is None and has_other_nfd:
        values = merged(values, {"nfd": {"enabled": False}})

    old_registry = installed_registry(release.values, release.defaults) if release else None
    registry, repository = wanted.release.registry or old_registry, dig(values, *DRIVER_REPOSITORY)
    values = with_registry(values, chart, release, wanted.release.registry, own=[DRIVER_REPOSITORY])
    if mode == "vgpu":
        # Undo the move to the registry: the chart's default repository, mirrored or not, has no guest driver.
        values = merged(values, {"driver": {"repository": repository}})
    elif changes_mode and registry:
        values = merged(values, {"driver": {"repository": PUBLIC_DRIVER[0]}})
    values = merged(merged(values, {"driver": wanted.driver} if wanted.driver else {}), wanted.release.values)
    values = with_time_slicing(with_mig(values, wanted.mig), wanted.time_slicing)
    if wanted.proxy:
        values = merged(values, {"driver": {"env": with_variables(dig(values, "driver", "env"), wanted.proxy) or None}})

    credentials = []
    if wanted.license_token:
        if mode != "vgpu":
            raise InvalidInput("license_token is for vGPU, but the operator runs in passthrough mode. Set mode: vgpu.")
        key = license_key(chart)
        credentials.append(license_credential(wanted.license_token, LICENSE_KEYS[key]))
        licensing = {**dict.fromkeys(LICENSE_KEYS), key: credentials[-1].name}
        values = merged(values, {"driver": {"licensingConfig": licensing}})
    if mode == "vgpu":
        _check_vgpu(values, chart)
    check_mig(wanted.mig, mode, merged(chart.values, values))
    repository = dig(values, *DRIVER_REPOSITORY)
    if repository and (wanted.release.registry or changes_mode or "repository" in wanted.driver):
        values = merged(values, {"driver": {"repository": mirrored_if_nvidias(str(repository), registry)}})
    if wanted.release.login:
        host = host_of(f"{registry or repository or PUBLIC_DRIVER[0]}/")
        credentials.append(pull_credential(GPU_OPERATOR.pull_secret, wanted.release.login, host))
        paths = _pull_secret_paths(chart) if registry else []
        values = with_pull_secret(values, [("driver", "imagePullSecrets"), *paths], GPU_OPERATOR.pull_secret)
    return values, credentials


def license_key(chart: Chart) -> str:
    """By the chart's own defaults, not its version: an older one silently drops `secretName`."""
    return "secretName" if "secretName" in (dig(chart.values, "driver", "licensingConfig") or {}) else "configMapName"


def operand_images(chart: Chart, values: Json, os_tags: Sequence[str]) -> Iterator[str]:
    """What the operator runs by itself, and so is in no manifest of the chart."""
    effective = merged(chart.values, values)
    switches = {
        **dict.fromkeys(FOR_VIRTUAL_MACHINES, dig(effective, "sandboxWorkloads", "enabled")),
        "draDriver": dig(effective, "gpuCluster", "deployCR"),
    }
    for path in (path[:-1] for path in default_repositories(effective)):
        component = dig(effective, *path) or {}
        is_used = all(is_on for prefix, is_on in switches.items() if path[0].startswith(prefix))
        if is_used and component.get("image") and dig(effective, path[0], "enabled") is not False:
            suffixes = [f"-{tag}" for tag in os_tags] if path in BUILT_FOR_EACH_OS else [""]
            yield from (image_name(component, chart.app_version, suffix) for suffix in suffixes)


def _pull_secret_paths(chart: Chart) -> list[tuple[str, ...]]:
    """A component without such a key shares its pod with one that has it."""
    own = [path for path in leaves(chart.values) if path[1:] == ("imagePullSecrets",)]
    return [*own, (NFD, "imagePullSecrets")]


def _check_declaration(wanted: WantedOperator) -> None:
    values = wanted.release.values
    raw = values.get("driver")
    if raw is not None and not isinstance(raw, Mapping):
        raise InvalidInput("values.driver must be a mapping.")
    for key, value in wanted.driver.items():
        if key in (raw or {}) and dig(raw, key) != value:
            raise InvalidInput(f"driver.{key} and values.driver.{key} disagree. Give only one.")
    if wanted.mig.strategy and dig(values, "mig", "strategy") not in (None, wanted.mig.strategy):
        raise InvalidInput("mig.strategy and values.mig.strategy disagree. Give only one.")
    if wanted.time_slicing != TimeSlicing() and dig(values, "devicePlugin", "config"):
        raise InvalidInput("time_slicing and values.devicePlugin.config both configure the plugin. Give only one.")
    for component in ("driver", "migManager"):
        env = dig(values, component, "env") or []
        if not isinstance(env, list) or not all(dig(item, "name") for item in env):
            raise InvalidInput(f"values.{component}.env must be a list of mappings with name and value.")
    if wanted.license_token and installed_mode(values) == "vgpu":
        raise InvalidInput("license_token and values.driver.licensingConfig both name a licence. Give only one.")
    if wanted.mode == "passthrough" and (wanted.license_token or installed_mode(values) == "vgpu"):
        raise InvalidInput(
            "A passthrough GPU needs no licence. Remove license_token and values.driver.licensingConfig, or set "
            "mode: vgpu."
        )
    driver = {**(raw or {}), **wanted.driver}
    check_driver_image(driver)
    if wanted.mode == "vgpu":
        _refuse_public_driver(str(driver.get("repository")), str(driver.get("image")))


def _check_vgpu(values: Json, chart: Chart) -> None:
    if dig(values, "driver", "enabled") is False:
        # The driver and its licence are then part of the node image.
        return
    driver = merged(dig(chart.values, "driver") or {}, values.get("driver") or {})
    missing = [f"driver.{key}" for key in ("repository", "version") if not dig(values, "driver", key)]
    if missing:
        raise InvalidInput(
            f"mode: vgpu needs {' and '.join(missing)} to name your vGPU guest driver image. The chart's default is "
            "NVIDIA's public driver, which does not support vGPU."
        )
    _refuse_public_driver(str(driver.get("repository")), str(driver.get("image")))
    if installed_mode(values) != "vgpu":
        raise InvalidInput("mode: vgpu needs license_token, the client configuration token of your licence service.")
    if license_key(chart) != "secretName" and not dig(values, "driver", "licensingConfig", "configMapName"):
        raise Unsupported(
            f"Chart {chart.version} cannot read a licence from a Secret. Give license_token, which the module then "
            "stores in a ConfigMap."
        )


def _refuse_public_driver(repository: str, image: str) -> None:
    if f"{repository}/{image}".lower() == "/".join(PUBLIC_DRIVER):
        raise InvalidInput(
            f"{repository}/{image} is NVIDIA's public driver, which does not support vGPU. Set driver.repository and "
            "driver.image to your vGPU guest driver image, or set mode: passthrough."
        )
