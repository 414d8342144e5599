"""Helm charts and releases as values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._core.documents import Json, dig, merged
from .._core.errors import InvalidInput
from .._core.text import quoted_text

CHART_VERSION = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+\w.]+)?")
BARE_NAME = re.compile(r"\w[-\w]*")


@dataclass(frozen=True)
class ChartSource:
    """`chart` is a name in `repository`, or else a URL or a local path."""

    chart: str
    repository: str | None = None
    version: str | None = None

    @property
    def is_local(self) -> bool:
        return self.repository is None and "://" not in self.chart

    @property
    def is_one_version(self) -> bool:
        """A directory or an archive, as opposed to a place that holds many versions."""
        return self.repository is None and not self.chart.startswith("oci://")


@dataclass(frozen=True)
class Chart:
    """`values` has the chart's defaults. `path` is None until the chart has been fetched."""

    name: str
    version: str
    values: Mapping[str, Any] = field(repr=False)
    path: str | None = None
    app_version: str = ""


@dataclass(frozen=True)
class Release:
    """`values` are those that were given to Helm, and `defaults` those of the chart."""

    name: str
    namespace: str
    status: str
    chart_version: str
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    revision: int = 1
    app_version: str = ""
    manifest: str = field(default="", repr=False)
    idle_seconds: float = 0
    # Of an interrupted release: the earlier revision that worked.
    deployed_revision: int | None = None
    # The manifests of the Jobs that Helm runs after it has deleted the rest.
    removal_jobs: Sequence[str] = field(default=(), repr=False)

    @property
    def can_run_removal_hooks(self) -> bool:
        """In older charts, the Job that prunes Node Feature Discovery's labels takes no pull secret."""
        needs_login = dig(self.values, "node-feature-discovery", "imagePullSecrets")
        return not needs_login or all("imagePullSecrets" in job for job in self.removal_jobs)

    @property
    def effective_values(self) -> Json:
        return merged(self.defaults, self.values)

    @property
    def is_interrupted(self) -> bool:
        """Also true while Helm is still running, because Helm's record looks the same in both cases."""
        return self.status not in ("deployed", "failed")


@dataclass(frozen=True)
class Capabilities:
    """What a chart may ask of a cluster. The defaults refuse nothing, for a cluster that does not exist yet."""

    kubernetes_version: str = "1.99.0"
    api_versions: Sequence[str] = ("resource.k8s.io/v1/DeviceClass",)


def chart_source(params: Mapping[str, Any], default_chart: str, default_repository: str) -> ChartSource:
    def text(option: str) -> str | None:
        return None if params.get(option) is None else quoted_text(params[option], option)

    chart, repository, version = text("chart") or default_chart, text("chart_repository"), text("chart_version")
    if version and not CHART_VERSION.fullmatch(version):
        raise InvalidInput(f"chart_version: '{version}' is not an exact version such as v26.7.0.")
    if not BARE_NAME.fullmatch(chart):
        if repository:
            raise InvalidInput("With chart_repository, chart must be a bare name, not a path or a URL.")
        if "://" in chart:
            _check_url(chart, "chart")
        return ChartSource(chart, None, version)
    repository = (repository or default_repository).rstrip("/")
    _check_url(repository, "chart_repository")
    if repository.startswith("oci://"):
        return ChartSource(f"{repository}/{chart}", None, version)
    return ChartSource(chart, repository, version)


def same_version(one: str, other: str) -> bool:
    return one.removeprefix("v") == other.removeprefix("v")


def installed_chart(name: str, source: ChartSource, release: Release | None) -> Chart | None:
    """The release's own chart, if that is the one wanted. A run with nothing to do then needs no repository."""
    if release is None or source.is_one_version:
        return None
    if source.version and not same_version(source.version, release.chart_version):
        return None
    return Chart(name, release.chart_version, release.defaults, app_version=release.app_version)


def _check_url(url: str, option: str) -> None:
    # The value is not repeated: it may hold a password.
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidInput(f"{option} is not a valid URL.") from None
    if parts.scheme not in ("https", "http", "oci") or not parts.hostname:
        raise InvalidInput(f"{option} must be an https://, http:// or oci:// address.")
    if parts.username is not None:
        raise InvalidInput(
            f"{option} must not contain a user name or password, because logs would show them. Download the chart "
            "yourself, and give its path as chart."
        )
